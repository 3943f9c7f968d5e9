/* Loads numbers of any plain type and either byte order from unaligned bytes. */
#ifndef CLIENT_CLI_FILES_INPUT_BINARY_H
#define CLIENT_CLI_FILES_INPUT_BINARY_H

#include <math.h>
#include <string.h>

#include "proto/types.h"

typedef struct {
    const char *bytes;
    char kind; /* NumPy's letter: b, i, u, f or c */
    int size;  /* of a number, or of each part of a complex one: 1 to 8 bytes */
    bool big_endian;
} Scalars;

static inline uint64_t load_unsigned(const char *bytes, int size, bool big_endian)
{
    uint64_t bits = 0;

    for (int i = 0; i < size; i++)
        bits = bits << 8 | (unsigned char)bytes[big_endian ? i : size - 1 - i];
    return bits;
}

/* The parts of a complex number count as two. */
static inline double load_part(Scalars from, int64_t index)
{
    uint64_t bits = load_unsigned(from.bytes + index * from.size, from.size, from.big_endian);
    int unused_bits = (64 - 8 * from.size) % 64, exponent = (int)(bits >> 10 & 31);

    if (from.kind != 'f' && from.kind != 'c')
        return from.kind == 'i' ? (double)((int64_t)(bits << unused_bits) >> unused_bits) : (double)bits;
    if (from.size > 2)
        return from.size == 8 ? *(double *)memcpy(&(double){0}, &bits, 8)
                              : *(float *)memcpy(&(float){0}, &(uint32_t){(uint32_t)bits}, 4);
    return ldexp(exponent == 31 ? INFINITY : (int)(bits & 1023) + 1024.0 * (exponent > 0), exponent + !exponent - 25)
           * (bits >> 15 ? -1 : 1);
}

static inline Number load_scalar(Scalars from, int64_t index)
{
    return from.kind == 'c' ? (Number){load_part(from, 2 * index), load_part(from, 2 * index + 1)}
                            : (Number){load_part(from, index), 0};
}

#endif
