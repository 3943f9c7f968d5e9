/* Blocks that are filled from the front, and an allocator that lets protobuf-c decode into them. */
#include "rpc/arena.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    ARENA_BLOCK_BYTES = 4000,
    ARENA_ALIGNMENT = 16,
};

struct ArenaBlock {
    ArenaBlock *next;
    size_t size, used;
    _Alignas(ARENA_ALIGNMENT) unsigned char bytes[];
};

static _Thread_local bool waits_for_memory;

void wait_for_memory(void)
{
    waits_for_memory = true;
}

void *patient_alloc(size_t bytes)
{
    void *memory;

    while (!(memory = malloc(bytes)) && waits_for_memory)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return memory;
}

bool arena_reserve(Arena *arena, size_t bytes)
{
    ArenaBlock *block = patient_alloc(sizeof *block + bytes);

    if (!block)
        return false;
    *block = (ArenaBlock){.next = arena->blocks, .size = bytes};
    arena->blocks = block;
    return true;
}

void *arena_alloc(Arena *arena, size_t bytes)
{
    if (bytes > arena->limit)
        return NULL;
    bytes = (bytes + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
    if (arena->used + bytes > arena->limit)
        return NULL;
    if ((!arena->blocks || arena->blocks->used + bytes > arena->blocks->size)
        && !arena_reserve(arena, bytes > ARENA_BLOCK_BYTES ? bytes : ARENA_BLOCK_BYTES))
        return NULL;

    void *memory = arena->blocks->bytes + arena->blocks->used;
    arena->blocks->used += bytes;
    arena->used += bytes;
    return memset(memory, 0, bytes);
}

char *arena_text(Arena *arena, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = arena_alloc(arena, size);

    return copy ? memcpy(copy, text, size) : NULL;
}

void *arena_message(Arena *arena, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = arena_alloc(arena, descriptor->sizeof_message);

    if (message)
        protobuf_c_message_init(descriptor, message);
    return message;
}

static void *unpack_alloc(void *arena, size_t bytes)
{
    return arena_alloc(arena, bytes);
}

static void unpack_free(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

void *arena_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, const void *bytes, size_t size)
{
    ProtobufCAllocator allocator = {.alloc = unpack_alloc, .free = unpack_free, .allocator_data = arena};

    return protobuf_c_message_unpack(descriptor, &allocator, size, bytes);
}

void arena_rewind(Arena *arena)
{
    while (arena->blocks && arena->blocks->next) {
        ArenaBlock *block = arena->blocks;

        arena->blocks = block->next;
        free(block);
    }
    if (arena->blocks)
        arena->blocks->used = 0;
    arena->used = 0;
}

void arena_free(Arena *arena)
{
    arena_rewind(arena);
    free(arena->blocks);
    arena->blocks = NULL;
}
