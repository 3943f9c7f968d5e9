/* Reductions across ranks: each rank's results go to the host, are gathered, and return to the device summed. */
#include "dist/comm/reduce.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dist/comm/comm.h"

/* The results gathered in one call, over all ranks. */
enum {
    GATHERED = 1 << 16
};

static const size_t REDUCED_BYTES = MAX_REDUCED * sizeof(Number);

typedef struct Reducer {
    Number *results; /* device */
    Number *own, *gathered;
} Reducer;

bool reducer_open_lane(Group *group, int lane)
{
    Reducer *reducer = &group->reducer[lane];

    if (!reducer->results && (reducer->results = device_reserve(group->device, MEMORY_DEVICE, REDUCED_BYTES)))
        device_set(group->device, reducer->results, 0, REDUCED_BYTES);
    reducer->own = reducer->own ? reducer->own : device_reserve(group->device, MEMORY_PINNED, REDUCED_BYTES);
    reducer->gathered = reducer->gathered ? reducer->gathered : calloc(GATHERED, sizeof(Number));
    return reducer->results && reducer->own && reducer->gathered;
}

Status reducer_create(Group *group, Error *err)
{
    group->reducer = calloc(LANE_COUNT, sizeof *group->reducer);
    return group->reducer && reducer_open_lane(group, 0) ? STATUS_OK
                                                         : fail(err, STATUS_NO_MEMORY, "no memory for reductions");
}

void reducer_destroy(Group *group)
{
    for (int lane = 0; group->reducer && lane < LANE_COUNT; lane++) {
        device_unreserve(group->device, MEMORY_DEVICE, group->reducer[lane].results, REDUCED_BYTES);
        device_unreserve(group->device, MEMORY_PINNED, group->reducer[lane].own, REDUCED_BYTES);
        free(group->reducer[lane].gathered);
    }
    free(group->reducer);
    group->reducer = NULL;
}

static Reducer *reducer_of(const Group *group)
{
    return &group->reducer[group->device->pause.lane];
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
    Reducer *reducer = reducer_of(group);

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
                STEP_ARGUMENTS(deliver_results, .results = reducer_of(group)->results, .count = results,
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
                            : (Reduction){reducer_of(group)->results, results, reduction->state, THEN_NOTHING};
}

void reduce_across(Group *group, const Reduction *reduction, int32_t columns, int results, bool maxima)
{
    Reducer *reducer = reducer_of(group);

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
    local.reduction = host ? (Reduction){reducer_of(group)->results, results, NULL, THEN_NOTHING}
                           : reduce_local(group, &launch->reduction, results);
    step_launch(group->device, type, step, &local, arguments, size);
    if (host) {
        total_on_host(group, launch->columns * results, maxima);
        memcpy(host, reducer_of(group)->own, (size_t)launch->columns * results * sizeof *host);
    } else {
        reduce_across(group, &launch->reduction, launch->columns, results, maxima);
    }
}
