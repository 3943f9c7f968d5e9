/* Bounded memory for messages. */
#ifndef RPC_ARENA_H
#define RPC_ARENA_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

/* malloc() for messages and arenas. After wait_for_memory() it never fails on that thread, but waits instead: a
 * request that could not be received or answered would leave its client waiting for ever. */
void *patient_alloc(size_t bytes);
void wait_for_memory(void);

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

#endif
