/* The operations of a partition. */
#include "daemon/objects/partition.h"

#include "dist/ops/metis/divide.h"

static void release(Object *object)
{
    partition_destroy(as_partition(object)->partitioning);
}

const ObjectType PARTITION_OBJECT = {
    .kind = OBJECT_PARTITION,
    .size = sizeof(PartitionObject),
    .description = "a partition",
    .release = release,
};
