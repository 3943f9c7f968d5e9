/* Both lists of entries meet on the owners of their rows, and the sums go back the way that the wanted ones came. */
#include "dist/assembly/match.h"

#include <inttypes.h>

#include "dist/assembly/distinct.h"
#include "kernels/arrays.h"
#include "kernels/search.h"

static Indices join_indices(Work *work, Indices own, int32_t own_count, Indices received, int32_t received_count)
{
    return (Indices){array_join(work, own.data, own_count, received.data, received_count, (size_t)own.size), own.size};
}

/* Collective. This rank's entries, and after them those that the route brings, with their values or else zeros. */
static Entries with_arrivals(Work *work, const Entries *own, const Route *route, size_t size)
{
    const Entries *received = &route->received;
    Entries all = {.count = work_narrow(work, (int64_t)own->count + received->count, "input entries")};

    all.row = join_indices(work, own->row, own->count, received->row, received->count);
    all.column = join_indices(work, own->column, own->count, received->column, received->count);
    all.values = work_zeros(work, all.count, size);
    if (own->values)
        array_append(work, all.values, 0, own->values, own->count, size);
    return all;
}

static void refuse_outsider(Work *work, const Distinct *distinct, int32_t entry, const Layout *row_layout, int32_t base,
                            const char *whose)
{
    int64_t row = row_layout->first + work_read(work, (const int32_t *)distinct->row, entry);
    int64_t column = indices_read(work, distinct->column, entry);

    work_fail(work, STATUS_INVALID,
              "the entry in row %" PRId64 ", column %" PRId64 " (counted from %d) is outside the pattern of %s; new "
              "values cannot add entries, so make the matrix anew or add a part",
              row + base, column + base, base, whose);
}

/* Collective. Hands the sums of the entries that came from other ranks back to them. */
static void return_sums(Work *work, const Route *route, const Entries *all, size_t size)
{
    if (route->sent == 0)
        return;

    Exchange back = exchange_reversed(&route->exchange);
    void *sums = exchange_run(work, &back, element_at(all->values, all->count - route->received.count, size), size);

    RUN(work, scatter, route->exchange.send.total, .to = all->values, .from = sums, .index = route->send_index,
        .size = (int32_t)size);
}

void *match_values(Work *work, const PartValues *given, const Entries *wanted, const Layout *row_layout,
                   ScalarType type, const char *whose)
{
    const PartShape *shape = &given->part->shape;
    size_t size = scalar_size(type);
    const void *own_values = part_values_as(work, given, type, false);

    part_check_finite(work, given->part, own_values, type);

    Entries own = part_entries(given->part);
    Route inward = route_to_owners(work, &own, row_layout), asking = route_to_owners(work, wanted, row_layout);
    void *received_values = route_send(work, &inward, own_values, size);
    Entries all = with_arrivals(work, wanted, &asking, size);
    Distinct distinct = distinct_entries(work, &own, &inward.received, &all, row_layout, shape->columns, own.row.size);
    void *values = array_join(work, own_values, own.count, received_values, inward.received.count, size);
    int32_t *cell = search_begin(work);

    RUN_TYPED(work, type, match_inputs, distinct.count, .sums = all.values, .values = values, .start = distinct.start,
              .input = distinct.input, .given = distinct.own + distinct.received, .first_outside = cell);

    int32_t outsider = search_result(work, cell);

    if (outsider >= 0)
        refuse_outsider(work, &distinct, outsider, row_layout, shape->base, whose);
    return_sums(work, &asking, &all, size);
    return all.values;
}
