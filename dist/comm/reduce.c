/* Reductions across ranks: each rank's results go to the host, are gathered, and return to the device summed. */
#include "dist/comm/reduce.h"

#include <math.h>
#include <string.h>

#include "dist/comm/comm.h"

/* The results gathered in one call, over all ranks. */
enum {
    GATHERED = 1 << 16
};

typedef struct Reducer {
    Number *results; /* device */
    Number *own, *gathered;
    Holdings holdings;
} Reducer;

Status reducer_create(Group *group, Error *err)
{
    Work work = work_begin(group, err);
    Reducer *reducer = work_host(&work, 1, sizeof *reducer);

    if (reducer && work_keep(&work, &reducer->holdings, reducer)) {
        group->reducer = reducer;
        reducer->results = work_keep(&work, &reducer->holdings, work_zeros(&work, MAX_REDUCED, sizeof(Number)));
        reducer->own = work_keep(&work, &reducer->holdings, work_pinned(&work, MAX_REDUCED, sizeof(Number)));
        reducer->gathered = work_keep(&work, &reducer->holdings, work_host(&work, GATHERED, sizeof(Number)));
    }
    return work_end(&work);
}

void reducer_destroy(Group *group)
{
    if (group->reducer)
        holdings_release(group->device, &group->reducer->holdings);
    group->reducer = NULL;
}

static Number combine(const Number *values, int count, int stride, bool maxima)
{
    Number total = values[0];

    for (int i = 1; i < count; i++) {
        Number next = values[(int64_t)i * stride];

        if (!maxima)
            total = (Number){total.re + next.re, total.im + next.im};
        else if (next.re > total.re || isnan(next.re))
            total = next;
    }
    return total;
}

/* Leaves the totals in reducer->own. */
static void total_on_host(Group *group, int count, bool maxima)
{
    Reducer *reducer = group->reducer;

    device_start_download(group->device, reducer->own, reducer->results, count * sizeof(Number));
    device_wait_download(group->device);
    for (int first = 0, most = GATHERED / group->size; group->size > 1 && first < count; first += most) {
        int piece = count - first < most ? count - first : most;

        comm_allgather(group, reducer->own + first, reducer->gathered, piece * sizeof(Number));
        for (int i = 0; i < piece; i++)
            reducer->own[first + i] = combine(reducer->gathered + i, group->size, piece, maxima);
    }
}

static void deliver(Group *group, const Reduction *reduction, int32_t columns, int results)
{
    step_launch(group->device, SCALAR_F64, STEP_deliver_results, &(Launch){.count = columns, .columns = 1},
                STEP_ARGUMENTS(deliver_results, .results = group->reducer->results, .count = results,
                               .stride = reduction->stride, .to = reduction->results, .state = reduction->state,
                               .then = reduction->then));
}

void reduce_run_recurrence(Group *group, Coefficients *state, int32_t columns, Recurrence recurrence)
{
    deliver(group, &(Reduction){.state = state, .then = recurrence}, columns, 0);
}

Reduction reduce_local(Group *group, const Reduction *reduction, int results)
{
    return group->size == 1 ? *reduction
                            : (Reduction){group->reducer->results, results, reduction->state, THEN_NOTHING};
}

void reduce_across(Group *group, const Reduction *reduction, int32_t columns, int results, bool maxima)
{
    Reducer *reducer = group->reducer;

    if (group->size == 1)
        return;
    total_on_host(group, columns * results, maxima);
    device_start_upload(group->device, reducer->results, reducer->own, (size_t)columns * results * sizeof(Number));
    deliver(group, reduction, columns, results);
}

void reduce_step(Group *group, ScalarType type, StepId step, const Launch *launch, const void *arguments, size_t size,
                 Number *host)
{
    bool maxima;
    int results = step_results(step, &maxima);
    Launch local = *launch;

    if ((int64_t)launch->columns * results > MAX_REDUCED)
        group_abort(group, "a reduction has more results than MAX_REDUCED");
    local.reduction = host ? (Reduction){group->reducer->results, results, NULL, THEN_NOTHING}
                           : reduce_local(group, &launch->reduction, results);
    step_launch(group->device, type, step, &local, arguments, size);
    if (host) {
        total_on_host(group, launch->columns * results, maxima);
        memcpy(host, group->reducer->own, (size_t)launch->columns * results * sizeof *host);
    } else {
        reduce_across(group, &launch->reduction, launch->columns, results, maxima);
    }
}
