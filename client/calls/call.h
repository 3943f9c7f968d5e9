/* One call of the public API while it builds its commands. After the first failure every function here does nothing,
 * so a call is written straight through, and call_end() gives the outcome. */
#ifndef CLIENT_CALLS_CALL_H
#define CLIENT_CALLS_CALL_H

#include "client/calls/options.h"
#include "client/transport/exchange.h"
#include "client/transport/joining.h"

#define KIND(name) SPARSED__COMMAND__KIND_##name
#define NO_SINK ((Sink){0})

enum {
    CALL_ARRAYS = 9
};

/* The protocol's description of one array or vector, kept until its command is posted. */
typedef struct {
    Sparsed__Operand operand;
    Sparsed__Array array;
    const void *data; /* to be sent as a frame; NULL for an output or a buffer */
} CallArray;

/* An object that ends with the call: an upload, or a vector that stands in for an array too large for one message. */
typedef struct {
    uint64_t handle;
    sparsed_output copy_to; /* the caller's array, if the vector stands in for an output */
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

#define call_fail(call, ...) \
    ((call)->status = (call)->status == STATUS_OK ? fail(&(call)->client->err, __VA_ARGS__) : (call)->status)

void call_begin(Call *call, sparsed_client *client);
/* For a call that sends several messages, and so cannot be part of a batch. */
void call_begin_alone(Call *call, sparsed_client *client, const char *what);
void call_refuse_batch(Call *call, const char *what);
bool call_require(Call *call, const void *pointer, const char *what);
/* Reads the caller's options into `ours`, which is all zero after a failure. */
void call_options(Call *call, const void *theirs, OwnOptions ours);

/* The parts of the next command. What they return lasts until it is posted, and is NULL or zero after a failure. */
uint64_t call_handle(Call *call, sparsed_handle handle);
uint64_t call_job(Call *call, sparsed_job job);
char *call_text(Call *call, const char *text);
Sparsed__Number *call_number(Call *call, sparsed_number number);
Sparsed__Storage *call_storage(Call *call, const sparsed_storage *storage);

/* Sends a command without waiting for its reply; call_wait() waits for all that are under way. */
void call_post(Call *call, Sparsed__Command__KindCase kind, void *body, Sink sink);
bool call_wait(Call *call);
/* Waits, and destroys the call's temporaries. */
sparsed_status call_end(Call *call);
/* call_post() and call_wait(), again if a restart of the daemon cuts it short and no other command is under way. */
bool call_ask(Call *call, Sparsed__Command__KindCase kind, void *body, Sink sink);
/* call_ask() and call_end(). */
sparsed_status call_finish(Call *call, Sparsed__Command__KindCase kind, void *body, Sink sink);
/* A whole call, for a command that has no fields or only a handle. */
sparsed_status call_empty(sparsed_client *client, Sparsed__Command__KindCase kind, Sink sink);
sparsed_status call_target(sparsed_client *client, Sparsed__Command__KindCase kind, sparsed_handle object, Sink sink);

/* A whole call whose result is an array that the client owns. `take` fills the room that listing_new() gives it. */
sparsed_status call_listing(sparsed_client *client, Sparsed__Command__KindCase kind, Take *take, void *items,
                            size_t *count);

/* Runs a command that tidies up after a call, and leaves the client's error as it is. */
void call_tidy(sparsed_client *client, Sparsed__Command__KindCase kind, void *body);
void call_discard(sparsed_client *client, uint64_t handle);

#endif
