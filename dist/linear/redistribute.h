/* Moving an array from one layout's blocks to another's. */
#ifndef DIST_LINEAR_REDISTRIBUTE_H
#define DIST_LINEAR_REDISTRIBUTE_H

#include "dist/comm/exchange.h"
#include "dist/linear/layout.h"

/* Collective. The result is a temporary. `to` may be shorter than `from`, whose further elements are then left out. */
static inline void *redistribute(Work *work, const Layout *from, const Layout *to, const void *array, size_t size)
{
    int32_t *start = work_host(work, work->group->size + 1, sizeof *start);

    if (!work_ok(work))
        return NULL;
    for (int rank = 0; rank <= work->group->size; rank++) {
        int64_t offset = to->starts[rank] - from->first;

        start[rank] = offset < 0 ? 0 : offset > from->count ? from->count : (int32_t)offset;
    }

    Exchange exchange = exchange_create(work, start);

    return exchange_run(work, &exchange, array, size);
}

#endif
