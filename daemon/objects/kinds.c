/* One row for each kind of object. */
#include "daemon/objects/kinds.h"

#include <string.h>

#include "daemon/objects/assembly.h"
#include "daemon/objects/buffer.h"
#include "daemon/objects/matrix.h"
#include "daemon/objects/partition.h"
#include "daemon/objects/reader.h"
#include "daemon/objects/shipment.h"
#include "daemon/objects/solver.h"
#include "daemon/objects/unloaded.h"
#include "daemon/objects/upload.h"
#include "daemon/objects/vector.h"

static const ObjectType *const types[OBJECT_KIND_COUNT] = {
    [OBJECT_MATRIX] = &MATRIX_OBJECT,     [OBJECT_VECTOR] = &VECTOR_OBJECT,       [OBJECT_SOLVER] = &SOLVER_OBJECT,
    [OBJECT_ASSEMBLY] = &ASSEMBLY_OBJECT, [OBJECT_UPLOAD] = &UPLOAD_OBJECT,       [OBJECT_READER] = &READER_OBJECT,
    [OBJECT_BUFFER] = &BUFFER_OBJECT,     [OBJECT_PARTITION] = &PARTITION_OBJECT, [OBJECT_UNLOADED] = &UNLOADED_OBJECT,
    [OBJECT_SHIPMENT] = &SHIPMENT_OBJECT,
};

const ObjectType *object_type(ObjectKind kind)
{
    return types[kind];
}

const ObjectType *object_type_saved_as(const char *word)
{
    for (int kind = 0; kind < OBJECT_KIND_COUNT; kind++)
        if (types[kind]->saved_as && !strcmp(types[kind]->saved_as, word))
            return types[kind];
    return NULL;
}
