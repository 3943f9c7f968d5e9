/* Bounded decoding, element types, the rules for text, and the clock. */
#include "rpc/wire.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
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

void wire_wait_for_memory(void)
{
    waits_for_memory = true;
}

void *wire_alloc(size_t bytes)
{
    void *memory;

    while (!(memory = malloc(bytes)) && waits_for_memory)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return memory;
}

bool arena_reserve(Arena *arena, size_t bytes)
{
    ArenaBlock *block = wire_alloc(sizeof *block + bytes);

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

void wire_command_set(Sparsed__Command *command, Sparsed__Command__KindCase kind, void *body)
{
    sparsed__command__init(command);
    command->kind_case = kind;
    command->hello = body; /* every member of the union is a pointer to a message */
}

size_t wire_type_size(int type)
{
    if (type >= 0 && type < SCALAR_TYPE_COUNT)
        return scalar_size((ScalarType)type);
    return type == SPARSED__TYPE__TYPE_I64 ? 8 : type == SPARSED__TYPE__TYPE_I32 ? 4 : 0;
}

const char *wire_type_name(int type)
{
    if (type == SPARSED__TYPE__TYPE_I64)
        return "i64";
    return type == SPARSED__TYPE__TYPE_I32 ? "i32" : scalar_name((ScalarType)type);
}

/* The length of the character at `text`, or zero for a control character, a line separator or bad UTF-8. */
static size_t character_length(const char *text)
{
    static const uint32_t smallest[] = {0, 0x20, 0xA0, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = bytes[0] < 0x7F ? 1 : bytes[0] < 0xC0 ? 0 : bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t code = length > 1 ? bytes[0] & (0xFFU >> length) : bytes[0];

    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = code >= 0xD800 && code < 0xE000;
    bool separator = code == 0x2028 || code == 0x2029;
    return code < smallest[length] || code > 0x10FFFF || surrogate || separator ? 0 : length;
}

bool wire_text_is_clean(const char *text)
{
    for (size_t length; *text; text += length)
        if (!(length = character_length(text)))
            return false;
    return true;
}

void wire_text_clean(char *text)
{
    while (*text) {
        size_t length = character_length(text);

        if (!length)
            *text++ = '?';
        text += length;
    }
}

Status wire_check_name(const char *what, const char *name, size_t limit, Error *err)
{
    if (!name[0])
        return fail(err, STATUS_INVALID, "the %s is empty", what);
    if (strlen(name) > limit)
        return fail(err, STATUS_LIMIT, "the %s has %zu bytes, and the limit is %zu", what, strlen(name), limit);
    if (!wire_text_is_clean(name))
        return fail(err, STATUS_INVALID, "the %s holds a control character or is not UTF-8", what);
    if (strchr(name, '/') || name[0] == '.' || name[0] == '-')
        return fail(err, STATUS_INVALID, "the %s \"%s\" must not hold a slash, or start with a dot or a dash", what,
                    name);
    return STATUS_OK;
}

double wire_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void wire_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t monotonic;

    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

struct timespec wire_time_after(double seconds)
{
    double end = wire_now() + seconds;
    time_t whole = (time_t)end;

    return (struct timespec){whole, (long)(1e9 * (end - (double)whole))};
}

int wire_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int cause = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
}

Status wire_random(void *bytes, size_t size, Error *err)
{
    if (getentropy(bytes, size))
        return fail(err, STATUS_INTERNAL, "the system gives no random bytes: %s", strerror(errno));
    return STATUS_OK;
}
