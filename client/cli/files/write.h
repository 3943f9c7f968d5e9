/* Writes results with enough digits to read back the same bits. The name picks the format: .npy, .npz, .csv, or
 * else Matrix Market, and a further .gz, .bz2, .xz or .zst compresses it. "-" is standard output. */
#ifndef CLIENT_CLI_FILES_WRITE_H
#define CLIENT_CLI_FILES_WRITE_H

#include "proto/types.h"

/* A block of vectors, column after column, or with indices from 0 the entries of a sparse matrix, row after row. */
typedef struct {
    ScalarType type;
    int64_t rows, cols, count;
    const void *values;
    bool is_sparse;
    const int64_t *row_indices, *col_indices;
} Written;

/* Fails early where writing would: on a folder that is missing or closed, or a format that cannot hold the result. */
Status file_check_writable(const char *path, bool is_sparse, Error *err);

/* An ordinary file is replaced in one step, so that a failure leaves the old one whole. */
Status file_write(const char *path, const Written *written, Error *err);
Status file_write_text(const char *path, const char *text, Error *err);

/* Shared by the writers. The header is for values by columns, or for a single one if `rows` is -1. */
typedef struct {
    char bytes[128];
} NpyHeader;
NpyHeader npy_header(char kind, size_t size, int64_t rows, int64_t cols);
typedef bool Writer(FILE *file, const Written *written);
Writer put_npz;

#endif
