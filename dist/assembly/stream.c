/* Appends chunks to one of a part's arrays, on the ranks where its entries are placed. */
#include <inttypes.h>

#include "dist/assembly/part_contents.h"

void stream_adopt(Work *work, Stream *stream, void *data, int32_t capacity)
{
    if (!work_ok(work))
        return;
    if (data)
        device_share(work->device, data);
    device_free(work->device, stream->data);
    stream->data = data;
    stream->capacity = capacity;
    stream->is_screened = false;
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

bool stream_check_room(Work *work, const Stream *stream, int64_t count, int64_t total, const char *what)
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
    if (!stream_check_room(work, stream, count, part->shape.entries, what))
        return;
    if (stream->written + count > part->placement.placed)
        work_fail(work, STATUS_INVALID, "%s came before the rows of their entries", what);
    stream_reserve(work, stream, part);
    placement_scatter(work, &part->placement, stream->written, count, data, stream->data, (size_t)stream->size);
    stream->written += count;
}
