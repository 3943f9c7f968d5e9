/* Finding the first element with some property: a step lowers a cell in device memory, and the host reads it. */
#ifndef KERNELS_SEARCH_H
#define KERNELS_SEARCH_H

#include "kernels/steps.h"

static inline int32_t *search_begin(Work *work)
{
    int32_t *cell = work_alloc(work, 1, sizeof *cell);

    RUN(work, fill_sequence, 1, .to = cell, .first = INT32_MAX);
    return cell;
}

/* The element found, or -1 for none and after a failure. It waits for the device. */
static inline int32_t search_result(Work *work, const int32_t *cell)
{
    int32_t first = work_read(work, cell, 0);

    return work_ok(work) && first != INT32_MAX ? first : -1;
}

#endif
