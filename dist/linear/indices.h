/* Arrays of global indices of either width. */
#ifndef DIST_LINEAR_INDICES_H
#define DIST_LINEAR_INDICES_H

#include <string.h>

#include "kernels/steps.h"

/* The bytes that an index of a matrix of this size needs. */
static inline int32_t index_size_for(int64_t rows, int64_t columns)
{
    return rows <= INT32_MAX && columns <= INT32_MAX ? 4 : 8;
}

/* Element i of host memory that need not be aligned. */
static inline int64_t host_index(const void *array, int32_t size, int64_t i)
{
    int32_t narrow;
    int64_t wide;

    if (size == sizeof narrow) {
        memcpy(&narrow, (const char *)array + i * size, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, (const char *)array + i * size, sizeof wide);
    return wide;
}

static inline Indices indices_temporary(Work *work, int64_t count, int32_t size)
{
    return (Indices){work_alloc(work, count, (size_t)size), size};
}

/* Element i of device memory. */
static inline int64_t indices_read(Work *work, Indices indices, int64_t i)
{
    return indices.size == 4 ? work_read(work, indices.data, i) : work_read64(work, indices.data, i);
}

/* The address of element i, or NULL for an array that could not be allocated. */
static inline void *element_at(const void *array, int64_t i, size_t size)
{
    return array ? (char *)array + (size_t)i * size : NULL;
}

#endif
