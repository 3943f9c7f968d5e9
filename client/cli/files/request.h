/* What a caller asks of a file, and the contents that it gets. */
#ifndef CLIENT_CLI_FILES_REQUEST_H
#define CLIENT_CLI_FILES_REQUEST_H

#include "client/cli/files/arrays.h"

/* What is wanted from a file that holds a whole system. */
typedef enum {
    ROLE_MATRIX,
    ROLE_VECTOR, /* the right-hand side, where there is a choice */
    ROLE_GUESS,
    ROLE_VALUES, /* a matrix or a vector, whichever comes first */
} Role;

typedef enum {
    DECIMAL_AUTO,
    DECIMAL_POINT,
    DECIMAL_COMMA,
} Decimal;

typedef struct {
    const char *path;   /* "-" is standard input; with `memory` it only names the file in messages */
    const void *memory; /* the file's bytes, if it is not to be opened */
    size_t memory_size;
    Role role;
    int64_t length; /* of a vector: the rows that it must have, or -1 for any */
    Decimal decimal;
    const char *column;       /* of a table: the one column to read, by its name or its number from 1 */
    const char *petsc_scalar; /* of a PETSc file: its scalar type, which the format does not record */
    int64_t size_limit;       /* on the decompressed bytes; by default 256 GiB */
    /* Told the bytes read so far, and the file's size or else -1. */
    void (*progress)(const char *path, int64_t done, int64_t total);
} FileRequest;

/* ROLE_MATRIX fills `sparse`, a vector's roles fill `dense`, and ROLE_VALUES fills what suits the file. */
typedef struct {
    bool is_dense;
    Sparse sparse;
    VectorBlock dense;
    bool has_rhs; /* the file also holds a right-hand side for its matrix */
} Contents;

#endif
