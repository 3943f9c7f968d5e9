/* Where the host can touch device memory, a spread lies there, and parts and vectors take it over without a copy. */
#include "dist/assembly/spread.h"

#include <string.h>

#include "dist/assembly/part_contents.h"

void spread_release(Spread *spread)
{
    for (int i = 0; i < spread->count; i++)
        device_free(spread->group->device, spread->arrays[i]);
    placement_release(&spread->placement);
    *spread = (Spread){0};
}

static Work spread_begin(Spread *spread, Group *group, Error *err)
{
    *spread = (Spread){.group = group};
    return work_begin(group, err);
}

static Status spread_finish(Work *work, Spread *spread)
{
    Status status = work_finish(work);

    if (status != STATUS_OK)
        spread_release(spread);
    return status;
}

static void place_alike(Work *work, Spread *spread, const Placement *model)
{
    for (const Stretch *stretch = model->stretches; stretch && stretch < model->stretches + model->count; stretch++)
        placement_append(work, &spread->placement, stretch->rank, stretch->count);
}

static void add_array(Work *work, Spread *spread, int64_t capacity, size_t size)
{
    MemoryKind kind = device_is_host(work->device) ? MEMORY_DEVICE : MEMORY_HOST;

    if (work_ok(work))
        work->status =
            device_alloc(work->device, kind, (size_t)capacity * size, &spread->arrays[spread->count], work->err);
    spread->sizes[spread->count++] = size;
}

static Screen screen_of_values(ScalarType type)
{
    return (Screen){.kind = scalar_is_single(type) ? SCREEN_FINITE_SINGLES : SCREEN_FINITE_DOUBLES};
}

static Screen screen_of_indices(const Stream *stream, const PartShape *shape, int64_t limit)
{
    return stream->size == 4 && !shape->base && limit <= INT32_MAX ? (Screen){SCREEN_INDICES, (uint32_t)limit}
                                                                   : (Screen){0};
}

/* NaN and Inf have every bit of the exponent set. The upper word of a double has all of those. */
void spread_screen(Spread *spread, int array, size_t first, size_t end)
{
    typedef int32_t Words __attribute__((vector_size(16), aligned(4)));
    Screen *screen = &spread->screens[array];
    int32_t mask = screen->kind == SCREEN_INDICES          ? -1
                   : screen->kind == SCREEN_FINITE_SINGLES ? 0x7F800000
                                                           : 0x7FF00000;
    int32_t most = (screen->kind == SCREEN_INDICES ? (int32_t)screen->limit : mask) - 1;
    int32_t lower = screen->kind == SCREEN_FINITE_DOUBLES ? 0 : mask;
    const int32_t *words = spread->arrays[array];
    Words masks = {lower, mask, lower, mask}, signs = {0};
    size_t i = first / sizeof(Words) * 4, count = end / sizeof *words;

    if (screen->kind == SCREEN_NONE)
        return;
    for (; i + 4 <= count; i += 4) {
        Words kept = *(const Words *)&words[i] & masks;

        signs |= kept | (kept > most);
    }
    for (; i < count; i++)
        signs[0] |= (words[i] & masks[i % 4]) | -((words[i] & masks[i % 4]) > most);
    if ((signs[0] | signs[1] | signs[2] | signs[3]) < 0)
        screen->kind = SCREEN_NONE;
}

/* The last rank has the offset that ends the matrix as well. */
Status spread_for_offsets(Spread *spread, const Part *part, Error *err)
{
    Work work = spread_begin(spread, part->group, err);
    const int64_t *starts = part->layout->starts;

    for (int rank = 0; rank < part->group->size; rank++)
        placement_append(&work, &spread->placement, rank, starts[rank + 1] - starts[rank]);
    placement_append(&work, &spread->placement, part->shape.rows ? layout_owner(part->layout, part->shape.rows - 1) : 0,
                     1);
    add_array(&work, spread, (int64_t)part->layout->count + 1, (size_t)part->offsets.size);
    return spread_finish(&work, spread);
}

