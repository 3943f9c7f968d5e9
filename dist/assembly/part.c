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

static Indices stream_indices(const Stream *stream)
{
    return (Indices){stream->data, stream->size};
}

void stream_adopt(Work *work, Stream *stream, void *data, int32_t capacity)
{
    if (!work_ok(work))
        return;
    if (data)
        device_share(work->device, data);
    device_free(work->device, stream->data);
    stream->data = data;
    stream->capacity = capacity;
}

/* While the rank's final count is unknown, it leaves room for a little over an even share, and then grows by half. */
static void stream_reserve(Work *work, Stream *stream, const Part *part)
{
    int64_t needed = part->placement.mine, unplaced = part->shape.entries - part->placement.placed;

    if (!work_ok(work) || needed <= stream->capacity)
        return;

    int64_t share = part->shape.entries / (part->layout->ranks_used > 1 ? part->layout->ranks_used : 1);
    int64_t capacity = needed > share ? needed + needed / 2 : share + share / 8;

    capacity = capacity < needed + unplaced ? capacity : needed + unplaced;
    capacity = capacity < INT32_MAX ? capacity : INT32_MAX;

    void *data = work_alloc(work, capacity, (size_t)stream->size);

    work_copy(work, data, stream->data, stream->capacity, (size_t)stream->size);
    stream_adopt(work, stream, data, (int32_t)capacity);
}

static bool check_chunk(Work *work, const Stream *stream, int64_t count, int64_t total, const char *what)
{
    if (count < 0 || count > total - stream->written)
        work_fail(work, STATUS_INVALID, "%" PRId64 " more %s came after %" PRId64 ", but the part has only %" PRId64,
                  count, what, stream->written, total);
    return work_ok(work);
}

bool stream_check_complete(Work *work, const Stream *stream, int64_t total, const char *what)
{
    if (stream->written != total)
        work_fail(work, STATUS_INVALID, "the part has %" PRId64 " %s, but %" PRId64 " came", total, what,
                  stream->written);
    return work_ok(work);
}

void stream_write(Work *work, Stream *stream, const Part *part, int64_t count, const void *data, const char *what)
{
    if (!check_chunk(work, stream, count, part->shape.entries, what))
        return;
    if (stream->written + count > part->placement.placed)
        work_fail(work, STATUS_INVALID, "%s came before the rows of their entries", what);
    stream_reserve(work, stream, part);
    placement_scatter(work, &part->placement, stream->written, count, data, stream->data, (size_t)stream->size);
    stream->written += count;
}

static void check_shape(Work *work, const PartShape *shape)
{
    if (shape->rows < 0 || shape->columns < 0 || shape->entries < 0)
        work_fail(work, STATUS_INVALID, "sizes cannot be negative: %" PRId64 " x %" PRId64 " with %" PRId64 " entries",
                  shape->rows, shape->columns, shape->entries);
    if (shape->entries > (int64_t)INT32_MAX * work->context->size)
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
    *part = (Part){.context = work->context, .references = 1, .shape = *shape, .layout = layout_share(layout)};
    part->offsets.size = part->rows.size = shape->row_size;
    part->columns.size = shape->column_size;
    return part;
}

/* Ordered input is mostly local when each block of it goes to the owner of its first row. Blocks depend on the part
 * alone, so the order of summation does not depend on how the input was cut into chunks. */
static int64_t block_length(const Part *part)
{
    int64_t length = part->shape.entries / ((int64_t)BLOCKS_PER_RANK * part->context->size);

    if (part->layout->ranks_used <= 1)
        return part->shape.entries + 1;
    return length < SHORTEST_BLOCK ? SHORTEST_BLOCK : length > LONGEST_BLOCK ? LONGEST_BLOCK : length;
}

