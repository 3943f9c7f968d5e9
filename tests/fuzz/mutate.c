/* A mutator for libFuzzer that keeps chunks whole and changes a header field by field, so that most inputs get past
 * the decoder. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

enum {
    MOST_CHUNKS = 128,
    LARGEST_CHUNK = 65535,
    TEXT_ROOM = 200,
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static unsigned random_state;
static Arena arena = {.limit = 16 << 20};

static size_t below(size_t bound)
{
    return (size_t)rand_r(&random_state) % bound;
}

static int64_t mutated_integer(int64_t value)
{
    static const int64_t edges[] = {-1,        1024,       1025,          65536,     INT32_MAX,
                                    INT32_MIN, UINT32_MAX, 1000000000000, INT64_MAX, INT64_MIN};

    switch (below(4)) {
    case 0:
        return edges[below(COUNT_OF(edges))];
    case 1:
        return (int64_t)((uint64_t)value + below(5) - 2);
    case 2:
        return (int64_t)((uint64_t)1 << below(63));
    default:
        return (int64_t)below(10);
    }
}

static char *mutated_text(const char *text)
{
    char *copy = arena_alloc(&arena, TEXT_ROOM + 1);

    REQUIRE(copy);
    snprintf(copy, TEXT_ROOM + 1, "%s", text ? text : "");
    copy[LLVMFuzzerMutate((uint8_t *)copy, strlen(copy), TEXT_ROOM)] = '\0';
    return copy;
}

static void mutate_message(ProtobufCMessage *message);

static void mutate_value(const ProtobufCFieldDescriptor *field, void *value)
{
    static const double reals[] = {0, 1, -1, 0.5, 1e-30, 1e30, DBL_MAX, DBL_TRUE_MIN, INFINITY, NAN};
    ProtobufCMessage **member = value;

    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        if (!*member)
            REQUIRE(*member = arena_message(&arena, field->descriptor));
        mutate_message(*member);
        break;
    case PROTOBUF_C_TYPE_STRING:
        *(char **)value = mutated_text(*(char **)value);
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        *(double *)value = reals[below(COUNT_OF(reals))];
        break;
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)value = !*(protobuf_c_boolean *)value;
        break;
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        *(int64_t *)value = mutated_integer(*(int64_t *)value);
        break;
    case PROTOBUF_C_TYPE_BYTES:
        break;
    default:
        *(int32_t *)value = (int32_t)mutated_integer(*(int32_t *)value);
    }
}

static void *member_at(ProtobufCMessage *message, unsigned offset)
{
    return (char *)message + offset;
}

/* Whether the field leads to a message that is there. */
static bool has_child(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    return field->type == PROTOBUF_C_TYPE_MESSAGE && *(void **)member_at(message, field->offset)
           && (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
               || *(uint32_t *)member_at(message, field->quantifier_offset) == field->id);
}

/* Every repeated field, and every member of a oneof, is 8 bytes wide. */
static void mutate_field(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    void **value = member_at(message, field->offset);
    void *quantifier = member_at(message, field->quantifier_offset);

    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        size_t *count = quantifier;

        if (*count && below(16))
            mutate_value(field, (uint64_t *)*value + below(*count));
        else if (*count)
            --*count;
        return;
    }
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(uint32_t *)quantifier != field->id) {
        *(uint32_t *)quantifier = field->id;
        *value = NULL;
    }
    if (has_child(message, field) && !below(16))
        *value = NULL;
    else
        mutate_value(field, value);
}

/* Prefers to go deeper, where most of the fields are. */
static void mutate_message(ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    size_t count = descriptor->n_fields;

    if (!count)
        return;

    const ProtobufCFieldDescriptor *field = &descriptor->fields[below(count)];
    for (size_t tries = below(3 * count); tries && !has_child(message, field); tries--)
        field = &descriptor->fields[below(count)];
    mutate_field(message, field);
}

static Bytes mutated_body(Chunk chunk)
{
    static uint8_t body[LARGEST_CHUNK];
    ProtobufCMessage *header = input_shape.header && chunk.tag && below(8)
                                   ? arena_unpack(&arena, input_shape.header, chunk.body.data, chunk.body.size)
                                   : NULL;

    if (header)
        mutate_message(header);
    if (header && protobuf_c_message_get_packed_size(header) <= sizeof body)
        return (Bytes){body, protobuf_c_message_pack(header, body)};
    memcpy(body, chunk.body.data, chunk.body.size);

    bool keeps_size = !chunk.tag && chunk.body.size && below(4);
    size_t size = LLVMFuzzerMutate(body, chunk.body.size, keeps_size ? chunk.body.size : sizeof body);
    return (Bytes){body, keeps_size ? chunk.body.size : size};
}

/* Gives the new count. Later chunks are chosen more often, as the first ones make what those use. */
static size_t mutate_chunks(Chunk *chunks, size_t count)
{
    size_t at = count - 1 - below(below(count) + 1);

    switch (below(16)) {
    case 0:
        memmove(&chunks[at], &chunks[at + 1], (count - at - 1) * sizeof *chunks);
        return count - 1;
    case 1:
        chunks[count] = chunks[at];
        return count + 1;
    case 2:
        chunks[at].tag = (uint8_t)below(8);
        return count;
    default:
        chunks[at].body = mutated_body(chunks[at]);
        return count;
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    Chunk chunks[MOST_CHUNKS + 1];
    size_t count = 0;

    random_state = seed;
    if (!input_shape.chunked || size < CHUNK_PREFIX)
        return LLVMFuzzerMutate(data, size, room);
    arena_rewind(&arena);

    uint8_t *copy = arena_alloc(&arena, size);
    REQUIRE(copy);
    for (Bytes input = {memcpy(copy, data, size), size}; count < MOST_CHUNKS && chunk_take(&input, &chunks[count]);)
        count++;
    count = mutate_chunks(chunks, count);
    size = 0;
    for (const Chunk *chunk = chunks; chunk < chunks + count && size + CHUNK_PREFIX + chunk->body.size <= room;
         chunk++) {
        data[size++] = chunk->tag;
        data[size++] = (uint8_t)chunk->body.size;
        data[size++] = (uint8_t)(chunk->body.size >> 8);
        memcpy(data + size, chunk->body.data, chunk->body.size);
        size += chunk->body.size;
    }
    return size;
}
