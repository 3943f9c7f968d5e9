/* Takes in the row offsets of a part that comes as CSR. */
#include <inttypes.h>

#include "dist/assembly/part_contents.h"
#include "kernels/arrays.h"
#include "kernels/search.h"

/* Each rank gets the offsets of its rows, and the one after them. */
static void scatter_offsets(Work *work, Part *part, int64_t count, const void *data)
{
    Stream *offsets = &part->offsets;
    const Layout *layout = part->layout;
    size_t size = (size_t)offsets->size;

    if (!offsets->data)
        stream_adopt(work, offsets, work_alloc(work, (int64_t)layout->count + 1, size), layout->count);
    if (!work_agree(work))
        return;
    for (int rank = 0; rank < work->group->size; rank++) {
        int64_t first = layout->starts[rank] > offsets->written ? layout->starts[rank] : offsets->written;
        int64_t end = layout->starts[rank + 1] < offsets->written + count ? layout->starts[rank + 1] + 1
                                                                          : offsets->written + count;

        if (first < end)
            comm_to_device(work->group, rank,
                           rank == work->group->rank ? element_at(offsets->data, first - layout->first, size) : NULL,
                           work->group->rank == 0 ? element_at(data, first - offsets->written, size) : NULL,
                           (size_t)(end - first) * size);
    }
    offsets->written += count;
}

/* Collective. The offsets of this rank's rows from 0, and in *count their entries. */
static int32_t *checked_offsets(Work *work, const Part *part, int64_t *count)
{
    const PartShape *shape = &part->shape;
    Indices offsets = stream_indices(&part->offsets);
    int32_t rows = part->layout->count;
    int32_t *start = work_alloc(work, (int64_t)rows + 1, sizeof *start), *cell = search_begin(work);

    RUN(work, check_offsets, (int64_t)rows + 1, .start = start, .first_bad = cell, .offsets = offsets, .rows = rows);

    int32_t bad = search_result(work, cell);
    int64_t first = indices_read(work, offsets, 0), last = indices_read(work, offsets, rows);

    if (part->layout->first == 0 && first != shape->base)
        work_fail(work, STATUS_INVALID, "the first row offset is %" PRId64 ", but the index base is %d", first,
                  shape->base);
    if (bad >= 0)
        work_fail(work, STATUS_INVALID, "the row offsets descend at row %" PRId64 ", from %" PRId64 " to %" PRId64,
                  part->layout->first + bad + shape->base, indices_read(work, offsets, bad),
                  indices_read(work, offsets, bad + 1));
    if (part->layout->first + rows == shape->rows && last != shape->entries + shape->base)
        work_fail(work, STATUS_INVALID, "the last row offset is %" PRId64 ", but %" PRId64 " entries need %" PRId64,
                  last, shape->entries, shape->entries + shape->base);
    *count = work_agree(work) ? last - first : 0;
    return start;
}

void part_expand_offsets(Work *work, Part *part)
{
    int64_t count;
    int32_t *start = checked_offsets(work, part, &count);

    placement_in_rank_order(work, &part->placement, count);

    Indices local = {array_groups(work, start, part->layout->count, count), 4};
    Indices row = indices_temporary(work, count, index_size_for(part->shape.rows, part->shape.columns));

    RUN(work, rebase_indices, count, .to = row, .from = local, .shift = part->layout->first + part->shape.base);
    stream_adopt(work, &part->rows, row.data, part->placement.mine);
    stream_adopt(work, &part->offsets, NULL, 0);
    part->rows.size = row.size;
    part->rows.written = part->shape.entries;
}

void part_write_offsets(Work *work, Part *part, int64_t count, const void *data)
{
    if (!stream_check_room(work, &part->offsets, count, part->shape.rows + 1, "row offsets") || count == 0)
        return;
    scatter_offsets(work, part, count, data);
    if (part->offsets.written > part->shape.rows)
        part_expand_offsets(work, part);
}
