/* Loads numbers of either byte order from unaligned bytes. */
#ifndef CLIENT_CLI_FILES_BINARY_H
#define CLIENT_CLI_FILES_BINARY_H

#include <endian.h>
#include <string.h>

#include "proto/types.h"

/* `size` is 1 to 8 bytes, here and below. */
static inline int unused_bits(int size)
{
    return (64 - 8 * size) % 64;
}

static inline uint64_t load_unsigned(const char *bytes, int size, bool big_endian)
{
    uint64_t bits = 0;

    if (size == 8)
        memcpy(&bits, bytes, 8);
    else if (size == 4)
        memcpy(&bits, bytes, 4);
    else
        memcpy(&bits, bytes, size);
    return big_endian ? be64toh(bits) >> unused_bits(size) : le64toh(bits);
}

static inline int64_t load_signed(const char *bytes, int size, bool big_endian)
{
    return (int64_t)(load_unsigned(bytes, size, big_endian) << unused_bits(size)) >> unused_bits(size);
}

/* `size` is 4 or 8. */
static inline double load_real(const char *bytes, int size, bool big_endian)
{
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)load_unsigned(bytes, size, big_endian)};
    union {
        uint64_t bits;
        double value;
    } wide = {load_unsigned(bytes, size, big_endian)};

    return size == 4 ? narrow.value : wide.value;
}

#endif
