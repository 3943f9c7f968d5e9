/* A journal holds the changes since the manifest, so that a save costs one append and one sync. It also carries small
 * pieces, whose own files then need no sync. Everything here is local, and may run on any thread. */
#ifndef DAEMON_STORE_JOURNAL_H
#define DAEMON_STORE_JOURNAL_H

#include <sys/uio.h>

#include "daemon/store/manifest.h"
#include "daemon/store/series.h"

typedef struct {
    const char *folder;
    char manifest[PATH_MAX], data[PATH_MAX];
} StorePaths;

/* Comes before `size` bytes: those of a piece's file, or for series 0 a JSON list of changed entries. */
typedef struct {
    uint64_t series, piece, size;
} JournalItem;

/* With its bytes, and the zeros that bring those to a multiple of 8. */
static inline size_t journal_item_bytes(size_t size)
{
    return sizeof(JournalItem) + (size + 7) / 8 * 8;
}

/* The journal that is being appended to. */
typedef struct {
    int64_t number;
    int file; /* -1 until its first record */
    off_t size;
} Journal;

/* Appends one record, whose body is the items in `bodies`, and syncs it. It first writes the files of its pieces.
 * After a failure, *may_stand says whether the next start may yet find the record. */
Status journal_append(Journal *journal, const StorePaths *paths, const struct iovec *bodies, size_t count,
                      bool *may_stand, Error *err);
/* Goes on to the next number. */
void journal_end(Journal *journal);

/* Writes a manifest that has the changes of all journals before number `end`, and deletes those. */
Status journal_fold(const StorePaths *paths, int64_t end, Error *err);

/* At a start. Folds in what journals a crash has left, and gives the result. The caller releases its entries, failure
 * or not. */
Status journal_recover(const StorePaths *paths, Manifest *manifest, Error *err);

#endif
