/* A piece holds what one rank held, which is in the wanted order only within that rank. */
#include "daemon/store/feeds.h"

#include "dist/assembly/export.h"
#include "dist/linear/indices.h"

/* Reads `count` elements of the series from `first` on, into the arrays from their element `at` on. */
static Status read_into(SavedFeed *feed, int64_t first, int64_t count, int64_t at, void *rows, void *columns,
                        void *values, Error *err)
{
    SeriesReader *reader = &feed->reader;
    size_t index_size = (size_t)reader->series.index_size;

    return reader->feed.read(&reader->feed, first, count, element_at(rows, at, index_size),
                             element_at(columns, at, index_size), element_at(values, at, reader->series.value_size),
                             err);
}

static Status read_as_saved(Feed *feed, int64_t first, int64_t count, void *rows, void *columns, void *values,
                            Error *err)
{
    return read_into((SavedFeed *)feed, first, count, 0, rows, columns, values, err);
}

static Status next_stretch(SavedFeed *feed, Error *err)
{
    PartStretch stretch;

    if (feed->order.feed.read(&feed->order.feed, feed->stretch++, 1, NULL, NULL, &stretch, err) != STATUS_OK)
        return err->status;
    if (stretch.rank < 0 || (size_t)stretch.rank >= feed->reader.piece_count || stretch.count < 1)
        return manifest_lacks(err, "order");
    feed->piece = stretch.rank;
    feed->left = stretch.count;
    return STATUS_OK;
}

static Status read_in_order(Feed *base, int64_t first, int64_t count, void *rows, void *columns, void *values,
                            Error *err)
{
    SavedFeed *feed = (SavedFeed *)base;

    if (first != feed->done)
        return manifest_lacks(err, "order");
    for (int64_t done = 0, run; done < count; done += run) {
        if (!feed->left && next_stretch(feed, err) != STATUS_OK)
            return err->status;
        run = feed->left < count - done ? feed->left : count - done;
        if (read_into(feed, feed->reader.starts[feed->piece] + feed->next[feed->piece], run, done, rows, columns,
                      values, err)
            != STATUS_OK)
            return err->status;
        feed->next[feed->piece] += run;
        feed->left -= run;
    }
    feed->done += count;
    return STATUS_OK;
}

static Status read_by_columns(Feed *base, int64_t first, int64_t count, void *rows, void *columns, void *values,
                              Error *err)
{
    SavedFeed *feed = (SavedFeed *)base;
    const int64_t *starts = feed->reader.starts;
    int64_t length = base->count / feed->columns;

    if (first < 0 || count > base->count - first)
        return manifest_lacks(err, "series");
    for (int64_t done = 0, run; done < count; done += run) {
        int64_t column = (first + done) / length, row = (first + done) % length;
        size_t piece = 0;

        while (row >= starts[piece + 1] / feed->columns)
            piece++;

        int64_t held = (starts[piece + 1] - starts[piece]) / feed->columns,
                skipped = row - starts[piece] / feed->columns;
        run = held - skipped < count - done ? held - skipped : count - done;
        if (read_into(feed, starts[piece] + column * held + skipped, run, done, rows, columns, values, err)
            != STATUS_OK)
            return err->status;
    }
    return STATUS_OK;
}

static Status open_series(SavedFeed *feed, const char *folder, const json_t *description, size_t value_size,
                          bool checks, Error *err)
{
    *feed = (SavedFeed){0};
    if (series_open(&feed->reader, folder, description, checks, err) != STATUS_OK)
        return err->status;
    feed->feed = feed->reader.feed;
    feed->feed.read = read_as_saved;
    return (value_size ? feed->reader.series.value_size == value_size : feed->feed.index_size > 0)
               ? STATUS_OK
               : manifest_lacks(err, "series");
}

Status feed_open_entries(SavedFeed *feed, const char *folder, const json_t *description, size_t value_size, bool checks,
                         Error *err)
{
    const json_t *order = json_object_get(description, "order");
    Status status = open_series(feed, folder, description, value_size, checks, err);

    if (status != STATUS_OK || !order)
        return status;
    if (series_open(&feed->order, folder, order, checks, err) != STATUS_OK)
        return err->status;
    if (feed->order.series.value_size != sizeof(PartStretch))
        return manifest_lacks(err, "order");
    feed->feed.read = read_in_order;
    feed->next = host_calloc(feed->reader.piece_count, sizeof *feed->next);
    return feed->next ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no host memory to read it");
}

Status feed_open_vector(SavedFeed *feed, const char *folder, const json_t *content, size_t value_size, bool checks,
                        bool *by_rows, Error *err)
{
    int64_t columns = number_at(content, "cols");

    *feed = (SavedFeed){0};
    if (columns < 1 || columns > MAX_COLUMNS)
        return manifest_lacks(err, "shape");
    if ((*by_rows = !json_object_get(content, "values")))
        return open_series(feed, folder, json_object_get(content, "data"), value_size * (size_t)columns, checks, err);
    if (open_series(feed, folder, json_object_get(content, "values"), value_size, checks, err) != STATUS_OK)
        return err->status;
    for (size_t piece = 0; piece <= feed->reader.piece_count; piece++)
        if (feed->reader.starts[piece] % columns)
            return manifest_lacks(err, "series");
    feed->columns = columns;
    feed->feed.read = read_by_columns;
    return STATUS_OK;
}

void feed_close(SavedFeed *feed)
{
    series_close(&feed->reader);
    series_close(&feed->order);
    host_free(feed->next);
}