/* Collective. Places the blocks that start before entry `end`. This rank sees `count` rows, from entry `first` on. */
static void place_blocks(Work *work, Part *part, int64_t end, const void *rows, int64_t first, int64_t count)
{
    Placement *placement = &part->placement;
    int64_t length = block_length(part), begin = placement->placed;
    int64_t blocks = end > begin ? (end - begin + length - 1) / length : 0;
    int64_t *sample = work_host(work, blocks, sizeof *sample); /* the owner plus 1, or 0 for no valid row */

    if (!work_agree(work) || blocks == 0)
        return;
    for (int64_t block = 0; block < blocks; block++) {
        int64_t entry = begin + block * length - first;
        int64_t row = entry >= 0 && entry < count ? host_index(rows, part->shape.row_size, entry) : -1;

        if (row >= part->shape.base && row - part->shape.base < part->shape.rows)
            sample[block] = layout_owner(part->layout, row - part->shape.base) + 1;
    }
    comm_sum(work->context, sample, (int)blocks);

    int rank = placement->count > 0   ? placement->stretches[placement->count - 1].rank
               : part->shape.rows > 0 ? layout_owner(part->layout, 0)
                                      : 0;

    for (int64_t block = 0; block < blocks; block++) {
        int64_t left = part->shape.entries - placement->placed;

        rank = sample[block] > 0 ? (int)sample[block] - 1 : rank;
        placement_append(work, placement, rank, left < length ? left : length);
    }
}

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
    for (int rank = 0; rank < work->context->size; rank++) {
        int64_t first = layout->starts[rank] > offsets->written ? layout->starts[rank] : offsets->written;
        int64_t end = layout->starts[rank + 1] < offsets->written + count ? layout->starts[rank + 1] + 1
                                                                          : offsets->written + count;

        if (first < end)
            comm_to_device(work->context, rank,
                           rank == work->context->rank ? element_at(offsets->data, first - layout->first, size) : NULL,
                           work->context->rank == 0 ? element_at(data, first - offsets->written, size) : NULL,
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

/* Turns complete CSR offsets into a row for each entry, on the rank that owns it. */
static void expand_offsets(Work *work, Part *part)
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

bool part_holds_first(Work *work, const Part *part, int32_t local, int64_t *entry)
{
    int64_t mine = local < 0 ? INT64_MAX : placement_global(&part->placement, work->context->rank, local);

    *entry = mine;
    if (!work_agree(work))
        return false;
    comm_minimum(work->context, entry, 1);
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

/* The stream's own array, if it is just right for the checked indices. */
static Indices room_for_checked(Work *work, const Part *part, const Stream *stream)
{
    int32_t size = index_size_for(part->shape.rows, part->shape.columns);

    if (stream->size == size && stream->capacity == part->placement.mine)
        return stream_indices(stream);
    return indices_temporary(work, part->placement.mine, size);
}

static void check_indices(Work *work, Part *part)
{
    Indices row = room_for_checked(work, part, &part->rows), column = room_for_checked(work, part, &part->columns);
    int32_t *cell = search_begin(work);
    int64_t entry;

    RUN(work, check_indices, part->placement.mine, .row_out = row, .column_out = column,
        .row = stream_indices(&part->rows), .column = stream_indices(&part->columns), .rows = part->shape.rows,
        .columns = part->shape.columns, .base = part->shape.base, .first_bad = cell);

    int32_t bad = search_result(work, cell);

    if (part_holds_first(work, part, bad, &entry))
        refuse_index(work, part, bad, entry);
    if (!work_agree(work))
        return;
    stream_adopt(work, &part->rows, row.data, part->placement.mine);
    stream_adopt(work, &part->columns, column.data, part->placement.mine);
    part->rows.size = part->columns.size = row.size;
    part->finished = true;
}

/* Collective. A COO part that lies nearly as a vector of its values would is moved to lie just so. Such vectors can
 * then be read in place. */
static void align_with_vectors(Work *work, Part *part)
{
    if (!work_ok(work) || part->shape.csr || part->context->size == 1)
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
    Work work = work_begin(part->context, err);

    if (part->finished)
        work_fail(&work, STATUS_INVALID, "the part already has all its indices");
    return work;
}

Status part_create(Context *context, const PartShape *shape, Part **out, Error *err)
{
    Work work = work_begin(context, err);
    Part *part = part_new(&work, shape);
    Status status = work_finish(&work);

    if (status != STATUS_OK) {
        part_release(part);
        return status;
    }
    *out = part;
    return STATUS_OK;
}

Status part_write_rows(Part *part, int64_t count, const void *data, Error *err)
{
    Work work = begin_writing(part, err);
    int64_t written = part->rows.written;

    if (part->shape.csr) {
        if (check_chunk(&work, &part->offsets, count, part->shape.rows + 1, "row offsets") && count > 0) {
            scatter_offsets(&work, part, count, data);
            if (part->offsets.written > part->shape.rows)
                expand_offsets(&work, part);
        }
    } else if (check_chunk(&work, &part->rows, count, part->shape.entries, "row indices")) {
        place_blocks(&work, part, written + count, data, written, part->context->rank == 0 ? count : 0);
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
    place_blocks(work, part, shape->entries, rows, layout->first, layout->count);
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
    device_free(part->context->device, part->offsets.data);
    device_free(part->context->device, part->rows.data);
    device_free(part->context->device, part->columns.data);
    placement_release(&part->placement);
    layout_release(part->layout);
    host_free(part);
}
