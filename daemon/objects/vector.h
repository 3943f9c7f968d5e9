/* A resident vector. */
#ifndef DAEMON_OBJECTS_VECTOR_H
#define DAEMON_OBJECTS_VECTOR_H

#include "daemon/objects/registry.h"

typedef struct {
    Object base;
    Vector *vector;     /* jobs and uploads may hold references, so it is copied before it changes in place */
    Assembly *assembly; /* its parts and their plan, if it was assembled */
} VectorObject;

extern const ObjectType VECTOR_OBJECT;

static inline VectorObject *as_vector(const Object *object)
{
    return object_as(object, OBJECT_VECTOR);
}

/* Takes over the reference. */
void vector_object_set(VectorObject *object, Vector *vector);

#endif
