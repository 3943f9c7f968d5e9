/* Sends entries to the owners of their rows, and groups equal positions there with one stable sort. */
#include "dist/assembly/distinct.h"

#include <inttypes.h>

#include "kernels/arrays.h"
#include "kernels/search.h"

/* The inputs of other ranks' rows, grouped by owner, with the groups' offsets in host memory. */
static int32_t *find_remote(Work *work, const Entries *inputs, const Layout *layout, int32_t **send_start)
{
    int ranks = work->group->size;
    int32_t *flags = work_alloc(work, (int64_t)inputs->count + 1, sizeof *flags), count = 0;

    RUN(work, flag_remote, inputs->count, .flags = flags, .row = inputs->row, .first = layout->first,
        .end = layout->first + layout->count);

    int32_t *remote = array_select(work, flags, inputs->count, &count);
    uint32_t *owner = work_alloc(work, count, sizeof *owner);
    int64_t *starts = work_upload(work, layout->starts, ranks + 1, sizeof *starts);

    work_free(work, flags);
    RUN(work, find_owners, count, .owner = owner, .row = inputs->row, .entry = remote, .starts = starts,
        .ranks = ranks);
    array_sort32(work, &owner, &remote, count, bits_for((uint64_t)ranks - 1));
    *send_start = work_download(work, array_offsets(work, owner, count, ranks), ranks + 1, sizeof **send_start);
    work_free(work, owner);
    return remote;
}

void *route_send(Work *work, const Route *route, const void *elements, size_t size)
{
    if (route->sent == 0)
        return NULL;

    void *packed = array_gather(work, elements, route->send_index, route->exchange.send.total, size);
    void *received = exchange_run(work, &route->exchange, packed, size);

    work_free(work, packed);
    return received;
}

static Indices send_indices(Work *work, const Route *route, Indices indices)
{
    return (Indices){route_send(work, route, indices.data, (size_t)indices.size), indices.size};
}

Route route_to_owners(Work *work, const Entries *inputs, const Layout *layout)
{
    Route route = {0};
    int32_t *send_start = NULL;

    if (layout->ranks_used <= 1)
        return route;
    route.send_index = find_remote(work, inputs, layout, &send_start);
    route.exchange = exchange_create(work, send_start);
    route.sent = work_sum(work, route.exchange.send.total);
    route.received.count = route.exchange.receive.total;
    route.received.row = send_indices(work, &route, inputs->row);
    route.received.column = send_indices(work, &route, inputs->column);
    return route;
}

static uint64_t *keys_of(Work *work, const Entries *lists, int32_t total, const Layout *layout, int column_bits)
{
    uint64_t *keys = work_alloc(work, total, sizeof *keys);

    for (int32_t done = 0; work_ok(work) && done < total; done += lists++->count)
        RUN(work, make_keys, lists->count, .keys = keys + done, .row = lists->row, .column = lists->column,
            .first_row = layout->first, .rows = layout->count, .column_bits = column_bits);
    return keys;
}

static void sort_unless_sorted(Work *work, uint64_t **keys, int32_t **input, int32_t count, int bits)
{
    int32_t *cell = search_begin(work);

    RUN(work, find_descent, count > 0 ? count - 1 : 0, .first = cell, .keys = *keys);
    if (search_result(work, cell) >= 0)
        array_sort64(work, keys, input, count, bits);
}

Distinct distinct_entries(Work *work, const Entries *own, const Entries *received, const Entries *kept,
                          const Layout *layout, int64_t columns, int32_t column_size)
{
    Entries lists[] = {*own, *received, *kept};
    Distinct distinct = {.own = lists[0].count, .received = lists[1].count, .kept = lists[2].count};
    int32_t total =
        work_narrow(work, (int64_t)distinct.own + distinct.received + distinct.kept + 1, "input entries") - 1;
    int column_bits = bits_for((uint64_t)(columns > 0 ? columns - 1 : 0));
    int bits = bits_for((uint64_t)layout->count) + column_bits;

    if (bits > 64)
        work_fail(work, STATUS_LIMIT, "%d rows of %" PRId64 " columns are too many for one rank; use more ranks",
                  layout->count, columns);
    if (!work_ok(work))
        return distinct;

    uint64_t *keys = keys_of(work, lists, total, layout, column_bits);

    distinct.input = array_sequence(work, total);
    sort_unless_sorted(work, &keys, &distinct.input, total, bits);

    /* The last run is that of the skipped and sent inputs, so its start ends the list. */
    int32_t *flags = work_alloc(work, (int64_t)total + 2, sizeof *flags), runs = 0;

    RUN(work, flag_key_runs, (int64_t)total + 1, .flags = flags, .keys = keys,
        .beyond = (uint64_t)layout->count << column_bits, .count = total);
    distinct.start = array_select(work, flags, (int64_t)total + 1, &runs);
    distinct.count = runs > 0 ? runs - 1 : 0;
    work_free(work, flags);
    distinct.row = work_alloc(work, distinct.count, sizeof *distinct.row);
    distinct.column = indices_temporary(work, distinct.count, column_size);
    RUN(work, split_keys, distinct.count, .row = distinct.row, .column = distinct.column, .keys = keys,
        .start = distinct.start, .column_bits = column_bits);
    work_free(work, keys);
    return distinct;
}
