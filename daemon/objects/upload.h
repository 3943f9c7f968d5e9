/* An upload: indices and values on their way in, which change nothing until they are all there. */
#ifndef DAEMON_OBJECTS_UPLOAD_H
#define DAEMON_OBJECTS_UPLOAD_H

#include "daemon/objects/assembly.h"

#define PURPOSE(name) SPARSED__UPLOAD_BEGIN__PURPOSE__PURPOSE_##name

typedef struct {
    Object base;
    Sparsed__UploadBegin__Purpose purpose;
    uint64_t target; /* the handle of what it is for, or zero for a new object */
    int32_t number;  /* of the part */
    AssemblyMode mode;
    bool for_solve;
    ScalarType type;
    StorageChoice storage; /* of a new matrix */
    uint64_t fingerprint;  /* of a new matrix */

    int64_t entries;
    int64_t offsets, indices, values_given; /* how many of each have come */
    Part *part;
    bool indexed; /* all of the part's indices have come, and have been checked */
    PartValues *values;
    Vector *vector; /* the one that it fills, or a resident one that `values` borrows from */
} UploadObject;

extern const ObjectType UPLOAD_OBJECT;

static inline UploadObject *as_upload(const Object *object)
{
    return object_as(object, OBJECT_UPLOAD);
}

/* A guess at the memory of what an upload of so many entries becomes. */
static inline int64_t upload_bytes(int64_t entries)
{
    return entries < 0 ? 0 : 32 * (entries < INT64_C(1) << 44 ? entries : INT64_C(1) << 44);
}

#endif
