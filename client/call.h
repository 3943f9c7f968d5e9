/* One call of the public API while it builds its commands. After the first failure every function here does nothing,
 * so a call is written straight through, and call_end() gives the outcome. */
#ifndef CLIENT_CALL_H
#define CLIENT_CALL_H

#include "client/client.h"

#define KIND(name) SPARSED__COMMAND__KIND_##name
#define NO_SINK ((Sink){0})

enum {
    CALL_ARRAYS = 8
};

typedef struct {
    Sparsed__Operand operand;
    Sparsed__Array array;
    const void *data; /* to be sent as a frame; NULL for an output or a buffer */
} CallArray;

/* An object that ends with the call: an upload, or a vector that stands in for an array too large for one message. */
typedef struct {
    uint64_t handle;
    sparsed_output copy_to; /* for an output */
} Temporary;

typedef struct {
    sparsed_client *client;
    Status status;
    size_t array_count, number_count, temporary_count, inline_bytes;
    CallArray arrays[CALL_ARRAYS];
    Sparsed__Number numbers[2];
    Sparsed__Storage storage;
    Temporary temporaries[CALL_ARRAYS];
} Call;

/* The length of an operand: a matrix's or a solver's rows or columns, or else `count`. */
typedef struct {
    sparsed_handle object;
    bool columns;
    int64_t count;
} Side;

#define call_fail(call, ...) \
    ((call)->status = (call)->status == STATUS_OK ? fail(&(call)->client->err, __VA_ARGS__) : (call)->status)

void call_begin(Call *call, sparsed_client *client);
/* For a call that sends several messages, and so cannot be part of a batch. */
void call_begin_alone(Call *call, sparsed_client *client, const char *what);
void call_refuse_batch(Call *call, const char *what);
bool call_require(Call *call, const void *pointer, const char *what);
void call_options(Call *call, const void *theirs, OwnOptions ours);

/* The parts of the next command. What they return lasts until it is posted, and is NULL or zero after a failure. */
uint64_t call_handle(Call *call, sparsed_handle handle);
char *call_text(Call *call, const char *text);
Sparsed__Number *call_number(Call *call, sparsed_number number);
Sparsed__Storage *call_storage(Call *call, const sparsed_storage *storage);
/* An array that fits in one frame, or lies in a shared buffer. */
Sparsed__Array *call_array(Call *call, sparsed_array array);
Sparsed__Array *call_expect(Call *call, sparsed_output output);
Sparsed__Operand *call_operand(Call *call, sparsed_array array);
Sparsed__Operand *call_destination(Call *call, sparsed_output output);
/* Of any size. Both give NULL for sparsed_none(). */
Sparsed__Operand *call_input(Call *call, sparsed_array array, Side side);
Sparsed__Operand *call_output(Call *call, sparsed_output output, Side side);

/* Sends a command without waiting for its reply; call_wait() waits for all that are under way. */
void call_post(Call *call, Sparsed__Command__KindCase kind, void *body, Sink sink);
bool call_wait(Call *call);
sparsed_status call_end(Call *call);
/* call_post() and call_end(). */
sparsed_status call_finish(Call *call, Sparsed__Command__KindCase kind, void *body, Sink sink);
/* A whole call, for a command that has no fields or only a handle. */
sparsed_status call_empty(sparsed_client *client, Sparsed__Command__KindCase kind, Sink sink);
sparsed_status call_target(sparsed_client *client, Sparsed__Command__KindCase kind, sparsed_handle object, Sink sink);

/* A whole call whose result is an array that the client owns. `take` fills the room that listing_new() gives it. */
sparsed_status call_listing(sparsed_client *client, Sparsed__Command__KindCase kind, Take *take, void *items,
                            size_t *count);
void *listing_new(sparsed_client *client, const Sink *sink, size_t count, size_t item_size);

/* Runs a command that tidies up after a call, and leaves the client's error as it is. */
void call_tidy(sparsed_client *client, Sparsed__Command__KindCase kind, void *body);
void call_discard(sparsed_client *client, uint64_t handle);

/* For call_post(): lends the arrays that travel as frames to the message being drafted. */
Status call_attach_arrays(Call *call);

size_t array_bytes(sparsed_array array);
bool call_check_array(Call *call, sparsed_array array);
/* The elements of `array` from `first` on that one message can take: all of them if it is in a shared buffer. */
sparsed_array array_piece(const sparsed_client *client, sparsed_array array, int64_t first);
sparsed_array array_range(sparsed_array array, int64_t first, int64_t count);
sparsed_output output_piece(const sparsed_client *client, sparsed_output output, int64_t first);

static inline sparsed_array output_as_array(sparsed_output output)
{
    return (sparsed_array){output.type, output.count, output.data, output.vector};
}

/* upload.c. Ends the call by sending all elements of *v, or of a new vector. The values have been checked. */
sparsed_status upload_vector(Call *call, sparsed_array values, int32_t columns, sparsed_vector *v, bool is_new);

/* upload.c. A solve's own values. If they need an upload, it ends with the call. */
Sparsed__SolveValues call_solve_values(Call *call, sparsed_handle system, const sparsed_values *theirs);

Sink sink_handle(sparsed_handle *handle);
Sink sink_array(sparsed_output output);
Sink sink_text(const char **text);
Take take_array;

/* Copies as much as fits, and ends it with a zero. */
void text_copy(char *to, size_t size, const char *text);

#endif
