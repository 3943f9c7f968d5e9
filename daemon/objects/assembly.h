/* An assembly that is gathering parts. Its commit turns it into a matrix or a vector. */
#ifndef DAEMON_OBJECTS_ASSEMBLY_H
#define DAEMON_OBJECTS_ASSEMBLY_H

#include "daemon/objects/registry.h"

/* How a client wants a matrix stored. */
typedef struct {
    FormatOptions format;
    bool partition;
} StorageChoice;

typedef struct {
    Object base;
    Assembly *assembly;
    StorageChoice storage; /* of the matrix that it will become */
} AssemblyObject;

extern const ObjectType ASSEMBLY_OBJECT;

static inline AssemblyObject *as_assembly(const Object *object)
{
    return object_as(object, OBJECT_ASSEMBLY);
}

/* Local. Also for the plan of a matrix or a vector, which may be NULL. */
void describe_plan(const Assembly *assembly, Sparsed__ObjectInfo *info);

#endif
