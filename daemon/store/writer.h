/* Turns matrices, vectors and parts into series, and describes them for the manifest.
 *
 * Describing is collective, and only takes references; the files are written later. After a failure each description is
 * NULL and `err` has the cause, the same on every rank. */
#ifndef DAEMON_STORE_WRITER_H
#define DAEMON_STORE_WRITER_H

#include "daemon/store/pending.h"

/* `assembly` holds the parts, and may be NULL. A NULL vector is described as null. */
json_t *store_matrix(StoreWriter *writer, const Matrix *a, const Assembly *assembly);
json_t *store_vector(StoreWriter *writer, const Vector *vector, const Assembly *assembly);
/* A series of the leader's bytes. */
json_t *store_bytes(StoreWriter *writer, const void *bytes, size_t size);

#endif
