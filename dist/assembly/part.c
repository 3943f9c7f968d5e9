/* Takes in a part's indices, places them on the ranks, and checks them. */
#include "dist/assembly/part_contents.h"

#include <inttypes.h>

#include "kernels/arrays.h"
#include "kernels/search.h"

enum {
    SHORTEST_BLOCK = 64,
    LONGEST_BLOCK = 1 << 14,
    BLOCKS_PER_RANK = 32,
    ALIGNED_FRACTION = 32
};

static void check_shape(Work *work, const PartShape *shape)
{
    if (shape->rows < 0 || shape->columns < 0 || shape->entries < 0)
        work_fail(work, STATUS_INVALID, "sizes cannot be negative: %" PRId64 " x %" PRId64 " with %" PRId64 " entries",
                  shape->rows, shape->columns, shape->entries);
    if (shape->entries > (int64_t)INT32_MAX * work->group->size)
        work_fail(work, STATUS_LIMIT, "%" PRId64 " entries are too many: each rank takes %d; use more ranks",
                  shape->entries, INT32_MAX);
    if (shape->base != 0 && shape->base != 1)
        work_fail(work, STATUS_INVALID, "indices start at 0 or 1, not at %d", shape->base);
    if ((shape->row_size != 4 && shape->row_size != 8)
        || (shape->column_size != 0 && shape->column_size != 4 && shape->column_size != 8))
        work_fail(work, STATUS_INVALID, "indices must be 32-bit or 64-bit integers");
}

static Part *part_new(Work *work, const PartShape *shape)
{
    check_shape(work, shape);

    Layout *layout = work_ok(work) ? layout_default(work, shape->rows) : NULL;
    Part *part = work_ok(work) ? host_alloc(1, sizeof *part) : NULL;

    if (!part) {
        work_fail(work, STATUS_NO_MEMORY, "no host memory for a part");
        return NULL;
    }
    *part = (Part){.group = work->group, .references = 1, .shape = *shape, .layout = layout_share(layout)};
    part->offsets.size = part->rows.size = shape->row_size;
    part->columns.size = shape->column_size;
    return part;
}

/* Ordered input is mostly local when each block of it goes to the owner of its first row. Blocks depend on the part
 * alone, so the order of summation does not depend on how the input was cut into chunks. */
int64_t part_block_length(const Part *part)
{
    int64_t length = part->shape.entries / ((int64_t)BLOCKS_PER_RANK * part->group->size);

    if (part->layout->ranks_used <= 1)
        return part->shape.entries + 1;
    return length < SHORTEST_BLOCK ? SHORTEST_BLOCK : length > LONGEST_BLOCK ? LONGEST_BLOCK : length;
}

/* Collective. Places the blocks that start before entry `end`. This rank sees `count` rows: those of every
 * `step`th entry from `first` on. */
static void place_blocks(Work *work, Part *part, int64_t end, const void *rows, int64_t first, int64_t count,
                         int64_t step)
{
    Placement *placement = &part->placement;
    int64_t length = part_block_length(part), begin = placement->placed;
    int64_t blocks = end > begin ? (end - begin + length - 1) / length : 0;
    int64_t *sample = work_host(work, blocks, sizeof *sample); /* the owner plus 1, or 0 for no valid row */

    if (!work_agree(work) || blocks == 0)
        return;
    for (int64_t block = 0; block < blocks; block++) {
        int64_t entry = (begin + block * length - first) / step;
        int64_t row = entry >= 0 && entry < count ? host_index(rows, part->shape.row_size, entry) : -1;

        if (row >= part->shape.base && row - part->shape.base < part->shape.rows)
            sample[block] = layout_owner(part->layout, row - part->shape.base) + 1;
    }
    comm_sum(work->group, sample, (int)blocks);

    int rank = placement->count > 0   ? placement->stretches[placement->count - 1].rank
               : part->shape.rows > 0 ? layout_owner(part->layout, 0)
                                      : 0;

    for (int64_t block = 0; block < blocks; block++) {
        int64_t left = part->shape.entries - placement->placed;

        rank = sample[block] > 0 ? (int)sample[block] - 1 : rank;
        placement_append(work, placement, rank, left < length ? left : length);
    }
}

bool part_holds_first(Work *work, const Part *part, int32_t local, int64_t *entry)
{
    int64_t mine = local < 0 ? INT64_MAX : placement_global(&part->placement, work->group->rank, local);

    *entry = mine;
    if (!work_agree(work))
        return false;
    comm_minimum(work->group, entry, 1);
    return local >= 0 && *entry == mine;
}

