/* Whole-array building blocks on the device: scan, sort, select and gather. Results are temporaries. */
#ifndef KERNELS_ARRAYS_H
#define KERNELS_ARRAYS_H

#include "kernels/work.h"

/* Turns `count` counts into count + 1 offsets, in place, and returns the total. The total is found in
 * 64 bits: if it does not fit 32, the Work fails with a message about `what`. */
int32_t array_scan(Work *work, int32_t *counts, int64_t count, const char *what);

/* Stable sorts by the low `bits` bits. Both arrays must be temporaries of `work`, and may be replaced. */
void array_sort32(Work *work, uint32_t **keys, int32_t **values, int64_t count, int bits);
void array_sort64(Work *work, uint64_t **keys, int32_t **values, int64_t count, int bits);

/* The bits that hold every value up to and including `largest`; at least 1. */
int bits_for(uint64_t largest);

/* 0, 1, ..., count - 1. */
int32_t *array_sequence(Work *work, int64_t count);

/* The ascending places of the flags that are 1. `flags` has room for count + 1, and is left scanned. */
int32_t *array_select(Work *work, int32_t *flags, int64_t count, int32_t *selected);

/* result[i] = from[index[i]], for elements of 4, 8 or 16 bytes. */
void *array_gather(Work *work, const void *from, const int32_t *index, int64_t count, size_t size);

/* For ascending keys: the first place of each key from 0 to `groups`, so groups + 1 offsets. */
int32_t *array_offsets(Work *work, const uint32_t *keys, int64_t count, int32_t groups);

/* The reverse: for each of `count` places, the group whose offsets enclose it. */
int32_t *array_groups(Work *work, const int32_t *offsets, int32_t groups, int64_t count);

/* The largest of values that are not negative; 0 for none. */
int32_t array_largest(Work *work, const int32_t *values, int64_t count);

/* Copies `count` elements into `to`, from its element `offset` on. */
void array_append(Work *work, void *to, int64_t offset, const void *from, int64_t count, size_t size);

/* A copy of two arrays, end to end. */
void *array_join(Work *work, const void *first, int64_t first_count, const void *second, int64_t second_count,
                 size_t size);

/* A copy in another scalar type. Complex to real keeps the real part. */
void *array_convert(Work *work, const void *from, ScalarType from_type, ScalarType to_type, int64_t count);

#endif
