/* What both ends of the protocol share: its limits, bounded decoding, and the rules for text. */
#ifndef RPC_WIRE_H
#define RPC_WIRE_H

#include <pthread.h>

#include "proto/sparsed.pb-c.h"
#include "proto/types.h"

enum {
    WIRE_VERSION = 1,
    WIRE_HEADER_BYTES = 64 << 10, /* of a request; a reply's header may fill a frame */
    WIRE_FRAME_BYTES = 4 << 20,
    WIRE_MESSAGE_BYTES = 16 << 20,
    WIRE_FRAMES = 64,
    WIRE_COMMANDS = 64,
    WIRE_WINDOW_BYTES = 64 << 20,
    WIRE_WINDOW_REQUESTS = 64,
    WIRE_NAME_BYTES = 128,
    WIRE_TENANT_BYTES = 64,
};

/* malloc() for messages and arenas. After wire_wait_for_memory() it never fails on that thread, but waits instead: a
 * request that could not be received or answered would leave its client waiting for ever. */
void *wire_alloc(size_t bytes);
void wire_wait_for_memory(void);

/* Memory for decoded messages, which is freed all at once and never grows past `limit`. */
typedef struct ArenaBlock ArenaBlock;
typedef struct {
    ArenaBlock *blocks;
    size_t used, limit;
} Arena;

/* Zeroed memory, or NULL. */
void *arena_alloc(Arena *arena, size_t bytes);
char *arena_text(Arena *arena, const char *text);
/* An initialised message, or NULL. */
void *arena_message(Arena *arena, const ProtobufCMessageDescriptor *descriptor);
/* NULL if the bytes are malformed or decode to more than the arena may hold. */
void *arena_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, const void *bytes, size_t size);
/* Sets aside room for `bytes`, which arena_rewind() keeps. */
bool arena_reserve(Arena *arena, size_t bytes);
void arena_rewind(Arena *arena);
void arena_free(Arena *arena);

/* Points the command at its body, which has the message type that the schema gives to `kind`. */
void wire_command_set(Sparsed__Command *command, Sparsed__Command__KindCase kind, void *body);

/* Zero for an unknown type. */
size_t wire_type_size(int type);
const char *wire_type_name(int type);

/* Whether the text is UTF-8 without control characters. */
bool wire_text_is_clean(const char *text);
/* Replaces each byte that makes it otherwise with a question mark. */
void wire_text_clean(char *text);
/* `what` says what is being named, for the message. */
Status wire_check_name(const char *what, const char *name, size_t limit, Error *err);

/* Seconds on the monotonic clock. */
double wire_now(void);
/* A condition whose timed waits use that clock, and the end of such a wait. */
void wire_condition_init(pthread_cond_t *condition);
struct timespec wire_time_after(double seconds);
/* Starts a thread that takes no signals. Gives zero or an errno. */
int wire_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

Status wire_random(void *bytes, size_t size, Error *err);

#endif
