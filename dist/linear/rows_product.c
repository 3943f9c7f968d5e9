/* The product of distributed rows: fetch the rows of B that A's ghosts name, then multiply locally. */
#include "dist/linear/rows.h"
#include "kernels/arrays.h"
#include "kernels/steps.h"

/* Collective. The exchange of whole rows, from the exchange of their owners' entries. */
static Exchange exchange_of_entries(Work *work, const ExchangeSide *send, const int32_t *chosen_start)
{
    int32_t *peer_rows = work_ok(work) ? work_upload(work, send->start, send->peers + 1, sizeof *peer_rows) : NULL;
    int32_t *peer_entries = array_gather(work, chosen_start, peer_rows, send->peers + 1, sizeof *peer_entries);
    int32_t *offsets = work_download(work, peer_entries, send->peers + 1, sizeof *offsets);
    int32_t *send_start = work_host(work, work->group->size + 1, sizeof *send_start);

    for (int rank = 0, peer = 0; work_ok(work) && rank < work->group->size; rank++) {
        peer += peer < send->peers && send->rank[peer] == rank;
        send_start[rank + 1] = offsets[peer];
    }
    return exchange_create(work, send_start);
}

/* Collective. Plans the sending of entries, and returns the starts of the rows that arrive. */
static int32_t *plan_fetch(Work *work, const Csr *b, const Halo *halo, Remap *remap)
{
    int32_t sent = halo->exchange.send.total, fetched = halo->exchange.receive.total;
    int32_t *chosen_start = work_alloc(work, sent + 1, sizeof(int32_t)),
            *start = work_alloc(work, fetched + 1, sizeof(int32_t));

    RUN(work, chosen_lengths, sent, .lengths = chosen_start, .start = b->start, .rows = halo->send_index);
    work_copy(work, start, exchange_run(work, &halo->exchange, chosen_start, sizeof *start), fetched, sizeof *start);
    array_scan(work, start, fetched, "nonzeros from other ranks");
    remap->send_index = work_alloc(work, array_scan(work, chosen_start, sent, "nonzeros to send"), sizeof(int32_t));
    RUN(work, chosen_entries, sent, .entries = remap->send_index, .chosen_start = chosen_start, .start = b->start,
        .rows = halo->send_index);
    remap->exchange = exchange_of_entries(work, &halo->exchange.send, chosen_start);
    remap->old_entries = b->entries;
    remap->new_entries = work_narrow(work, (int64_t)b->entries + remap->exchange.receive.total, "nonzeros");
    return start;
}

/* Collective. The local columns of b's old ghosts, followed by those of the entries that arrive. */
static int32_t *fetch_columns(Work *work, const Rows *b, const Remap *remap, Ghosts *ghosts)
{
    int32_t sent = remap->exchange.send.total, received = remap->exchange.receive.total;
    int32_t *chosen = array_gather(work, b->csr.column, remap->send_index, sent, sizeof *chosen);
    int64_t *arrived = exchange_run(
        work, &remap->exchange, ghosts_globalize(work, b->column_layout, &b->ghosts, chosen, sent), sizeof *arrived);
    int64_t count = (int64_t)b->ghosts.count + received;
    int64_t *global = array_join(work, b->ghosts.global, b->ghosts.count, arrived, received, sizeof *global);
    int32_t *local = work_alloc(work, count, sizeof *local);

    *ghosts = ghosts_find(work, b->column_layout, global, count, local);
    return local;
}

/* Old ghosts keep their order among the new, so only the rows that arrive need sorting. */
static void extend(Work *work, const Rows *b, const Halo *halo, Rows *extended, Remap *remap)
{
    const Csr *own = &b->csr;
    int32_t *start = plan_fetch(work, own, halo, remap), *local = fetch_columns(work, b, remap, &extended->ghosts);
    int32_t fetched = halo->exchange.receive.total, received = remap->exchange.receive.total;
    int32_t *order = array_sequence(work, received), *row = array_groups(work, start, fetched, received);

    if (!work_ok(work))
        return;

    Csr *all = &extended->csr;

    *all = (Csr){
        own->rows + fetched, b->column_layout->count + extended->ghosts.count, remap->new_entries, NULL, NULL, NULL};

    Csr tail = csr_from_entries(work, fetched, all->columns, received, row, local + b->ghosts.count, &order);

    all->start = array_join(work, own->start, own->rows, tail.start, fetched + 1, sizeof(int32_t));
    RUN(work, shift_indices, fetched + 1, .to = all->start + own->rows, .from = tail.start, .shift = own->entries);
    all->column = array_join(work, own->column, own->entries, tail.column, received, sizeof(int32_t));
    RUN(work, renumber_ghosts, own->entries, .column = all->column, .ghost_number = local,
        .owned = b->column_layout->count);
    remap->source = array_sequence(work, all->entries);
    RUN(work, shift_indices, received, .to = remap->source + own->entries, .from = order, .shift = own->entries);
}

Rows rows_extend(Work *work, const Rows *b, const Halo *halo, Remap *remap)
{
    Work inner = work_nested(work);
    Rows extended = {.row_layout = b->row_layout, .column_layout = b->column_layout, .type = b->type};

    *remap = (Remap){0};
    extend(&inner, b, halo, &extended, remap);
    rows_keep(&inner, &work->temporaries, &extended);
    remap_keep(&inner, &work->temporaries, remap);
    work_return(work, &inner);
    return extended;
}

RowsProduct rows_product_pattern(Work *work, const Rows *a, const Rows *b)
{
    RowsProduct product = {.fetches = work_any(work, a->ghosts.count > 0)};
    Rows extended = *b;

    if (product.fetches) {
        Halo halo = halo_create(work, a->column_layout, &a->ghosts);

        extended = rows_extend(work, b, &halo, &product.fetch);
    }
    product.extended = extended.csr;
    product.extended.values = NULL;
    product.result = (Rows){a->row_layout, b->column_layout, extended.ghosts,
                            csr_product_pattern(work, &a->csr, &extended.csr), a->type};
    return product;
}

Rows rows_product_values(Work *work, const RowsProduct *product, const Rows *a, const Rows *b)
{
    Rows result = product->result;
    Csr extended = product->extended;

    extended.values = product->fetches ? remap_values(work, &product->fetch, b->csr.values, a->type) : b->csr.values;
    result.type = a->type;
    result.csr.values = work_alloc(work, result.csr.entries, scalar_size(a->type));
    csr_product_values(work, a->type, &a->csr, &extended, &result.csr);
    if (product->fetches)
        work_free(work, extended.values);
    return result;
}

void rows_product_keep(Work *work, Holdings *holdings, const RowsProduct *product)
{
    csr_keep(work, holdings, &product->extended);
    remap_keep(work, holdings, &product->fetch);
    rows_keep(work, holdings, &product->result);
}
