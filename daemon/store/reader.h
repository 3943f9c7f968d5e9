/* Makes matrices, vectors and parts again from what the writer described. */
#ifndef DAEMON_STORE_READER_H
#define DAEMON_STORE_READER_H

#include "daemon/base/log.h"
#include "daemon/store/manifest.h"
#include "daemon/store/series.h"

typedef struct {
    Group *group;
    const char *folder;
    const Log *log;
    Share *pieces; /* in place of the folder: this rank's piece of series 1, 2 and so on, which the reader takes */
} StoreReader;

/* Collective. The caller releases the results, failure or not. *assembly stays NULL if no parts were saved, and a
 * vector's `assembly` may be NULL. */
Status load_matrix(const StoreReader *reader, const json_t *content, Matrix **matrix, Assembly **assembly, Error *err);
Status load_vector(const StoreReader *reader, const json_t *content, Vector **vector, Assembly **assembly, Error *err);

#endif
