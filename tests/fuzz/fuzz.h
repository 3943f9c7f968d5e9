/* What the fuzzers share. An input that has several parts is a list of chunks: a tag byte, a little-endian 16-bit
 * size, and that many bytes. In a conversation, a chunk with tag 0 is an array frame of the header before it. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "rpc/wire.h"

enum {
    CHUNK_PREFIX = 3
};

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

typedef struct {
    uint8_t tag;
    Bytes body;
} Chunk;

/* How a target's input is laid out, for the mutator. */
typedef struct {
    bool chunked;
    const ProtobufCMessageDescriptor *header; /* what a chunk with a tag other than 0 holds, or NULL */
} InputShape;

/* Each target defines both. */
extern const InputShape input_shape;
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Takes the next chunk, which is cut short where the input ends. False if there is none. */
bool chunk_take(Bytes *input, Chunk *chunk);
/* The same, but only an array frame. */
bool frame_take(Bytes *input, Chunk *frame);

#define REQUIRE(condition) ((condition) ? (void)0 : requirement_failed(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void requirement_failed(const char *file, int line, const char *condition);

/* A refusal must give a cause, and must not be the program's own fault. */
void require_clean_outcome(Status status, const Error *err);

#endif
