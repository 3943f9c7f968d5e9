/* Which rank holds which elements of a sequence, and moving them there. */
#include "dist/assembly/placement.h"

#include "dist/ops/indices.h"

static bool make_room(Work *work, Placement *placement)
{
    if (!placement->held)
        placement->held = host_calloc((size_t)work->context->size, sizeof *placement->held);
    if (placement->held && placement->count == placement->capacity) {
        int64_t capacity = 2 * placement->capacity + 16;
        Stretch *stretches = host_realloc(placement->stretches, (size_t)capacity, sizeof *stretches);

        if (stretches) {
            placement->stretches = stretches;
            placement->capacity = capacity;
        }
    }
    if (placement->held && placement->count < placement->capacity)
        return true;
    work_fail(work, STATUS_NO_MEMORY, "no host memory to record where the entries went");
    return false;
}

void placement_append(Work *work, Placement *placement, int rank, int64_t count)
{
    if (!work_ok(work) || count == 0 || !make_room(work, placement))
        return;

    int32_t local = placement->held[rank], held = work_narrow(work, local + count, "input entries");

    if (!work_ok(work))
        return;
    if (placement->count > 0 && placement->stretches[placement->count - 1].rank == rank)
        placement->stretches[placement->count - 1].count += held - local;
    else
        placement->stretches[placement->count++] = (Stretch){placement->placed, held - local, local, rank};
    placement->held[rank] = held;
    placement->placed += count;
    placement->mine = placement->held[work->context->rank];
}

int64_t placement_in_rank_order(Work *work, Placement *placement, int64_t count)
{
    int64_t *counts = work_host(work, work->context->size, sizeof *counts), first = 0;

    if (!work_agree(work))
        return 0;
    comm_allgather(work->context, &count, counts, sizeof count);
    for (int rank = 0; rank < work->context->size; rank++) {
        if (rank == work->context->rank)
            first = placement->placed;
        placement_append(work, placement, rank, counts[rank]);
    }
    return first;
}

void placement_release(Placement *placement)
{
    host_free(placement->stretches);
    host_free(placement->held);
}

int64_t placement_global(const Placement *placement, int rank, int32_t local)
{
    const Stretch *stretch = placement->stretches;

    while (stretch->rank != rank || local >= stretch->local + stretch->count)
        stretch++;
    return stretch->first + (local - stretch->local);
}

/* The longest piece of one stretch that starts at element `first` and stops by `end`. */
static Stretch piece_at(const Placement *placement, int64_t first, int64_t end)
{
    int64_t low = 0, high = placement->count - 1;

    while (low < high) {
        int64_t middle = (low + high + 1) / 2;

        if (placement->stretches[middle].first <= first)
            low = middle;
        else
            high = middle - 1;
    }

    Stretch piece = placement->stretches[low];
    int32_t skipped = (int32_t)(first - piece.first), left = piece.count - skipped;

    return (Stretch){first, end - first < left ? (int32_t)(end - first) : left, piece.local + skipped, piece.rank};
}

/* Moves a range between rank 0's `data` and the ranks' `array`, piece by piece. */
static void move_range(Context *context, const Placement *placement, int64_t first, int64_t count, const void *data,
                       const void *array, size_t size, bool to_ranks)
{
    for (int64_t done = 0; done < count;) {
        Stretch piece = piece_at(placement, first + done, first + count);
        void *host = context->rank == 0 ? element_at(data, done, size) : NULL;
        void *held = context->rank == piece.rank ? element_at(array, piece.local, size) : NULL;

        if (to_ranks)
            comm_to_device(context, piece.rank, held, host, (size_t)piece.count * size);
        else
            comm_from_device(context, piece.rank, host, held, (size_t)piece.count * size);
        done += piece.count;
    }
}

void placement_scatter(Work *work, const Placement *placement, int64_t first, int64_t count, const void *data,
                       void *array, size_t size)
{
    if (work_agree(work))
        move_range(work->context, placement, first, count, data, array, size, true);
}

void placement_gather(Context *context, const Placement *placement, int64_t first, int64_t count, void *data,
                      const void *array, size_t size)
{
    move_range(context, placement, first, count, data, array, size, false);
}

/* Where each rank's elements start once this rank's block is grouped by holder, in host memory. */
static int32_t *group_starts(Work *work, const Placement *placement, const Layout *layout)
{
    int32_t *start = work_host(work, work->context->size + 1, sizeof *start);

    if (!work_ok(work))
        return NULL;
    for (int32_t done = 0; done < layout->count;) {
        Stretch piece = piece_at(placement, layout->first + done, layout->first + layout->count);

        start[piece.rank + 1] += piece.count;
        done += piece.count;
    }
    for (int rank = 0; rank < work->context->size; rank++)
        start[rank + 1] += start[rank];
    return start;
}

/* A copy of this rank's block, grouped by holder; or with `undo`, put back in order. */
static void *regroup(Work *work, const Placement *placement, const Layout *layout, const void *from, size_t size,
                     bool undo)
{
    int32_t *next = group_starts(work, placement, layout);
    void *to = work_alloc(work, layout->count, size);

    for (int32_t done = 0; work_ok(work) && done < layout->count;) {
        Stretch piece = piece_at(placement, layout->first + done, layout->first + layout->count);
        int32_t grouped = next[piece.rank];

        work_copy(work, element_at(to, undo ? done : grouped, size), element_at(from, undo ? grouped : done, size),
                  piece.count, size);
        next[piece.rank] += piece.count;
        done += piece.count;
    }
    return to;
}

void *placement_from_layout(Work *work, const Placement *placement, const Layout *layout, const void *block,
                            size_t size)
{
    if (!work_ok(work))
        return NULL;

    Exchange exchange = exchange_create(work, group_starts(work, placement, layout));
    void *grouped = regroup(work, placement, layout, block, size, false);
    void *array = exchange_run(work, &exchange, grouped, size);

    work_free(work, grouped);
    return array;
}

void *placement_to_layout(Work *work, const Placement *placement, const Layout *layout, const void *array, size_t size)
{
    if (!work_ok(work))
        return NULL;

    Exchange exchange = exchange_create(work, group_starts(work, placement, layout));
    Exchange back = exchange_reversed(&exchange);
    void *grouped = exchange_run(work, &back, array, size);
    void *block = regroup(work, placement, layout, grouped, size, true);

    work_free(work, grouped);
    return block;
}
