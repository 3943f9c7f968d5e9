/* Ghost lists, and the exchange that fills them. */
#include "dist/linear/halo.h"

#include "kernels/arrays.h"
#include "kernels/steps.h"

Numbering ghosts_numbering(const Layout *layout, const Ghosts *ghosts)
{
    return layout ? (Numbering){layout->first, layout->count, ghosts->count, ghosts->global} : (Numbering){0};
}

static Ghosts distinct_ghosts(Work *work, const Layout *layout, const int64_t *global, int64_t count)
{
    Work inner = work_nested(work);
    Ghosts ghosts = {0};
    int32_t *flags = work_alloc(&inner, count + 1, sizeof *flags), remote;

    RUN(&inner, flag_not_owned, count, .flags = flags, .global = global,
        .numbering = ghosts_numbering(layout, &ghosts));

    int32_t *places = array_select(&inner, flags, count, &remote);
    uint64_t *keys = array_gather(&inner, global, places, remote, sizeof *keys);

    array_sort64(&inner, &keys, &places, remote, bits_for(layout->size));
    RUN(&inner, flag_distinct, remote, .flags = flags, .keys = (int64_t *)keys);
    places = array_select(&inner, flags, remote, &ghosts.count);
    ghosts.global =
        work_keep(&inner, &work->temporaries, array_gather(&inner, keys, places, ghosts.count, sizeof *keys));
    work_return(work, &inner);
    return ghosts;
}

Ghosts ghosts_find(Work *work, const Layout *layout, const int64_t *global, int64_t count, int32_t *local)
{
    if (!work_ok(work))
        return (Ghosts){0};

    Ghosts ghosts = distinct_ghosts(work, layout, global, layout->count == layout->size ? 0 : count);

    work_narrow(work, (int64_t)layout->count + ghosts.count, "columns");
    RUN(work, localize, count, .local = local, .global = global, .numbering = ghosts_numbering(layout, &ghosts));
    return ghosts;
}

int64_t *ghosts_globalize(Work *work, const Layout *layout, const Ghosts *ghosts, const int32_t *local, int64_t count)
{
    int64_t *global = work_alloc(work, count, sizeof *global);

    RUN(work, globalize, count, .global = global, .local = local, .numbering = ghosts_numbering(layout, ghosts));
    return global;
}

Exchange exchange_to_owners(Work *work, const Layout *layout, const int64_t *sorted, int32_t count)
{
    int bounds = work->group->size + 1;
    int32_t *send_start = NULL;

    if (work_ok(work) && count) {
        int64_t *starts = work_upload(work, layout->starts, bounds, sizeof *starts);
        int32_t *places = work_alloc(work, bounds, sizeof *places);

        RUN(work, find_bounds, bounds, .places = places, .sorted = sorted, .bounds = starts, .count = count);
        send_start = work_download(work, places, bounds, sizeof *places);
    } else {
        send_start = work_host(work, bounds, sizeof *send_start);
    }
    return exchange_create(work, send_start);
}

Halo halo_create(Work *work, const Layout *layout, const Ghosts *ghosts)
{
    Exchange requests = exchange_to_owners(work, layout, ghosts->global, ghosts->count);
    int64_t *wanted = exchange_run(work, &requests, ghosts->global, sizeof *wanted);
    Halo halo = {exchange_reversed(&requests), work_alloc(work, requests.receive.total, sizeof(int32_t)),
                 layout ? layout->count : 0};

    RUN(work, localize, requests.receive.total, .local = halo.send_index, .global = wanted,
        .numbering = ghosts_numbering(layout, ghosts));
    work_free(work, wanted);
    return halo;
}

void halo_keep(Work *work, Holdings *holdings, const Halo *halo)
{
    exchange_keep(work, holdings, &halo->exchange);
    work_keep(work, holdings, halo->send_index);
}

void halo_fill(Work *work, const Halo *halo, void *array, size_t size)
{
    if (work->group->size == 1)
        return;

    void *send = array_gather(work, array, halo->send_index, halo->exchange.send.total, size);
    void *received = exchange_run(work, &halo->exchange, send, size);

    array_append(work, array, halo->owned, received, halo->exchange.receive.total, size);
    work_free(work, send);
    work_free(work, received);
}

void halo_add_back(Work *work, const Halo *halo, int32_t *array)
{
    if (work->group->size == 1 || !work_ok(work))
        return;

    Exchange back = exchange_reversed(&halo->exchange);
    int32_t *received = exchange_run(work, &back, array + halo->owned, sizeof *array);

    RUN(work, add_counts, back.receive.total, .to = array, .from = received, .index = halo->send_index);
    work_free(work, received);
}
