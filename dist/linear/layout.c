/* Layouts. */
#include "dist/linear/layout.h"

#include <inttypes.h>
#include <string.h>

#include "dist/comm/comm.h"

static Layout *layout_allocate(Work *work)
{
    return work_host(work, 1, sizeof(Layout) + (work->group->size + 1) * sizeof(int64_t));
}

/* Every rank checks every block, so all of them fail alike. */
static Layout *layout_complete(Work *work, Layout *layout)
{
    Group *group = work->group;

    for (int rank = 0; rank < group->size; rank++)
        layout->ranks_used += work_narrow(work, layout->starts[rank + 1] - layout->starts[rank], "rows or columns") > 0;
    layout->group = group;
    layout->size = layout->starts[group->size];
    layout->first = layout->starts[group->rank];
    layout->count = (int32_t)(layout->starts[group->rank + 1] - layout->first);
    layout->ranks_used += layout->ranks_used == 0;
    layout->sole_rank = layout->ranks_used > 1 ? -1 : layout->size > 0 ? layout_owner(layout, 0) : 0;
    return work_ok(work) ? layout : NULL;
}

Layout *layout_even(Work *work, int64_t size, int ranks, int64_t block)
{
    if (size < 0)
        work_fail(work, STATUS_INVALID, "a dimension is %" PRId64 ", but cannot be negative", size);

    Layout *layout = layout_allocate(work);
    int64_t blocks = size / block;

    if (!layout)
        return NULL;
    for (int rank = 0; rank <= work->group->size; rank++)
        layout->starts[rank] =
            rank >= ranks ? size : block * (blocks / ranks * rank + (rank < blocks % ranks ? rank : blocks % ranks));
    return layout_complete(work, layout);
}

int layout_ranks_for(const Group *group, int64_t size)
{
    int64_t filled = group->min_rows_per_rank ? size / group->min_rows_per_rank : group->size;

    return filled < 1 ? 1 : filled < group->size ? (int)filled : group->size;
}

Layout *layout_default(Work *work, int64_t size)
{
    /* A boundary is a multiple of the largest number that divides both the size and one of these. So it never parts the
     * unknowns of a node, for the usual block sizes. Smaller multiples serve where larger ones would balance badly. */
    static const int64_t multiples[] = {840, 60, 12, 6};
    int ranks = layout_ranks_for(work->group, size);

    for (size_t i = 0; i < COUNT_OF(multiples) && size > 0; i++) {
        int64_t block = multiples[i];

        while (size % block || multiples[i] % block)
            block--;
        if (size / block >= (i + 1 < COUNT_OF(multiples) ? 16 * ranks : ranks))
            return layout_even(work, size, ranks, block);
    }
    return layout_even(work, size, ranks, 1);
}

Layout *layout_from_counts(Work *work, int32_t count)
{
    Layout *layout = layout_allocate(work);

    if (!work_agree(work) || !layout)
        return NULL;
    comm_allgather(work->group, &(int64_t){count}, layout->starts + 1, sizeof(int64_t));
    for (int rank = 0; rank < work->group->size; rank++)
        layout->starts[rank + 1] += layout->starts[rank];
    return layout_complete(work, layout);
}

Layout *layout_share(const Layout *layout)
{
    device_share(layout->group->device, layout);
    return (Layout *)layout;
}

void layout_release(const Layout *layout)
{
    if (layout)
        device_free(layout->group->device, layout);
}

bool layout_equal(const Layout *a, const Layout *b)
{
    return a == b || memcmp(a->starts, b->starts, (a->group->size + 1) * sizeof *a->starts) == 0;
}

int layout_owner(const Layout *layout, int64_t index)
{
    int low = 0, high = layout->group->size - 1;

    while (low < high) {
        int middle = (low + high + 1) / 2;

        if (layout->starts[middle] <= index)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

int layouts_sole_rank(const Layout *a, const Layout *b)
{
    return a->sole_rank == b->sole_rank ? a->sole_rank : -1;
}

Group *layouts_reducing_group(const Layout *a, const Layout *b)
{
    return layouts_sole_rank(a, b) >= 0 ? a->group->alone : a->group;
}
