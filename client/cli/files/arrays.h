/* Matrices and blocks of vectors in the host's memory, as files hold them. A complex value is two doubles. */
#ifndef CLIENT_CLI_FILES_ARRAYS_H
#define CLIENT_CLI_FILES_ARRAYS_H

#include "proto/types.h"

/* COO entries in the order of the file, with indices from 0. */
typedef struct {
    int64_t rows, cols, count, capacity;
    bool is_complex;
    void *row_indices, *col_indices; /* int64_t if sparse_is_wide(), or else int32_t */
    double *values;
} Sparse;

/* Column after column. */
typedef struct {
    int64_t rows, cols;
    bool is_complex;
    double *values;
} VectorBlock;

static inline bool sparse_is_wide(const Sparse *a)
{
    return a->rows > INT32_MAX || a->cols > INT32_MAX;
}

static inline int64_t sparse_index(const Sparse *a, const void *indices, int64_t entry)
{
    return sparse_is_wide(a) ? ((const int64_t *)indices)[entry] : ((const int32_t *)indices)[entry];
}

static inline void sparse_set_index(const Sparse *a, void *indices, int64_t entry, int64_t index)
{
    if (sparse_is_wide(a))
        ((int64_t *)indices)[entry] = index;
    else
        ((int32_t *)indices)[entry] = (int32_t)index;
}

static inline Number value_at(const double *values, bool is_complex, int64_t index)
{
    return is_complex ? (Number){values[2 * index], values[2 * index + 1]} : (Number){values[index], 0};
}

static inline void value_set(double *values, bool is_complex, int64_t index, Number value)
{
    values[is_complex ? 2 * index : index] = value.re;
    if (is_complex)
        values[2 * index + 1] = value.im;
}

/* There must be room for the entry. */
static inline void sparse_append(Sparse *a, int64_t row, int64_t col, Number value)
{
    sparse_set_index(a, a->row_indices, a->count, row);
    sparse_set_index(a, a->col_indices, a->count, col);
    value_set(a->values, a->is_complex, a->count++, value);
}

Status sparse_reserve(Sparse *a, int64_t capacity, Error *err);
void sparse_free(Sparse *a);

/* A block of zeros. */
Status dense_create(int64_t rows, int64_t cols, bool is_complex, VectorBlock *out, Error *err);
void dense_free(VectorBlock *block);

/* The first keeps zeros as entries, and the second sums duplicates. */
Status sparse_from_dense(const VectorBlock *block, Sparse *out, Error *err);
Status dense_from_sparse(const Sparse *a, VectorBlock *out, Error *err);

#endif
