/* Operations on one rank's compressed rows. */
#include "kernels/csr.h"

#include "kernels/arrays.h"
#include "kernels/backend.h"
#include "kernels/pool.h"

#include <inttypes.h>

void csr_keep(Work *work, Holdings *holdings, const Csr *csr)
{
    work_keep(work, holdings, csr->start);
    work_keep(work, holdings, csr->column);
    work_keep(work, holdings, csr->values);
}

int32_t csr_team_shift(const Device *device, const Csr *csr)
{
    int32_t shift = 0;

    while (device->backend->has_teams && shift < 5
           && csr->entries > (int64_t)csr->rows * (8 << shift) / (shift ? 2 : 1))
        shift++;
    return shift;
}

Csr csr_allocate(Work *work, int32_t rows, int32_t columns, int32_t *lengths)
{
    Csr csr = {rows, columns, array_scan(work, lengths, rows, "nonzeros"), lengths, NULL, NULL};

    csr.column = work_alloc(work, csr.entries, sizeof *csr.column);
    return csr;
}

Csr csr_from_entries(Work *work, int32_t rows, int32_t columns, int32_t count, const int32_t *row,
                     const int32_t *column, int32_t **source)
{
    Csr csr = {rows, columns, count, NULL, work_alloc(work, count, sizeof(int32_t)), NULL};
    uint64_t *keys = work_alloc(work, count, sizeof *keys);
    int shift = bits_for(columns);

    RUN(work, pack_keys, count, .keys = keys, .row = row, .column = column, .shift = shift);
    array_sort64(work, &keys, source, count, shift + bits_for(rows));

    int32_t *sorted_row = work_alloc(work, count, sizeof *sorted_row);

    RUN(work, unpack_keys, count, .keys = keys, .row = sorted_row, .column = csr.column, .shift = shift);
    csr.start = array_offsets(work, (uint32_t *)sorted_row, count, rows);
    work_free(work, keys);
    work_free(work, sorted_row);
    return csr;
}

Csr csr_transpose(Work *work, const Csr *a, int32_t **source)
{
    Csr t = {.rows = a->columns, .columns = a->rows, .entries = a->entries};
    uint32_t *keys = work_clone(work, a->column, a->entries, sizeof *keys);

    *source = array_sequence(work, a->entries);
    array_sort32(work, &keys, source, a->entries, bits_for(a->columns));
    t.start = array_offsets(work, keys, a->entries, t.rows);
    work_free(work, keys);

    int32_t *row = array_groups(work, a->start, a->rows, a->entries);

    t.column = array_gather(work, row, *source, a->entries, sizeof *row);
    work_free(work, row);
    return t;
}

bool csr_product_admits(Work *work, int64_t entries)
{
    size_t room = pool_limit(work->device) / (sizeof(int32_t) + sizeof(float));

    if (entries > MAX_LOCAL_COUNT)
        work_fail(work, STATUS_LIMIT,
                  "one rank would hold at least %" PRId64
                  " nonzeros of the product, and its limit is %d; use more ranks",
                  entries, MAX_LOCAL_COUNT);
    else if ((size_t)entries > room)
        work_fail(work, STATUS_NO_MEMORY,
                  "one rank would hold at least %" PRId64
                  " nonzeros of the product, and its memory limit has room for no more than %zu",
                  entries, room);
    return work_ok(work);
}

/* Uses up the lengths. */
static bool admits_sum(Work *work, int32_t *lengths, int32_t rows)
{
    if (work_ok(work))
        csr_product_admits(work, work->device->backend->scan(work, lengths, rows));
    work_free(work, lengths);
    return work_ok(work);
}

bool csr_product_admits_lengths(Work *work, const Csr *c)
{
    return admits_sum(work, work_clone(work, c->start, c->rows + 1, sizeof *c->start), c->rows);
}

bool csr_product_admits_operands(Work *work, const Csr *a, const Csr *b)
{
    int32_t *lengths = work_alloc(work, a->rows + 1, sizeof *lengths);

    RUN(work, longest_named_rows, a->rows, .lengths = lengths, .a = *a, .b = *b);
    return admits_sum(work, lengths, a->rows);
}

bool csr_product_allocate(Work *work, Csr *c)
{
    c->entries = array_scan(work, c->start, c->rows, "nonzeros of the product");
    c->column = work_alloc(work, c->entries, sizeof *c->column);
    return work_ok(work) && c->entries;
}

Csr csr_product_pattern(Work *work, const Csr *a, const Csr *b)
{
    Csr c = {.rows = a->rows, .columns = b->columns, .start = work_zeros(work, a->rows + 1, sizeof *c.start)};

    if (work_ok(work) && a->entries && b->entries)
        work->device->backend->product_pattern(work, a, b, &c);
    else
        c.column = work_alloc(work, 0, sizeof *c.column);
    return c;
}

void csr_product_values(Work *work, ScalarType type, const Csr *a, const Csr *b, const Csr *c)
{
    if (work_ok(work) && c->entries)
        work->device->backend->kernels[type]->product_values(work, a, b, c);
}

Csr csr_select(Work *work, const Csr *whole, const int32_t *rows, int32_t row_count, const int32_t *map,
               int32_t column_count, int32_t **source)
{
    Csr part = {.start = work_alloc(work, row_count + 1, sizeof(int32_t))};

    RUN(work, select_entries, row_count, .part = part, .whole = *whole, .rows = rows, .map = map, .source = NULL);
    part = csr_allocate(work, row_count, column_count, part.start);
    *source = work_alloc(work, part.entries, sizeof(int32_t));
    if (part.entries > 0)
        RUN(work, select_entries, row_count, .part = part, .whole = *whole, .rows = rows, .map = map,
            .source = *source);
    return part;
}
