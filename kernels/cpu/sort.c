/* A stable radix sort of keys with 32-bit payloads. One pass on the top bits cuts the array into pieces that fit the
 * cache, and each piece is then sorted on the bits in which its keys differ. */
#include <string.h>

#include "kernels/arrays.h"
#include "kernels/cpu/backend.h"

#define INLINE static inline __attribute__((always_inline))

enum {
    TOP_BITS = 11,
    LOW_BITS = 9,
    INSERTION_LIMIT = 48,
    CACHED_PAIRS = 1 << 14
};

typedef struct {
    char *keys;
    int32_t *values;
} Pairs;

INLINE uint64_t key_at(Pairs pairs, size_t size, int64_t i)
{
    return size == 4 ? ((uint32_t *)pairs.keys)[i] : ((uint64_t *)pairs.keys)[i];
}

INLINE void put(Pairs pairs, size_t size, int64_t i, uint64_t key, int32_t value)
{
    if (size == 4)
        ((uint32_t *)pairs.keys)[i] = (uint32_t)key;
    else
        ((uint64_t *)pairs.keys)[i] = key;
    pairs.values[i] = value;
}

INLINE Pairs pairs_from(Pairs pairs, size_t size, int64_t first)
{
    return (Pairs){pairs.keys + first * size, pairs.values + first};
}

INLINE void insertion_sort(Pairs pairs, size_t size, int64_t count, uint64_t mask)
{
    for (int64_t i = 1; i < count; i++) {
        uint64_t key = key_at(pairs, size, i);
        int32_t value = pairs.values[i];
        int64_t j = i;

        for (; j > 0 && (key_at(pairs, size, j - 1) & mask) > (key & mask); j--)
            put(pairs, size, j, key_at(pairs, size, j - 1), pairs.values[j - 1]);
        put(pairs, size, j, key, value);
    }
}

/* One counting pass. Leaves the end of each digit's range in `ends`. */
INLINE void distribute(Pause *pause, Pairs from, Pairs to, size_t size, int64_t count, int shift, uint32_t digits,
                       int32_t *ends)
{
    memset(ends, 0, digits * sizeof *ends);
    FOR_PAUSING (i, count, pause)
        ends[key_at(from, size, i) >> shift & (digits - 1)]++;
    for (uint32_t digit = 0, total = 0; digit < digits; digit++) {
        total += ends[digit];
        ends[digit] = (int32_t)total - ends[digit];
    }
    FOR_PAUSING (i, count, pause) {
        uint64_t key = key_at(from, size, i);

        put(to, size, ends[key >> shift & (digits - 1)]++, key, from.values[i]);
    }
}

INLINE void copy_pairs(Pause *pause, Pairs to, Pairs from, size_t size, int64_t count)
{
    for (int64_t first = 0, end; first < count; first = end) {
        end = pause_stretch(pause, first, count);
        memcpy(to.keys + first * size, from.keys + first * size, (end - first) * size);
        memcpy(to.values + first, from.values + first, (end - first) * sizeof *to.values);
    }
}

/* Sorts `data` on the bits of `differing`, lowest digit first, and returns whichever array holds the result. */
INLINE Pairs sort_cached(Pause *pause, Pairs data, Pairs spare, size_t size, int64_t count, uint64_t differing)
{
    int32_t ends[1 << LOW_BITS];

    if (count <= INSERTION_LIMIT) {
        insertion_sort(data, size, count, differing);
        return data;
    }
    while (differing) {
        int shift = __builtin_ctzll(differing), left = bits_for(differing >> shift);
        uint32_t digits = 1u << (left < LOW_BITS ? left : LOW_BITS);
        Pairs sorted = spare;

        distribute(pause, data, sorted, size, count, shift, digits, ends);
        spare = data;
        data = sorted;
        differing &= ~((uint64_t)(digits - 1) << shift);
    }
    return data;
}

typedef void Sorter(Pause *pause, Pairs data, Pairs spare, bool into_spare, int64_t count, uint64_t mask);

/* Leaves the result in `data`, or in `spare` if asked. */
INLINE void sort_range(Pause *pause, Pairs data, Pairs spare, bool into_spare, int64_t count, uint64_t mask,
                       size_t size, Sorter *recurse)
{
    uint64_t differing = 0;

    FOR_PAUSING (i, count, pause)
        differing |= key_at(data, size, i) ^ key_at(data, size, 0);
    differing &= mask;
    if (count <= CACHED_PAIRS || !differing) {
        Pairs result = sort_cached(pause, data, spare, size, count, differing), target = into_spare ? spare : data;

        if (result.keys != target.keys)
            copy_pairs(pause, target, result, size, count);
        return;
    }

    int top = bits_for(differing), bits = bits_for(count / (CACHED_PAIRS / 4));
    int32_t ends[1 << TOP_BITS];

    bits = bits < TOP_BITS ? bits : TOP_BITS;
    bits = bits < top ? bits : top;
    distribute(pause, data, spare, size, count, top - bits, 1u << bits, ends);
    for (int32_t digit = 0, begin = 0; digit < 1 << bits; begin = ends[digit++])
        recurse(pause, pairs_from(spare, size, begin), pairs_from(data, size, begin), !into_spare, ends[digit] - begin,
                mask);
}

static void sort_32(Pause *pause, Pairs data, Pairs spare, bool into_spare, int64_t count, uint64_t mask)
{
    sort_range(pause, data, spare, into_spare, count, mask, 4, sort_32);
}

static void sort_64(Pause *pause, Pairs data, Pairs spare, bool into_spare, int64_t count, uint64_t mask)
{
    sort_range(pause, data, spare, into_spare, count, mask, 8, sort_64);
}

/* The first pass writes all over the array, and would wait for all of its huge pages at once. */
static void touch_pages(Work *work, void *array, size_t bytes)
{
    for (size_t at = 0; at < bytes && work_goes_on(work); at += HUGE_PAGE) {
        ((char *)array)[at] = 0;
        device_give_way(work->device);
    }
}

void cpu_sort(Work *work, void **keys, size_t key_size, int32_t **values, int64_t count, int bits)
{
    Pairs data = {*keys, *values};
    Pairs spare = {work_alloc(work, count, key_size), work_alloc(work, count, sizeof **values)};

    touch_pages(work, spare.keys, count * key_size);
    touch_pages(work, spare.values, count * sizeof **values);
    if (work_ok(work))
        (key_size == 4 ? sort_32 : sort_64)(&work->device->pause, data, spare, false, count, UINT64_MAX >> (64 - bits));
    work_free(work, spare.keys);
    work_free(work, spare.values);
}
