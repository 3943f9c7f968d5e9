/* A matrix's shape and storage as a client gives them, and the start of its partitioning. */
#ifndef DAEMON_HANDLERS_STORAGE_H
#define DAEMON_HANDLERS_STORAGE_H

#include "daemon/handlers/request.h"
#include "daemon/objects/assembly.h"
#include "daemon/objects/partition.h"

StorageChoice storage_read(const Sparsed__Storage *storage);
ScalarType shape_read(Request *request, const Sparsed__Shape *shape, StorageChoice *storage);

/* Collective. Starts METIS on `matrix`, and makes the request wait until `object` has the partition. NULL if it is
 * partitioned already. */
PartitionObject *partition_start(Request *request, const Matrix *matrix, const MatrixObject *object);

#endif
