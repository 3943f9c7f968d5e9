/* Turns matrices, vectors and parts into series, and describes them for the manifest.
 *
 * Describing is collective, and only copies the data to host memory; the files are written later, on any thread. After
 * a failure each description is NULL and `err` has the cause, the same on every rank. */
#ifndef DAEMON_STORE_WRITER_H
#define DAEMON_STORE_WRITER_H

#include "daemon/store/manifest.h"
#include "daemon/store/series.h"

typedef struct PendingSeries PendingSeries;

/* Set the first three, and leave the rest zero. */
typedef struct {
    Group *group; /* that of the object which is being described */
    const char *folder;
    uint64_t *last_series; /* the last id given out */
    PendingSeries *pending;
    Error err;
} StoreWriter;

static inline bool store_ok(const StoreWriter *writer)
{
    return writer->err.status == STATUS_OK;
}

/* Collective. Both give whether every rank is fine. */
bool store_agree(StoreWriter *writer, Status status);
bool store_agree_on_memory(StoreWriter *writer, const void *memory);

/* `assembly` holds the parts, and may be NULL. A NULL vector is described as null. */
json_t *store_matrix(StoreWriter *writer, const Matrix *a, const Assembly *assembly);
json_t *store_vector(StoreWriter *writer, const Vector *vector, const Assembly *assembly);

/* Local. Hands over this rank's piece of the series that was described last, and forgets that series. */
Share store_take_last(StoreWriter *writer);

/* Local. Writes and syncs this rank's pieces of all that has been described. */
void store_write_pieces(StoreWriter *writer);
/* Local. Frees the copies, and deletes their files unless a manifest now needs them. */
void store_writer_close(StoreWriter *writer, bool keep_pieces);

#endif
