/* A partition: METIS at work for a request that waits. No client sees its handle. */
#ifndef DAEMON_OBJECTS_PARTITION_H
#define DAEMON_OBJECTS_PARTITION_H

#include "daemon/objects/registry.h"
#include "dist/ops/metis/divide.h"

typedef struct {
    Object base;
    Partitioning *partitioning;
    uint64_t target;    /* the handle of the matrix */
    bool target_is_new; /* the request made it, so it goes if the partitioning fails */
    bool converts;      /* the matrix also changes to `format` */
    FormatOptions format;
} PartitionObject;

extern const ObjectType PARTITION_OBJECT;

static inline PartitionObject *as_partition(const Object *object)
{
    return object_as(object, OBJECT_PARTITION);
}

#endif
