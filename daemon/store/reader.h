/* Makes matrices, vectors and parts again from what the writer described. */
#ifndef DAEMON_STORE_READER_H
#define DAEMON_STORE_READER_H

#include "daemon/base/log.h"
#include "daemon/store/memo.h"
#include "daemon/store/series.h"
#include "dist/assembly/share.h"

typedef struct {
    Group *group;
    const char *folder;
    const Log *log;
    Memo **memo;
    Share *pieces; /* in place of the folder and the memo: see transit_unpack() */
} StoreReader;

/* Collective. The caller releases the results, failure or not. *assembly stays NULL if no parts were saved, and
 * `assembly` itself may be NULL. */
Status load_matrix(const StoreReader *reader, const json_t *content, Matrix **matrix, Assembly **assembly, Error *err);
Status load_vector(const StoreReader *reader, const json_t *content, Vector **vector, Assembly **assembly, Error *err);

/* Local. The type that `content` names, or else SCALAR_TYPE_COUNT. */
ScalarType saved_type(const json_t *content);
/* Local. Reads `count` values of a saved vector, counted column after column, without restoring it. */
Status read_saved_vector(const char *folder, const json_t *content, int64_t first, int64_t count, void *to, Error *err);
/* Local. What store_bytes() has saved, from malloc(). The caller frees it, failure or not. */
Status read_saved_bytes(const char *folder, const json_t *description, uint8_t **bytes, size_t *size, Error *err);

#endif
