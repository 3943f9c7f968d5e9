/* Gathers a rank's piece of a matrix, and moves vectors into it and out of it. */
#include "dist/ops/subdomain.h"

#include "kernels/arrays.h"
#include "kernels/steps.h"

int32_t subdomain_overlap(Parameters parameters, int32_t usual)
{
    if (parameter_choice(parameters, "subdomain", SUBDOMAINS, usual == OVERLAP_WHOLE) == 1)
        return OVERLAP_WHOLE;
    return (int32_t)parameter_number(parameters, "overlap", usual == OVERLAP_WHOLE ? 0 : usual);
}

static Ghosts all_other_rows(Work *work, const Layout *layout)
{
    int32_t total = work->group->rank == 0 ? work_narrow(work, layout->size, "rows") : 0;
    Ghosts ghosts = {.count = total > layout->count ? total - layout->count : 0};

    ghosts.global = work_alloc(work, ghosts.count, sizeof(int64_t));
    RUN(work, count_from, ghosts.count, .to = ghosts.global, .first = layout->count);
    return ghosts;
}

/* Each layer of overlap is the set of columns that the rows so far reach. */
static Rows fetch_layers(Work *work, Subdomain *s, const Rows *rows, int32_t overlap)
{
    Rows extended = *rows;

    for (int32_t layer = 0; layer < (overlap == OVERLAP_WHOLE ? 1 : overlap); layer++) {
        s->ghosts = overlap == OVERLAP_WHOLE ? all_other_rows(work, s->layout) : extended.ghosts;
        s->halo = halo_create(work, s->layout, &s->ghosts);
        extended = rows_extend(work, rows, &s->halo, &s->fetch);
    }
    return extended;
}

Subdomain subdomain_create(Work *work, Holdings *holdings, const Matrix *a, int32_t overlap)
{
    const Layout *layout = a->pattern->row_layout;
    Subdomain s = {.layout = layout, .owned = layout->count, .rows = layout->count};

    if (overlap == 0 || layout->ranks_used <= 1)
        return s;
    Rows rows = pattern_rows(work, a->pattern), extended = fetch_layers(work, &s, &rows, overlap);
    int32_t *map = work_alloc(work, extended.csr.columns, sizeof *map);

    s.exchanges = true;
    s.owned = overlap == OVERLAP_WHOLE && work->group->rank != 0 ? 0 : layout->count;
    s.rows = work_narrow(work, (int64_t)s.owned + s.ghosts.count, "rows");
    RUN(work, map_subdomain, extended.csr.columns, .map = map, .ghosts = extended.ghosts.global,
        .kept = s.ghosts.global, .owned = layout->count, .kept_count = s.ghosts.count);
    s.pattern = csr_select(work, &extended.csr, NULL, s.rows, map, s.rows, &s.source);
    csr_keep(work, holdings, &s.pattern);
    work_keep(work, holdings, s.source);
    work_keep(work, holdings, s.ghosts.global);
    halo_keep(work, holdings, &s.halo);
    remap_keep(work, holdings, &s.fetch);
    return s;
}

Csr subdomain_matrix(Work *work, const Subdomain *subdomain, const Matrix *a)
{
    if (!subdomain->exchanges)
        return matrix_block_a(work, a);
    Csr piece = subdomain->pattern;
    void *fetched = remap_values(work, &subdomain->fetch, matrix_rows(work, a).csr.values, a->type);

    piece.values = array_gather(work, fetched, subdomain->source, piece.entries, scalar_size(a->type));
    work_free(work, fetched);
    return piece;
}

int64_t subdomain_global_row(Work *work, const Subdomain *subdomain, int32_t row)
{
    if (row < subdomain->owned)
        return row < 0 ? -1 : subdomain->layout->first + row;
    return work_read64(work, subdomain->ghosts.global, row - subdomain->owned);
}

SubdomainBuffers subdomain_buffers(Work *work, Holdings *holdings, const Subdomain *subdomain, size_t row_size)
{
    Exchange back = exchange_reversed(&subdomain->halo.exchange);
    SubdomainBuffers buffers;

    buffers.in = exchange_buffers(work, holdings, &subdomain->halo.exchange, row_size);
    buffers.out = exchange_buffers(work, holdings, &back, row_size);
    return buffers;
}

static Dense from_row(Dense dense, ScalarType type, int32_t row)
{
    return (Dense){(char *)dense.data + (size_t)row * scalar_size(type), dense.stride};
}

void subdomain_restrict(const Subdomain *subdomain, SubdomainBuffers *buffers, const Vector *r, Dense local,
                        bool ghosts)
{
    const Exchange *exchange = &subdomain->halo.exchange;
    Device *device = exchange->group->device;
    size_t size = (size_t)r->columns * scalar_size(r->type);
    Dense beyond = from_row(local, r->type, subdomain->owned);

    RUN_COLUMNS(device, r->type, convert, subdomain->owned, r->columns, NULL, .y = local, .x = r->dense,
                .x_type = r->type);
    if (!ghosts) {
        RUN_COLUMNS(device, r->type, fill, subdomain->ghosts.count, r->columns, NULL, .y = beyond, .value = {0, 0});
        return;
    }
    RUN_COLUMNS(device, r->type, halo_pack, exchange->send.total, r->columns, NULL, .packed = buffers->in.send,
                .x = r->dense, .index = subdomain->halo.send_index, .columns = r->columns);
    exchange_start(exchange, &buffers->in, size);
    exchange_finish(exchange, &buffers->in, size);
    RUN_COLUMNS(device, r->type, halo_unpack, subdomain->ghosts.count, r->columns, NULL, .y = beyond,
                .packed = buffers->in.receive, .columns = r->columns);
}

void subdomain_prolong(const Subdomain *subdomain, SubdomainBuffers *buffers, Dense local, const Vector *z, bool ghosts)
{
    Exchange back = exchange_reversed(&subdomain->halo.exchange);
    Device *device = back.group->device;
    size_t size = (size_t)z->columns * scalar_size(z->type);

    if (subdomain->owned < z->layout->count)
        vector_fill(z, (Number){0, 0});
    RUN_COLUMNS(device, z->type, convert, subdomain->owned, z->columns, NULL, .y = z->dense, .x = local,
                .x_type = z->type);
    if (!ghosts)
        return;
    RUN_COLUMNS(device, z->type, pack_rows, subdomain->ghosts.count, z->columns, NULL, .packed = buffers->out.send,
                .x = from_row(local, z->type, subdomain->owned), .columns = z->columns);
    exchange_start(&back, &buffers->out, size);
    exchange_finish(&back, &buffers->out, size);
    /* One peer at a time, since two may add to the same row. */
    for (int32_t peer = 0; peer < back.receive.peers; peer++) {
        int32_t first = back.receive.start[peer];

        RUN_COLUMNS(device, z->type, add_packed, back.receive.start[peer + 1] - first, z->columns, NULL, .y = z->dense,
                    .packed = (const char *)buffers->out.receive + (size_t)first * size,
                    .index = subdomain->halo.send_index + first, .columns = z->columns);
    }
}
