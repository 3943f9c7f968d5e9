/* A reader: a copy of some of a matrix's rows, which a client fetches in several replies. */
#ifndef DAEMON_OBJECTS_READER_H
#define DAEMON_OBJECTS_READER_H

#include "daemon/objects/registry.h"
#include "dist/ops/read.h"

typedef struct {
    Object base;
    MatrixReader *reader;
    ScalarType type;
    int64_t columns;
    int64_t sent; /* entries, so far */
} ReaderObject;

extern const ObjectType READER_OBJECT;

static inline ReaderObject *as_reader(const Object *object)
{
    return object_as(object, OBJECT_READER);
}

#endif
