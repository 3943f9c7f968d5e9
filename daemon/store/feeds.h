/* Feeds that put the elements of a series in the order that an import wants. Everything here is local. */
#ifndef DAEMON_STORE_FEEDS_H
#define DAEMON_STORE_FEEDS_H

#include "daemon/store/series.h"

/* Use `feed`, and close it, failure or not. */
typedef struct {
    Feed feed; /* first, so that a Feed finds the rest */
    SeriesReader reader;
    int64_t columns; /* of a vector */

    /* Of a part whose pieces are not in input order. It can only be read forwards. */
    SeriesReader order;
    int64_t *next; /* element of each piece */
    int64_t done, stretch, piece, left;
} SavedFeed;

/* A matrix's or a part's entries. With a `value_size`, their values must have that size; otherwise they need indices.
 */
Status feed_open_entries(SavedFeed *feed, const char *folder, const json_t *description, size_t value_size, bool checks,
                         Error *err);
/* A vector's values, column after column; or of version 1, its rows. *by_rows says which. */
Status feed_open_vector(SavedFeed *feed, const char *folder, const json_t *content, size_t value_size, bool checks,
                        bool *by_rows, Error *err);
void feed_close(SavedFeed *feed);

#endif
