/* A saved object that could not be restored. It keeps its name and its files, and the next start tries again. */
#ifndef DAEMON_OBJECTS_UNLOADED_H
#define DAEMON_OBJECTS_UNLOADED_H

#include "daemon/objects/registry.h"

typedef struct {
    Object base;
    ObjectKind was; /* OBJECT_UNLOADED if the entry names no known kind */
    Error cause;
} UnloadedObject;

extern const ObjectType UNLOADED_OBJECT;

static inline UnloadedObject *as_unloaded(const Object *object)
{
    return object_as(object, OBJECT_UNLOADED);
}

#endif
