/* Operands of any size. An array too large for one message goes through a temporary vector. */
#ifndef CLIENT_API_OPERANDS_H
#define CLIENT_API_OPERANDS_H

#include "client/calls/sinks.h"

/* How many rows an operand has: as many as `object` has rows or `columns`, or without an object, `count`. It gives a
 * temporary vector its shape. */
typedef struct {
    sparsed_handle object;
    bool columns;
    int64_t count;
} Side;

/* Both give NULL for sparsed_none(). A call with a call_output() ends with call_finish_into(). */
Sparsed__Operand *call_input(Call *call, sparsed_array array, Side side);
Sparsed__Operand *call_output(Call *call, sparsed_output output, Side side);

/* call_finish() for a command whose result is `output`. */
sparsed_status call_finish_into(Call *call, Sparsed__Command__KindCase kind, void *body, sparsed_output output);
/* The same with a sink that takes more than the output. */
sparsed_status call_finish_with_output(Call *call, Sparsed__Command__KindCase kind, void *body, Sink sink);

/* Checks an array of values, or asks the daemon for a resident vector's type and count. */
sparsed_array measure_values(Call *call, sparsed_array values);

#endif
