/* The caller's arrays as parts of a command: each travels in one frame, or by reference to a shared buffer. */
#ifndef CLIENT_CALLS_ARRAYS_H
#define CLIENT_CALLS_ARRAYS_H

#include "client/calls/call.h"

size_t array_bytes(sparsed_array array);
bool call_check_array(Call *call, sparsed_array array);
/* Whether it lies in a buffer that a command can name. */
bool array_is_in_buffer(const sparsed_client *client, sparsed_array array);
/* The elements of `array` from `first` on that one message can take: all of them if it is in a shared buffer. */
sparsed_array array_piece(const sparsed_client *client, sparsed_array array, int64_t first);
sparsed_array array_range(sparsed_array array, int64_t first, int64_t count);
sparsed_output output_piece(const sparsed_client *client, sparsed_output output, int64_t first);

static inline sparsed_array output_as_array(sparsed_output output)
{
    return (sparsed_array){output.type, output.count, output.data, output.vector};
}

/* Whether writing the output may change the input. */
bool output_overlaps(sparsed_output output, sparsed_array input);

/* Whether the array lies in a shared buffer, or fits in the room that the next command has left. */
bool call_has_room(const Call *call, sparsed_array array);

/* An input and an output that need no more than one frame. */
Sparsed__Array *call_array(Call *call, sparsed_array array);
Sparsed__Array *call_expect(Call *call, sparsed_output output);

/* The same, where a resident vector will do too. */
Sparsed__Operand *call_operand(Call *call, sparsed_array array);
Sparsed__Operand *call_destination(Call *call, sparsed_output output);

#endif
