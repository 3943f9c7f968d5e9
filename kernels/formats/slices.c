/* Laying rows out as Slices: first their widths, which give the padding, then their indices. */
#include "kernels/arrays.h"
#include "kernels/backend.h"
#include "kernels/formats/parts.h"

static int64_t padded_rows(const Slices *slices)
{
    return (int64_t)slices->count * slices->lanes;
}

static void sort_rows(Work *work, Slices *slices, const SliceShape *shape)
{
    uint64_t *keys = work_alloc(work, slices->rows, sizeof *keys);
    uint64_t windows = slices->rows / shape->sort_window + 1;

    slices->row =
        shape->rows ? work_clone(work, shape->rows, slices->rows, sizeof(int32_t)) : array_sequence(work, slices->rows);
    RUN(work, slice_sort_keys, slices->rows, .keys = keys, .length = slices->length, .window = shape->sort_window,
        .limit = shape->share.limit);
    array_sort64(work, &keys, &slices->row, slices->rows, bits_for(windows * ((uint64_t)shape->share.limit + 1)));
    work_free(work, keys);
}

SliceDraft slices_draft(Work *work, const Csr *pattern, const SliceShape *shape)
{
    int32_t lanes = shape->height < MAX_LANES ? shape->height : MAX_LANES,
            count = (shape->row_count + lanes - 1) / lanes;
    SliceDraft draft = {.shape = *shape,
                        .slices = {.rows = shape->row_count,
                                   .count = count,
                                   .lanes = lanes,
                                   .shift = bits_for(lanes) - 1,
                                   .run = 1,
                                   .threads = 1,
                                   .row = shape->rows}};
    Slices *slices = &draft.slices;

    slices->length = work_alloc(work, padded_rows(slices), sizeof(int32_t));
    RUN(work, slice_lengths, padded_rows(slices), .slices = *slices, .start = pattern->start, .share = shape->share);
    if (shape->sort_window > 1) {
        sort_rows(work, slices, shape);
        RUN(work, slice_lengths, padded_rows(slices), .slices = *slices, .start = pattern->start,
            .share = shape->share);
    }
    draft.first_slot = work_alloc(work, count + 1, sizeof(int32_t));
    draft.leaders = work_alloc(work, count, sizeof(int32_t));
    RUN(work, slice_widths, count, .slices = *slices, .widths = draft.first_slot, .leaders = draft.leaders,
        .group = shape->height / lanes, .least = shape->least_width);
    if (work_ok(work))
        draft.values = work->device->backend->scan(work, draft.first_slot, count) * lanes;
    return draft;
}

void slices_discard(Work *work, const SliceDraft *draft)
{
    if (draft->slices.row != draft->shape.rows)
        work_free(work, draft->slices.row);
    work_free(work, draft->slices.length);
    work_free(work, draft->first_slot);
    work_free(work, draft->leaders);
}

/* Gives each slice the smallest kind of index that its columns allow. */
static void compress(Work *work, Slices *slices, const Csr *pattern, const SliceDraft *draft)
{
    int32_t *broken_runs = work_zeros(work, 1, sizeof *broken_runs);

    RUN(work, slice_match, slices->rows, .slices = *slices, .pattern = *pattern, .leaders = draft->leaders,
        .broken_runs = broken_runs);

    int32_t broken = work_read(work, broken_runs, 0);

    for (int32_t run = 2; run <= LONGEST_RUN; run++)
        slices->run = broken >> run & 1 ? slices->run : run;
    slices->slots = work_alloc(work, draft->values / slices->lanes, sizeof(Slot));
    RUN(work, slice_slots, padded_rows(slices), .slices = *slices, .pattern = *pattern, .leaders = draft->leaders);
}

/* A thread with many terms waits for memory many times, so wide rows are shared even on a device that is busy. */
static bool wants_more_threads(int64_t all_threads, int64_t terms_each)
{
    return (all_threads < BUSY_THREADS && terms_each >= 8) || (all_threads < 4 * BUSY_THREADS && terms_each >= 32);
}

static int32_t threads_for(const Slices *slices, int64_t values)
{
    int32_t threads = 1;

    while (threads < 8 && wants_more_threads(padded_rows(slices) * threads, values / padded_rows(slices) / threads))
        threads *= 2;
    return threads;
}

Slices slices_complete(Work *work, Holdings *holdings, const Csr *pattern, const SliceDraft *draft)
{
    Slices slices = draft->slices;
    int32_t *first_index = work_alloc(work, slices.count + 1, sizeof *first_index);

    slices.threads = threads_for(&slices, draft->values);
    slices.slices = work_alloc(work, slices.count, sizeof(Slice));
    RUN(work, slice_headers, slices.count, .slices = slices, .first_slot = draft->first_slot,
        .kind = draft->shape.compress ? SLICE_SHARED : SLICE_WIDE);
    if (draft->shape.compress)
        compress(work, &slices, pattern, draft);
    RUN(work, slice_index_sizes, slices.count, .slices = slices, .sizes = first_index);
    slices.indices =
        work_alloc(work, array_scan(work, first_index, slices.count, "indices"), slices.lanes * sizeof(int32_t));
    if (draft->shape.with_diagonal)
        slices.diagonal = work_alloc(work, slices.rows, sizeof(int32_t));
    RUN(work, slice_indices, padded_rows(&slices), .slices = slices, .pattern = *pattern, .first_index = first_index);

    const void *arrays[] = {slices.slices, slices.slots, slices.indices, slices.length, slices.row, slices.diagonal};

    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        work_keep(work, holdings, arrays[i]);
    return slices;
}
