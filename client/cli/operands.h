/* Turns the MATRIX and VECTOR words of a command line into objects and arrays of one scalar type.
 *
 * A command first opens all its operands, which reads their files. Then it settles the type, and sends them. */
#ifndef CLIENT_CLI_OPERANDS_H
#define CLIENT_CLI_OPERANDS_H

#include "client/cli/files/read.h"
#include "client/cli/output.h"
#include "client/cli/session.h"

/* Which of an operand's values share a unit. One of them may vanish in a narrower type, but not all. */
typedef enum {
    UNIT_LINE,    /* each column of a vector; each row and each column of a matrix */
    UNIT_WHOLE,   /* all of them */
    UNIT_ELEMENT, /* each has its own */
} Unit;

typedef struct {
    const char *text; /* NULL for an operand that was not given */
    int64_t rows, cols, count;
    bool is_vector, is_named, is_csr, has_rhs;
    ScalarType type;
    Unit unit;
    void *values;
    sparsed_type index_type;
    void *row_indices, *col_indices; /* for CSR, the first holds 64-bit offsets */
    uint64_t fingerprint;            /* to send along, or 0 */
    sparsed_handle handle;           /* of the object in the daemon */
} Operand;

enum {
    OPERANDS_LIMIT = 7
};

/* All that a command has opened, so that one call frees them. */
typedef struct {
    Session *session;
    Operand at[OPERANDS_LIMIT];
    int count;
    ScalarType type;
    void *result; /* room for a result */
} Operands;

/* `text` is a file, @NAME, gen:KIND:N, or NULL for none. A vector must have `length` rows, unless that is -1. */
Status operand_open(Operands *operands, const char *text, Role role, int64_t length, Operand **out);

/* For operand_open(): makes the workload that the operand's text names. */
Status operand_generate(Session *session, Operand *operand);

/* An object of the daemon by its bare name, with or without an @. */
Status operand_open_named(Operands *operands, const char *name, Operand **out);

/* New values for `matrix`: one column in the order of its entries, or a matrix, which is brought to the client. */
Status operand_open_values(Operands *operands, const char *text, const Operand *matrix, Operand **out);

/* Refuses an operand in the client's memory whose meaning single precision would lose. */
Status operand_check_single(Session *session, const Operand *operand, ScalarType type);

Status operand_ones(Operands *operands, int64_t length, Operand **out);

/* Picks the type that holds every operand, and converts them. With `fixed`, it is that of the first operand. */
Status operands_settle(Operands *operands, bool fixed);

/* Makes the operand a matrix in the daemon, stored as the options say. */
Status operand_send(Operands *operands, Operand *operand, sparsed_matrix *a);

/* Makes `result` hold `count` zeros of the settled type. */
Status operands_reserve_result(Operands *operands, int64_t count, sparsed_output *out);

/* Brings a named operand's entries or values into the client's memory. */
Status operand_fetch(Operands *operands, Operand *operand);

/* Gives each row of a vector `times` times in a row. */
Status operand_repeat_rows(Operands *operands, Operand *operand, int64_t times);

void operands_free(Operands *operands);

/* Calls `visit` for each entry of a matrix in the client's memory, in order. */
void operand_visit(const Operand *matrix, void (*visit)(void *context, int64_t row, int64_t col), void *context);

/* A hash of a matrix's positions in their order, with which the daemon refuses an update that lists them otherwise. */
uint64_t operand_fingerprint(const Operand *matrix);

/* The last use of a matrix's indices, which from then on count from 1, so that the daemon's messages do as files do. */
sparsed_pattern operand_pattern_from_one(Operand *matrix);

sparsed_array operand_array(const Operand *operand);
Number operand_value(const Operand *operand, int64_t index);
sparsed_storage storage_options(const Session *session);
bool has_storage_options(const Session *session);

#endif
