/* A series is a saved sequence of elements. Each rank writes its range as one piece, a file of checksummed blocks, and
 * any range can be read back. Everything here is local, and may run on any thread. */
#ifndef DAEMON_STORE_SERIES_H
#define DAEMON_STORE_SERIES_H

#include <limits.h>

#include "daemon/store/json.h"
#include "dist/assembly/import.h"

#define PIECE_HEADING "sparsed-piece 1\n"

enum {
    SERIES_ID_SIZE = 17, /* 16 hexadecimal digits */
    PIECE_HEADING_BYTES = sizeof PIECE_HEADING - 1,
    CHECKSUM_BYTES = sizeof(uint64_t),
};

typedef struct {
    uint64_t id;
    int32_t index_size; /* of a row index and of a column index; 0 if there are none */
    size_t value_size, block_bytes;
} Series;

/* The id in a series' description, or zero if the JSON is none. */
uint64_t series_id(const json_t *description);
/* What a description says, unchecked. The first counts the elements, and the second the bytes of their files. */
double series_elements(const json_t *description);
double series_file_bytes(const json_t *description);

/* Calls `visit` for each description at any depth, inner ones first, while it gives true. Says whether it always did.
 */
typedef bool SeriesVisitor(json_t *description, void *context);
bool series_visit(json_t *json, SeriesVisitor *visit, void *context);

size_t series_element_bytes(const Series *series);
int64_t series_block_elements(const Series *series);
void piece_path(char path[PATH_MAX], const char *folder, uint64_t id, size_t piece);
/* Appends the checksum to a block of `count` elements, and gives its bytes. */
size_t block_seal(const Series *series, size_t piece, int64_t number, char *block, int64_t count);

/* Both leave a file that they cannot delete to the next start. The second keeps the series that are keys of `kept`. */
void series_remove(const char *folder, const json_t *description);
void series_sweep(const char *folder, const json_t *kept);

/* Reads the pieces as one sequence. It holds one block. */
typedef struct {
    Feed feed; /* first, so that a Feed finds its reader */
    Series series;
    const char *folder;
    size_t piece_count;
    int64_t *starts; /* of each piece, and the end */
    char *block;
    int64_t block_first, block_count;
} SeriesReader;

/* With `checks`, it looks at the size of every file, so that nothing is allocated for elements that are not there.
 * Close the reader, failure or not. */
Status series_open(SeriesReader *reader, const char *folder, const json_t *description, bool checks, Error *err);
void series_close(SeriesReader *reader);

/* False with errno set. */
bool file_write(int file, const void *data, size_t bytes);
Status folder_sync(const char *folder, Error *err);

#endif
