/* A matrix's pattern: the split of a rank's rows into A and B, and the halo that B needs. */
#include "dist/linear/matrix.h"
#include "kernels/arrays.h"
#include "kernels/steps.h"

/* Drops the ghosts that no entry uses, and returns the new number of each old one. */
static int32_t *keep_used_ghosts(Work *work, const Rows *rows, Ghosts *used)
{
    int32_t *flags = work_zeros(work, rows->ghosts.count + 1, sizeof *flags);

    RUN(work, flag_used_ghosts, rows->csr.entries, .used = flags, .column = rows->csr.column,
        .owned = rows->column_layout->count);

    int32_t *places = array_select(work, flags, rows->ghosts.count, &used->count);

    used->global = array_gather(work, rows->ghosts.global, places, used->count, sizeof *used->global);
    return flags;
}

static void split_blocks(Work *work, Pattern *pattern, const Rows *rows)
{
    int32_t count = rows->row_layout->count, owned = rows->column_layout->count;
    Csr a = rows->csr, b = {.rows = count};

    a.columns = owned;
    if (rows->ghosts.count) {
        int32_t *ghost_number = keep_used_ghosts(work, rows, &pattern->ghosts);

        a.start = work_alloc(work, count + 1, sizeof *a.start);
        b.start = work_alloc(work, count + 1, sizeof *b.start);
        RUN(work, split_lengths, count, .merged = rows->csr, .a_lengths = a.start, .b_lengths = b.start,
            .owned = owned);
        a = csr_allocate(work, count, owned, a.start);
        b = csr_allocate(work, count, pattern->ghosts.count, b.start);
        RUN(work, split_columns, count, .merged = rows->csr, .a = a, .b = b, .ghost_number = ghost_number);
    } else {
        b.start = work_zeros(work, count + 1, sizeof *b.start);
    }
    storage_build(work, &pattern->a, &a, rows->type, &pattern->options);
    storage_build(work, &pattern->b, &b, rows->type, &pattern->options);

    /* B's values start on a boundary that suits every vector load. */
    pattern->b_offset =
        b.entries ? work_narrow(work, ((int64_t)pattern->a.stored + 31) / 32 * 32, "padded values") : pattern->a.stored;
    pattern->stored = work_narrow(work, (int64_t)pattern->b_offset + pattern->b.stored, "padded values");
}

/* The buffers fit the widest type, because matrices of several types can share a pattern. */
static void prepare_halo(Work *work, Pattern *pattern)
{
    size_t size = MULTIPLY_COLUMNS * sizeof(Number);

    pattern->halo = halo_create(work, pattern->column_layout, &pattern->ghosts);
    pattern->buffers = exchange_buffers(work, &pattern->holdings, &pattern->halo.exchange, size);
    pattern->ghost_values = (Dense){work_keep(work, &pattern->holdings, work_alloc(work, pattern->ghosts.count, size)),
                                    pattern->ghosts.count};
    halo_keep(work, &pattern->holdings, &pattern->halo);
    work_keep(work, &pattern->holdings, pattern->ghosts.global);
}

static void count_entries(Work *work, Pattern *pattern)
{
    int64_t counts[] = {pattern->a.pattern.entries, pattern->b.pattern.entries, pattern->ghosts.count};

    if (!work_agree(work))
        return;
    comm_sum(work->group, counts, COUNT_OF(counts));
    pattern->entries = counts[0] + counts[1];
    pattern->b_entries = counts[1];
    pattern->halo_size = counts[2];
}

Pattern *pattern_create(Work *work, const Rows *rows, const FormatOptions *options)
{
    Pattern *pattern = work_ok(work) ? host_calloc(1, sizeof *pattern) : NULL;

    if (!pattern) {
        work_fail(work, STATUS_NO_MEMORY, "the host has no memory for a matrix");
        return NULL;
    }

    Work inner = work_nested(work);

    pattern->group = work->group;
    pattern->references = 1;
    pattern->version = group_next_version(work->group);
    pattern->options = options ? *options : (FormatOptions){0};
    pattern->row_layout = layout_share(rows->row_layout);
    pattern->column_layout = layout_share(rows->column_layout);
    split_blocks(&inner, pattern, rows);
    prepare_halo(&inner, pattern);
    count_entries(&inner, pattern);
    work_return(work, &inner);
    if (work_ok(work))
        return pattern;
    pattern_release(pattern);
    return NULL;
}

Pattern *pattern_share(Pattern *pattern)
{
    pattern->references++;
    return pattern;
}

void attachment_release(Attachment *attachment)
{
    Attachment old = *attachment;

    *attachment = (Attachment){0};
    if (old.data)
        old.release(old.data);
}

void pattern_release(Pattern *pattern)
{
    if (!pattern || --pattern->references)
        return;

    Device *device = pattern->group->device;

    attachment_release(&pattern->transpose);
    attachment_release(&pattern->partition);
    storage_release(device, &pattern->a);
    storage_release(device, &pattern->b);
    holdings_release(device, &pattern->holdings);
    layout_release(pattern->row_layout);
    layout_release(pattern->column_layout);
    host_free(pattern);
}

size_t pattern_size(const Pattern *pattern)
{
    const Device *device = pattern->group->device;

    return holdings_size(device, &pattern->holdings) + holdings_size(device, &pattern->a.holdings)
           + holdings_size(device, &pattern->b.holdings);
}

void pattern_announce_rows(const Pattern *pattern)
{
    storage_announce_rows(pattern->group->device, &pattern->a);
    storage_announce_rows(pattern->group->device, &pattern->b);
}

Rows pattern_rows(Work *work, const Pattern *pattern)
{
    const Csr *a = &pattern->a.pattern, *b = &pattern->b.pattern;
    Rows rows = {pattern->row_layout, pattern->column_layout, pattern->ghosts, *a, SCALAR_F64};

    pattern_announce_rows(pattern);
    if (!b->entries)
        return rows;
    rows.csr.columns += b->columns;
    rows.csr.entries += b->entries;
    rows.csr.start = work_alloc(work, a->rows + 1, sizeof(int32_t));
    rows.csr.column = work_alloc(work, rows.csr.entries, sizeof(int32_t));
    RUN(work, merge_columns, a->rows + 1, .merged = rows.csr, .a = *a, .b = *b);
    return rows;
}

void *pattern_merge(Work *work, const Pattern *pattern, void *a_elements, void *b_elements, size_t size)
{
    const Csr *a = &pattern->a.pattern, *b = &pattern->b.pattern;

    if (!b->entries)
        return a_elements;

    void *merged = work_alloc(work, (int64_t)a->entries + b->entries, size);

    RUN(work, split_values, a->rows, .a_start = a->start, .b_start = b->start, .merged = merged, .a = a_elements,
        .b = b_elements, .size = (int32_t)size, .back = true);
    work_free(work, a_elements);
    work_free(work, b_elements);
    return merged;
}

int32_t *pattern_positions(Work *work, const Pattern *pattern)
{
    int32_t *a = work_alloc(work, pattern->a.pattern.entries, sizeof *a),
            *b = work_alloc(work, pattern->b.pattern.entries, sizeof *b);

    storage_positions(work, &pattern->a, 0, a);
    storage_positions(work, &pattern->b, pattern->b_offset, b);
    return pattern_merge(work, pattern, a, b, sizeof *a);
}
