/* Which rank holds which elements of a sequence, and moving them there. */
#include "dist/assembly/placement.h"

#include "dist/linear/indices.h"

static bool make_room(Work *work, Placement *placement)
{
    if (!placement->held)
        placement->held = host_calloc((size_t)work->group->size, sizeof *placement->held);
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
    placement->mine = placement->held[work->group->rank];
}

int64_t placement_in_rank_order(Work *work, Placement *placement, int64_t count)
{
    int64_t *counts = work_host(work, work->group->size, sizeof *counts), first = 0;

    if (!work_agree(work))
        return 0;
    comm_allgather(work->group, &count, counts, sizeof count);
    for (int rank = 0; rank < work->group->size; rank++) {
        if (rank == work->group->rank)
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
static void move_range(Group *group, const Placement *placement, int64_t first, int64_t count, const void *data,
                       const void *array, size_t size, bool to_ranks)
{
    for (int64_t done = 0; done < count;) {
        Stretch piece = piece_at(placement, first + done, first + count);
        void *host = group->rank == 0 ? element_at(data, done, size) : NULL;
        void *held = group->rank == piece.rank ? element_at(array, piece.local, size) : NULL;

        if (to_ranks)
            comm_to_device(group, piece.rank, held, host, (size_t)piece.count * size);
        else
            comm_from_device(group, piece.rank, host, held, (size_t)piece.count * size);
        done += piece.count;
    }
}

void placement_scatter(Work *work, const Placement *placement, int64_t first, int64_t count, const void *data,
                       void *array, size_t size)
{
    if (work_agree(work))
        move_range(work->group, placement, first, count, data, array, size, true);
}

void placement_gather(Group *group, const Placement *placement, int64_t first, int64_t count, void *data,
                      const void *array, size_t size)
{
    move_range(group, placement, first, count, data, array, size, false);
}

int64_t placement_misplaced(const Placement *placement, const Layout *layout)
{
    int64_t misplaced = 0;

    for (int rank = 0; rank < layout->group->size; rank++) {
        for (int64_t first = layout->starts[rank]; first < layout->starts[rank + 1];) {
            Stretch piece = piece_at(placement, first, layout->starts[rank + 1]);

            misplaced += piece.rank == rank ? 0 : piece.count;
            first += piece.count;
        }
    }
    return misplaced;
}

/* One move between a layout's block and the placed array. Only what other ranks hold is packed and sent. */
typedef struct {
    const Placement *placement;
    const Layout *layout;
    size_t size;
    bool to_layout;
    int32_t *next;     /* host: each holder's place among the packed elements */
    Exchange exchange; /* from blocks to holders */
} Relocation;

static Relocation move_begin(Work *work, const Placement *placement, const Layout *layout, size_t size, bool to_layout)
{
    Relocation move = {placement, layout, size, to_layout, work_host(work, work->group->size + 1, sizeof *move.next),
                       {0}};

    if (!work_ok(work))
        return move;
    for (int32_t done = 0; done < layout->count;) {
        Stretch piece = piece_at(placement, layout->first + done, layout->first + layout->count);

        move.next[piece.rank + 1] += piece.rank == work->group->rank ? 0 : piece.count;
        done += piece.count;
    }
    for (int rank = 0; rank < work->group->size; rank++)
        move.next[rank + 1] += move.next[rank];
    move.exchange = exchange_create(work, move.next);
    return move;
}

/* Copies from the layout's side to the placed side, or the other way for a move to the layout. */
static void move_piece(Work *work, const Relocation *move, const void *from, int32_t first, const void *to,
                       int32_t place, int32_t count)
{
    void *source = element_at(from, first, move->size), *target = element_at(to, place, move->size);

    work_copy(work, move->to_layout ? source : target, move->to_layout ? target : source, count, move->size);
}

static void move_block(Work *work, const Relocation *move, const void *block, const void *packed, const void *array)
{
    for (int32_t done = 0; work_ok(work) && done < move->layout->count;) {
        Stretch piece =
            piece_at(move->placement, move->layout->first + done, move->layout->first + move->layout->count);
        bool stays = piece.rank == work->group->rank;

        move_piece(work, move, block, done, stays ? array : packed, stays ? piece.local : move->next[piece.rank],
                   piece.count);
        move->next[piece.rank] += piece.count;
        done += piece.count;
    }
}

/* Copies the elements that other ranks' blocks hold. In the placed array, those of lower ranks come before the rank's
 * own, and those of higher ranks after them. */
static void move_ends(Work *work, const Relocation *move, const void *received, const void *array)
{
    const ExchangeSide *side = &move->exchange.receive;
    int32_t lower = 0;

    for (int peer = 0; work_ok(work) && peer < side->peers && side->rank[peer] < work->group->rank; peer++)
        lower = side->start[peer + 1];
    move_piece(work, move, received, 0, array, 0, lower);
    move_piece(work, move, received, lower, array, move->placement->mine - (side->total - lower), side->total - lower);
}

void *placement_from_layout(Work *work, const Placement *placement, const Layout *layout, const void *block,
                            size_t size)
{
    Relocation move = move_begin(work, placement, layout, size, false);
    void *array = work_alloc(work, placement->mine, size), *packed = work_alloc(work, move.exchange.send.total, size);

    move_block(work, &move, block, packed, array);

    void *received = exchange_run(work, &move.exchange, packed, size);

    move_ends(work, &move, received, array);
    work_free(work, packed);
    work_free(work, received);
    return array;
}

void *placement_to_layout(Work *work, const Placement *placement, const Layout *layout, const void *array, size_t size)
{
    Relocation move = move_begin(work, placement, layout, size, true);
    Exchange back = exchange_reversed(&move.exchange);
    void *ends = work_alloc(work, back.send.total, size);

    move_ends(work, &move, ends, array);

    void *packed = exchange_run(work, &back, ends, size);
    void *block = work_ok(work) ? work_alloc(work, layout->count, size) : NULL;

    move_block(work, &move, block, packed, array);
    work_free(work, ends);
    work_free(work, packed);
    return block;
}