Status spread_for_indices(Spread *spread, const Part *part, Error *err)
{
    Work work = spread_begin(spread, part->group, err);

    place_alike(&work, spread, &part->placement);
    spread->screens[0] = screen_of_indices(&part->rows, &part->shape, part->shape.rows);
    spread->screens[!part->shape.csr] = screen_of_indices(&part->columns, &part->shape, part->shape.columns);
    if (!part->shape.csr)
        add_array(&work, spread, part->placement.mine, (size_t)part->rows.size);
    if (part->shape.column_size)
        add_array(&work, spread, part->placement.mine, (size_t)part->columns.size);
    return spread_finish(&work, spread);
}

Status spread_for_values(Spread *spread, const PartValues *values, Error *err)
{
    Work work = spread_begin(spread, values->part->group, err);

    place_alike(&work, spread, &values->part->placement);
    add_array(&work, spread, spread->placement.mine, (size_t)values->stream.size);
    spread->screens[0] = screen_of_values(values->type);
    return spread_finish(&work, spread);
}

static void *on_device(Work *work, const Spread *spread, int array, int64_t count)
{
    return device_is_host(work->device) ? spread->arrays[array]
                                        : work_upload(work, spread->arrays[array], count, spread->sizes[array]);
}

/* A rank also needs the offset after those of its rows, which is the first that another rank has. */
Status spread_into_offsets(const Spread *spread, Part *part, Error *err)
{
    Work work = work_begin(part->group, err);
    const Layout *layout = part->layout;
    size_t size = spread->sizes[0];
    int64_t *heads = work_host(&work, 2 * (int64_t)work.group->size, sizeof *heads), own[2] = {0};
    char *offsets = spread->arrays[0];

    if (!work_agree(&work))
        return work_end(&work);
    if (spread->placement.mine) {
        memcpy(&own[0], offsets, size);
        memcpy(&own[1], element_at(offsets, spread->placement.mine - 1, size), size);
    }
    comm_allgather(work.group, own, heads, sizeof own);

    int64_t end = layout->first + layout->count, last = spread->placement.stretches[spread->placement.count - 1].rank;
    memcpy(element_at(offsets, layout->count, size),
           end < layout->size ? &heads[2 * (int64_t)layout_owner(layout, end)] : &heads[2 * last + 1], size);
    stream_adopt(&work, &part->offsets, on_device(&work, spread, 0, (int64_t)layout->count + 1), layout->count);
    part->offsets.written = layout->size + 1;
    part_expand_offsets(&work, part);
    return work_finish(&work);
}

static void take_stream(Work *work, const Spread *spread, int array, Stream *stream)
{
    stream_adopt(work, stream, on_device(work, spread, array, spread->placement.mine), spread->placement.mine);
    stream->written = spread->placement.placed;
    stream->is_screened = spread->screens[array].kind != SCREEN_NONE;
}

Status spread_into_indices(const Spread *spread, Part *part, Error *err)
{
    Work work = work_begin(part->group, err);

    if (!part->shape.csr)
        take_stream(&work, spread, 0, &part->rows);
    if (part->shape.column_size)
        take_stream(&work, spread, spread->count - 1, &part->columns);
    return work_finish(&work);
}

Status spread_into_values(const Spread *spread, PartValues *values, Error *err)
{
    Work work = work_begin(spread->group, err);

    take_stream(&work, spread, 0, &values->stream);
    return work_finish(&work);
}

/* ---- Vectors ---- */

static bool is_whole_column(const Vector *vector, int64_t count)
{
    return vector->columns == 1 && count == vector->layout->size;
}

