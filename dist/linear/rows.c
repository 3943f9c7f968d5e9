/* Moving a matrix's entries to other rows and ranks. */
#include "dist/linear/rows.h"

#include "kernels/arrays.h"
#include "kernels/steps.h"

void rows_keep(Work *work, Holdings *holdings, const Rows *rows)
{
    work_keep(work, holdings, rows->row_layout);
    work_keep(work, holdings, rows->column_layout);
    work_keep(work, holdings, rows->ghosts.global);
    csr_keep(work, holdings, &rows->csr);
}

void remap_keep(Work *work, Holdings *holdings, const Remap *remap)
{
    exchange_keep(work, holdings, &remap->exchange);
    work_keep(work, holdings, remap->send_index);
    work_keep(work, holdings, remap->source);
}

/* Collective. The old elements, followed by those that other ranks send. */
static void *with_received(Work *work, const Remap *remap, const void *old, size_t size)
{
    void *send = array_gather(work, old, remap->send_index, remap->exchange.send.total, size);
    void *received = exchange_run(work, &remap->exchange, send, size);
    int32_t count = remap->exchange.receive.total;
    void *all = count ? array_join(work, old, remap->old_entries, received, count, size) : (void *)old;

    work_free(work, send);
    work_free(work, received);
    return all;
}

void *remap_values(Work *work, const Remap *remap, const void *values, ScalarType type)
{
    void *all = with_received(work, remap, values, scalar_size(type));
    void *moved = array_gather(work, all, remap->source, remap->new_entries, scalar_size(type));

    if (all != values)
        work_free(work, all);
    return moved;
}

/* Collective. Plans the sending of the entries in other ranks' rows, and returns the places of those that stay. */
static int32_t *route_entries(Work *work, const Layout *layout, const int64_t *row, Remap *remap, int32_t *staying)
{
    int32_t entries = remap->old_entries, leaving, *flags = work_alloc(work, entries + 1, sizeof *flags);

    RUN(work, flag_not_owned, entries, .flags = flags, .global = row,
        .numbering = ghosts_numbering(layout, &(Ghosts){0}));
    remap->send_index = array_select(work, flags, entries, &leaving);

    uint64_t *keys = array_gather(work, row, remap->send_index, leaving, sizeof *keys);

    array_sort64(work, &keys, &remap->send_index, leaving, bits_for(layout->size));
    remap->exchange = exchange_to_owners(work, layout, (int64_t *)keys, leaving);
    *staying = entries - leaving;

    int32_t *places = work_alloc(work, (int64_t)*staying + remap->exchange.receive.total, sizeof *places);

    RUN(work, select_unflagged, entries, .selected = places, .offsets = flags);
    work_free(work, keys);
    work_free(work, flags);
    return places;
}

/* Collective. One global index for each entry that ends on this rank, in the order of remap->source. */
static int32_t *arrived_indices(Work *work, const Remap *remap, const int64_t *global, const Layout *layout,
                                Ghosts *ghosts)
{
    int64_t *all = with_received(work, remap, global, sizeof *all);
    int64_t *arrived = array_gather(work, all, remap->source, remap->new_entries, sizeof *all);
    int32_t *local = work_alloc(work, remap->new_entries, sizeof *local);

    *ghosts = ghosts_find(work, layout, arrived, remap->new_entries, local);
    if (all != global)
        work_free(work, all);
    work_free(work, arrived);
    return local;
}

Rows rows_move(Work *work, int32_t entries, const int64_t *row, const int64_t *column, Layout *row_layout,
               Layout *column_layout, Remap *remap)
{
    Rows moved = {.row_layout = row_layout, .column_layout = column_layout};
    Ghosts none;
    int32_t staying;

    *remap = (Remap){.old_entries = entries};
    if (!work_ok(work))
        return moved;
    remap->source = route_entries(work, row_layout, row, remap, &staying);

    int32_t received = remap->exchange.receive.total;

    work_narrow(work, (int64_t)entries + received, "nonzeros");
    remap->new_entries = work_narrow(work, (int64_t)staying + received, "nonzeros");
    RUN(work, fill_sequence, received, .to = remap->source + staying, .first = entries, .increment = 1);

    int32_t *local_row = arrived_indices(work, remap, row, row_layout, &none);
    int32_t *local_column = arrived_indices(work, remap, column, column_layout, &moved.ghosts);

    moved.csr = csr_from_entries(work, row_layout->count, column_layout->count + moved.ghosts.count, remap->new_entries,
                                 local_row, local_column, &remap->source);
    work_free(work, local_row);
    work_free(work, local_column);
    return moved;
}

Rows rows_transpose(Work *work, const Rows *a, Remap *remap)
{
    const Csr *csr = &a->csr;

    *remap = (Remap){.exchange = {.group = work->group}, .old_entries = csr->entries, .new_entries = csr->entries};
    if (!work_any(work, a->ghosts.count > 0))
        return (Rows){a->column_layout, a->row_layout, {0}, csr_transpose(work, csr, &remap->source), a->type};

    int32_t *local_row = array_groups(work, csr->start, csr->rows, csr->entries);
    int64_t *row = ghosts_globalize(work, a->row_layout, &(Ghosts){0}, local_row, csr->entries);
    int64_t *column = ghosts_globalize(work, a->column_layout, &a->ghosts, csr->column, csr->entries);

    work_free(work, local_row);

    Rows transposed = rows_move(work, csr->entries, column, row, a->column_layout, a->row_layout, remap);

    work_free(work, row);
    work_free(work, column);
    transposed.type = a->type;
    return transposed;
}