static void refuse_index(Work *work, const Part *part, int32_t local, int64_t entry)
{
    const PartShape *shape = &part->shape;
    int64_t row = indices_read(work, stream_indices(&part->rows), local);
    int64_t column = shape->column_size ? indices_read(work, stream_indices(&part->columns), local) : shape->base;
    const char *hint = "";

    if (shape->base == 1 && (row == 0 || column == 0))
        hint = "; the indices seem to start at 0";
    else if (shape->base == 0 && row <= shape->rows && column <= shape->columns)
        hint = "; if the indices start at 1, say so with the index base";
    work_fail(work, STATUS_INVALID,
              "entry %" PRId64 " has row %" PRId64 ", column %" PRId64 ", which is out of range for %" PRId64
              " x %" PRId64 " with indices from %d%s",
              entry, row, column, shape->rows, shape->columns, shape->base, hint);
}

/* An array for the checked indices. The stream's own is reused if it has the right width and no spare room. */
static Indices room_for_checked(Work *work, const Part *part, const Stream *stream)
{
    int32_t size = index_size_for(part->shape.rows, part->shape.columns);

    if (stream->size == size && stream->capacity == part->placement.mine)
        return stream_indices(stream);
    return indices_temporary(work, part->placement.mine, size);
}

/* Most indices need no change, and reading them is several times quicker than writing them anew. */
static bool are_ready(Work *work, const Part *part, Indices row, Indices column)
{
    if (part->shape.base || row.size != 4 || !part->shape.column_size || row.data != part->rows.data
        || column.data != part->columns.data)
        return false;
    if (part->rows.is_screened && part->columns.is_screened)
        return true;

    int32_t *cell = search_begin(work);

    RUN(work, find_stray_index, part->placement.mine, .row = row.data, .column = column.data,
        .rows = (uint32_t)part->shape.rows, .columns = (uint32_t)part->shape.columns, .first = cell);
    return search_result(work, cell) < 0;
}

/* The first entry that is out of range, or -1. */
static int32_t write_checked(Work *work, const Part *part, Indices row, Indices column)
{
    int32_t *cell = search_begin(work);

    RUN(work, check_indices, part->placement.mine, .row_out = row, .column_out = column,
        .row = stream_indices(&part->rows), .column = stream_indices(&part->columns), .rows = part->shape.rows,
        .columns = part->shape.columns, .base = part->shape.base, .first_bad = cell);
    return search_result(work, cell);
}

static void check_indices(Work *work, Part *part)
{
    Indices row = room_for_checked(work, part, &part->rows), column = room_for_checked(work, part, &part->columns);
    int32_t bad = are_ready(work, part, row, column) ? -1 : write_checked(work, part, row, column);
    int64_t entry;

    if (part_holds_first(work, part, bad, &entry))
        refuse_index(work, part, bad, entry);
    if (!work_agree(work))
        return;
    stream_adopt(work, &part->rows, row.data, part->placement.mine);
    stream_adopt(work, &part->columns, column.data, part->placement.mine);
    part->rows.size = part->columns.size = row.size;
    part->finished = true;
}

/* Collective. If a COO part is spread over the ranks almost as a vector of the same length would be, this moves the
 * few entries that differ. Values in a resident vector can then be read without a copy. */
static void align_with_vectors(Work *work, Part *part)
{
    if (!work_ok(work) || part->shape.csr || part->group->size == 1)
        return;

    Layout *layout = layout_default(work, part->shape.entries);
    int64_t misplaced = layout ? placement_misplaced(&part->placement, layout) : 0;
    Stream *streams[] = {&part->rows, &part->columns};

    if (misplaced == 0 || misplaced > part->shape.entries / ALIGNED_FRACTION)
        return;
    for (int i = 0; i < (part->shape.column_size ? 2 : 1); i++)
        stream_adopt(work, streams[i],
                     placement_to_layout(work, &part->placement, layout, streams[i]->data, (size_t)streams[i]->size),
                     layout->count);
    placement_release(&part->placement);
    part->placement = (Placement){0};
    placement_in_rank_order(work, &part->placement, layout->count);
}

static Work begin_writing(Part *part, Error *err)
{
    Work work = work_begin(part->group, err);

    if (part->finished)
        work_fail(&work, STATUS_INVALID, "the part already has all its indices");
    return work;
}

