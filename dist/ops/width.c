/* Measures a graph's width by one breadth-first search. It reads each entry once. */
#include "dist/ops/width.h"

#include "dist/comm/comm.h"
#include "kernels/steps.h"

#include <math.h>

enum {
    SEEDS = 3 /* the first may be a boundary row, which leads nowhere */
};

static void plant(Work *work, const Layout *layout, const Flood *flood, int64_t seed)
{
    int32_t row = (int32_t)(seed - layout->first), one = 1;

    if (seed >= layout->first && seed < layout->first + layout->count)
        RUN(work, visit_arrivals, 1, .flood = *flood, .rows = work_upload(work, &row, 1, sizeof row),
            .arrivals = work_upload(work, &one, 1, sizeof one));
}

static void visit_across_ranks(Work *work, const Pattern *pattern, const Flood *flood)
{
    if (pattern->halo_size == 0)
        return;

    Exchange back = exchange_reversed(&pattern->halo.exchange);
    int32_t *arrivals = exchange_run(work, &back, flood->visits + flood->rows, sizeof *arrivals);

    RUN(work, visit_arrivals, back.receive.total, .flood = *flood, .rows = pattern->halo.send_index,
        .arrivals = arrivals);
    work_free(work, arrivals);
}

static double search(Work *work, const Pattern *pattern, int32_t longest)
{
    const Layout *layout = pattern->row_layout;
    Csr a = pattern_rows(work, pattern).csr;
    Flood flood = {work_zeros(work, a.columns, sizeof(int32_t)), work_alloc(work, a.rows, sizeof(int32_t)),
                   work_zeros(work, 1, sizeof(int32_t)), a.rows};
    double rows = (double)layout->size, reached = 0, squares = 0;
    int32_t first = 0, seeds = 0;

    for (int levels = 0; levels < 10 * cbrt(rows) && work_agree(work); levels++) {
        int32_t end = work_read(work, flood.length, 0);
        double level = (double)work_sum(work, end - first);

        if (level == 0 && (seeds == SEEDS || reached > 0.9 * rows))
            break;
        if (level == 0)
            plant(work, layout, &flood, layout->size / (2 + seeds++));
        RUN(work, visit_neighbours, end - first, .flood = flood, .a = a, .first = first, .longest = longest);
        visit_across_ranks(work, pattern, &flood);
        first = end;
        reached += level;
        squares += level * level;
    }
    return reached > 0.9 * rows ? squares / reached : INFINITY;
}

double graph_width(Work *work, Pattern *pattern, int32_t longest)
{
    if (pattern->width > 0 || !work_agree(work))
        return work_ok(work) ? pattern->width : INFINITY;

    Error err;
    Work inner = work_begin(work->group, &err);
    double width = search(&inner, pattern, longest);
    Status status = work_finish(&inner);

    if (status == STATUS_OK)
        return pattern->width = width;
    if (status != STATUS_NO_MEMORY)
        work_fail(work, status, "%s", err.message);
    return INFINITY;
}
