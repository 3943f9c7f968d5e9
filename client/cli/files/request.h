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
    ROLE_ROWS,   /* a vector of row numbers */
} Role;

typedef struct {
    const char *path; /* "-" is standard input */
    Role role;
    int64_t length;           /* of a vector: the rows that it must have, or -1 for any */
    char mark;                /* before the decimals: a point, a comma, or 0 if the file is to tell */
    const char *column;       /* of a table: those to read, by name or by number from 1, with commas between */
    const char *variable;     /* of a file with several arrays: the one to read */
    const char *index_base;   /* of triplets: "0" or "1" */
    const char *petsc_scalar; /* of a PETSc file: its scalar type, which the format does not record */
    int64_t size_limit;       /* on the decompressed bytes; by default 256 GiB */
    /* Told the bytes read so far, and the file's size or else -1. */
    void (*progress)(const char *path, int64_t done, int64_t total);
} FileRequest;

typedef struct {
    Array array;        /* dense for a vector, and otherwise as the file has it */
    bool has_rhs;       /* the file also holds a right-hand side for its matrix */
    const char *format; /* for a person, as is `part` */
    char part[160];     /* what was taken from the file, such as "column 'load'", or "" */
} Contents;

#endif
