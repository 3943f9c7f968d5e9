/* One MATRIX or VECTOR of a command line: arrays in the client's memory, or an object in the daemon. */
#ifndef CLIENT_CLI_OPERANDS_OPERAND_H
#define CLIENT_CLI_OPERANDS_OPERAND_H

#include "client/sparsed.h"
#include "proto/types.h"

/* Which of an operand's values share a unit. One of them may vanish in a narrower type, but not all. */
typedef enum {
    UNIT_LINE,    /* each column of a vector; each row and each column of a matrix */
    UNIT_WHOLE,   /* all of them */
    UNIT_ELEMENT, /* each has its own */
} Unit;

typedef struct {
    const char *text; /* NULL for an operand that was not given */
    int64_t rows, cols, count;
    bool is_vector, is_csr;
    bool is_named; /* its data is in the daemon, and not in the arrays below */
    bool has_rhs;  /* its file also holds a right-hand side */
    ScalarType type;
    Unit unit;
    void *values;
    sparsed_type index_type;
    void *row_indices, *col_indices; /* for CSR, the first holds 64-bit offsets */
    uint64_t fingerprint;            /* to send along, or 0 */
    sparsed_handle handle;           /* of the object in the daemon */
} Operand;

/* Calls `visit` for each entry of a matrix in the client's memory, in order. */
void operand_visit(const Operand *matrix, void (*visit)(void *context, int64_t row, int64_t col), void *context);

sparsed_pattern operand_pattern(const Operand *matrix);

/* The last use of a matrix's indices, which from then on count from 1, so that the daemon's messages do as files do. */
sparsed_pattern operand_pattern_from_one(Operand *matrix);

sparsed_array operand_array(const Operand *operand);
Number operand_value(const Operand *operand, int64_t index);

#endif
