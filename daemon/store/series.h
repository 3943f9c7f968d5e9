/* A series is a saved sequence of elements. Each rank writes its range as one piece, a file of checksummed blocks, and
 * any range can be read back. Everything here is local, and may run on any thread. */
#ifndef DAEMON_STORE_SERIES_H
#define DAEMON_STORE_SERIES_H

#include "dist/assembly/share.h"

enum {
    SERIES_ID_SIZE = 17 /* 16 hexadecimal digits */
};

typedef struct {
    uint64_t id;
    int32_t index_size; /* of a row index and of a column index; 0 if there are none */
    size_t value_size;
    size_t piece_count;
    const int64_t *pieces; /* how many elements each has; for reading */
} Series;

/* `folder` holds the pieces. An empty piece has no file. */
Status piece_write(const char *folder, const Series *series, size_t number, const Share *share, Error *err);
void piece_remove(const char *folder, const Series *series, size_t number);

/* Fills the share's arrays with its `count` elements from `first` on. Without arrays it only checks the sizes of the
 * files, so that nothing is allocated for elements that are not there. */
Status series_read(const char *folder, const Series *series, const Share *share, Error *err);

Status folder_sync(const char *folder, Error *err);

#endif