Status part_create(Group *group, const PartShape *shape, Part **out, Error *err)
{
    Work work = work_begin(group, err);
    Part *part = part_new(&work, shape);
    Status status = work_finish(&work);

    if (status != STATUS_OK) {
        part_release(part);
        return status;
    }
    *out = part;
    return STATUS_OK;
}

Status part_place(Part *part, int64_t count, const void *samples, Error *err)
{
    Work work = begin_writing(part, err);
    int64_t length = part_block_length(part), blocks = (part->shape.entries + length - 1) / length;

    if (count != blocks)
        work_fail(&work, STATUS_INVALID, "%" PRId64 " samples of the rows came, but the part has %" PRId64 " blocks",
                  count, blocks);
    place_blocks(&work, part, part->shape.entries, samples, 0, part->group->rank == 0 ? count : 0, length);
    return work_finish(&work);
}

Status part_write_rows(Part *part, int64_t count, const void *data, Error *err)
{
    Work work = begin_writing(part, err);
    int64_t written = part->rows.written;

    if (part->shape.csr) {
        part_write_offsets(&work, part, count, data);
    } else if (stream_check_room(&work, &part->rows, count, part->shape.entries, "row indices")) {
        bool looks = part->group->rank == 0 && part->group->size > 1; /* a lone rank's rows may be on its device */

        place_blocks(&work, part, written + count, data, written, looks ? count : 0, 1);
        stream_write(&work, &part->rows, part, count, data, "row indices");
    }
    return work_finish(&work);
}

Status part_write_columns(Part *part, int64_t count, const void *data, Error *err)
{
    Work work = begin_writing(part, err);

    if (part->shape.column_size == 0 && count != 0)
        work_fail(&work, STATUS_INVALID, "column indices came for a part that was begun without any");
    stream_write(&work, &part->columns, part, count, data, "column indices");
    return work_finish(&work);
}

Status part_finish(Part *part, Error *err)
{
    Work work = begin_writing(part, err);

    if (part->shape.csr)
        stream_check_complete(&work, &part->offsets, part->shape.rows + 1, "row offsets");
    if (part->shape.column_size)
        stream_check_complete(&work, &part->columns, part->shape.entries, "column indices");
    if (stream_check_complete(&work, &part->rows, part->shape.entries, "row indices")) {
        align_with_vectors(&work, part);
        check_indices(&work, part);
    }
    return work_finish(&work);
}

Part *part_from_entries(Work *work, int64_t rows, int64_t columns, const Entries *entries)
{
    PartShape shape = {.rows = rows, .columns = columns, .row_size = entries->row.size};

    shape.column_size = shape.row_size;
    shape.entries = work_sum(work, entries->count);

    Part *part = part_new(work, &shape);

    if (!part)
        return NULL;
    placement_in_rank_order(work, &part->placement, entries->count);
    stream_adopt(work, &part->rows, entries->row.data, entries->count);
    stream_adopt(work, &part->columns, entries->column.data, entries->count);
    check_indices(work, part);
    return part;
}

static void stream_from_block(Work *work, Stream *stream, const Part *part, const Layout *layout, const void *host)
{
    void *block = work_upload(work, host, layout->count, (size_t)stream->size);
    void *placed = placement_from_layout(work, &part->placement, layout, block, (size_t)stream->size);

    stream_adopt(work, stream, placed, part->placement.mine);
    work_free(work, block);
}

Part *part_from_blocks(Work *work, const PartShape *shape, const Layout *layout, const void *rows, const void *columns)
{
    Part *part = part_new(work, shape);

    if (!part)
        return NULL;
    place_blocks(work, part, shape->entries, rows, layout->first, layout->count, 1);
    stream_from_block(work, &part->rows, part, layout, rows);
    stream_from_block(work, &part->columns, part, layout, columns);
    align_with_vectors(work, part);
    check_indices(work, part);
    return part;
}

const PartShape *part_shape(const Part *part)
{
    return &part->shape;
}

Entries part_entries(const Part *part)
{
    return (Entries){part->placement.mine, stream_indices(&part->rows), stream_indices(&part->columns), NULL};
}

size_t part_size(const Part *part)
{
    return 2 * (size_t)part->placement.mine * (size_t)part->rows.size;
}

Part *part_share(Part *part)
{
    part->references++;
    return part;
}

void part_release(Part *part)
{
    if (!part || --part->references > 0)
        return;
    device_free(part->group->device, part->offsets.data);
    device_free(part->group->device, part->rows.data);
    device_free(part->group->device, part->columns.data);
    placement_release(&part->placement);
    layout_release(part->layout);
    host_free(part);
}