Status spread_for_vector(Spread *spread, const Vector *vector, int64_t first, int64_t count, Error *err)
{
    const Layout *layout = vector->layout;
    Work work = spread_begin(spread, layout->group, err);

    for (int64_t done = 0, length; done < count; done += length) {
        int64_t row = (first + done) % layout->size;
        int rank = layout_owner(layout, row);

        length = layout->starts[rank + 1] - row < count - done ? layout->starts[rank + 1] - row : count - done;
        placement_append(&work, &spread->placement, rank, length);
    }
    add_array(&work, spread, is_whole_column(vector, count) ? vector->dense.stride : spread->placement.mine,
              scalar_size(vector->type));
    spread->screens[0] = screen_of_values(vector->type);
    return spread_finish(&work, spread);
}

enum {
    LONGEST_SEGMENT = 1 << 19 /* other work may have a turn between two */
};

/* Consecutive elements of one column, which this rank has in the spread and in the vector. */
typedef struct {
    int64_t place, count; /* in the whole vector */
    void *host, *device;
} Segment;

/* Moves on from the present segment, or from one of zeros to the first. False after the last. */
static bool next_segment(const Spread *spread, const Vector *vector, int64_t first, Segment *segment)
{
    const Layout *layout = vector->layout;
    size_t size = spread->sizes[0];
    int64_t place = segment->host ? segment->place + segment->count : first, end = first + spread->placement.placed;

    if (!spread->placement.mine)
        return false;

    int64_t column = place / layout->size, row = place % layout->size - layout->first;
    column += row >= layout->count;
    row = row < 0 || row >= layout->count ? 0 : row;
    segment->host = segment->host ? element_at(segment->host, segment->count, size) : spread->arrays[0];
    segment->place = column * layout->size + layout->first + row;
    segment->count = layout->count - row < end - segment->place ? layout->count - row : end - segment->place;
    if (segment->count <= 0)
        return false;
    segment->count = segment->count < LONGEST_SEGMENT ? segment->count : LONGEST_SEGMENT;
    device_give_way(spread->group->device);
    segment->device = element_at(dense_from_column(vector->dense, vector->type, (int32_t)column).data, row, size);
    return true;
}

Status spread_into_vector(const Spread *spread, Vector *vector, int64_t first, Error *err)
{
    Work work = work_begin(spread->group, err);

    for (Segment at = {0};
         spread->screens[0].kind == SCREEN_NONE && work_ok(&work) && next_segment(spread, vector, first, &at);)
        vector_check_values(&work, vector, at.place, at.count, at.host, vector->type);
    if (!work_agree(&work))
        return work_end(&work);
    if (device_is_host(work.device) && is_whole_column(vector, spread->placement.placed)) {
        device_free(work.device, vector->dense.data);
        device_share(work.device, vector->dense.data = spread->arrays[0]);
        return work_end(&work);
    }
    for (Segment at = {0}; next_segment(spread, vector, first, &at);)
        device_upload(work.device, at.device, at.host, (size_t)at.count * spread->sizes[0]);
    return work_end(&work);
}

Status spread_of_vector(Spread *spread, const Vector *vector, int64_t first, int64_t count, Error *err)
{
    Status status = spread_for_vector(spread, vector, first, count, err);

    for (Segment at = {0}; status == STATUS_OK && next_segment(spread, vector, first, &at);)
        device_download(spread->group->device, at.host, at.device, (size_t)at.count * spread->sizes[0]);
    return status;
}

Status spread_of_arrays(Spread *spread, Group *group, const Placement *placement, void *const *arrays,
                        const size_t *sizes, int count, Error *err)
{
    Work work = spread_begin(spread, group, err);

    place_alike(&work, spread, placement);
    for (int i = 0; i < count; i++) {
        if (device_is_host(work.device)) {
            device_share(work.device, spread->arrays[i] = arrays[i]);
            spread->sizes[spread->count++] = sizes[i];
            continue;
        }
        add_array(&work, spread, placement->mine, sizes[i]);
        if (work_ok(&work) && placement->mine)
            device_download(work.device, spread->arrays[i], arrays[i], (size_t)placement->mine * sizes[i]);
    }
    return spread_finish(&work, spread);
}
