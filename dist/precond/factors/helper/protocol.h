/* What the daemon and its LU helper, sparsed-lu, say to each other over a socket that is the helper's standard input.
 *
 * Matrices travel by columns: int32 offsets, int32 row numbers, then double complex values.
 *   request: LuRequest, the matrix, and the column order if it has one
 *   reply:   LuReply and, with LU_FACTORED, the factors, the row order and the column order */
#ifndef DIST_PRECOND_FACTORS_HELPER_PROTOCOL_H
#define DIST_PRECOND_FACTORS_HELPER_PROTOCOL_H

#include <stdint.h>

enum {
    LU_PROTOCOL_VERSION = 1
};

typedef struct {
    int32_t version, rows, entries;
    int32_t is_complex, prefer_diagonal, has_column_order;
    uint64_t memory_limit;
} LuRequest;

typedef enum {
    LU_FACTORED,
    LU_SINGULAR,
    LU_NO_MEMORY,
} LuOutcome;

typedef struct {
    int32_t outcome;
    int32_t entries;    /* of the factors */
    int32_t zero_pivot; /* LU_SINGULAR: a column that depends on the others */
} LuReply;

#endif
