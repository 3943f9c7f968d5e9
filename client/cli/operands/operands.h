/* Turns the MATRIX and VECTOR words of a command line into objects and arrays of one scalar type.
 *
 * A command first opens all its operands, which reads their files. Then it settles the type, and sends them. */
#ifndef CLIENT_CLI_OPERANDS_OPERANDS_H
#define CLIENT_CLI_OPERANDS_OPERANDS_H

#include "client/cli/files/read.h"
#include "client/cli/invocation.h"
#include "client/cli/operands/operand.h"
#include "client/cli/output.h"

enum {
    OPERANDS_LIMIT = 8 /* solve opens the most */
};

/* All that a command has opened, so that one call frees them. */
typedef struct {
    Invocation *invocation;
    Operand at[OPERANDS_LIMIT];
    int count;
    ScalarType type;
    void *result; /* room for a result */
} Operands;

/* `text` is a file, @NAME, gen:KIND:N, or NULL for none. A vector must have `length` rows, unless that is -1. */
Status operand_open(Operands *operands, const char *text, Role role, int64_t length, Operand **out);

/* An object of the daemon by its bare name, with or without an @. */
Status operand_open_named(Operands *operands, const char *name, Operand **out);

/* New values for `matrix`: one column in the order of its entries, or a matrix, which is brought to the client. With
 * `takes_sets`, a block of another size than the matrix has a set of values in each column. */
Status operand_open_values(Operands *operands, const char *text, const Operand *matrix, bool takes_sets, Operand **out);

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

sparsed_storage storage_options(const Invocation *invocation);
bool has_storage_options(const Invocation *invocation);

#endif
