/* Chunks, and the checks that all fuzzers make. */
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

bool chunk_take(Bytes *input, Chunk *chunk)
{
    if (input->size < CHUNK_PREFIX)
        return false;

    size_t left = input->size - CHUNK_PREFIX, size = input->data[1] | (size_t)input->data[2] << 8;

    size = size < left ? size : left;
    *chunk = (Chunk){input->data[0], {input->data + CHUNK_PREFIX, size}};
    *input = (Bytes){chunk->body.data + size, left - size};
    return true;
}

bool frame_take(Bytes *input, Chunk *frame)
{
    return input->size && !input->data[0] && chunk_take(input, frame);
}

void requirement_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
    abort();
}

void require_clean_outcome(Status status, const Error *err)
{
    if (status == STATUS_INTERNAL)
        fprintf(stderr, "%s\n", err->message);
    REQUIRE(status != STATUS_INTERNAL);
    REQUIRE(status == STATUS_OK || (err->status == status && err->message[0]));
}
