/* The operations of an upload. */
#include "daemon/objects/upload.h"

static void release(Object *object)
{
    UploadObject *upload = as_upload(object);

    part_values_destroy(upload->values);
    part_release(upload->part);
    vector_release(upload->vector);
}

static void summarise(const Object *object, Summary *summary)
{
    summary->bytes = upload_bytes(as_upload(object)->entries);
}

const ObjectType UPLOAD_OBJECT = {
    .kind = OBJECT_UPLOAD,
    .size = sizeof(UploadObject),
    .description = "an upload",
    .release = release,
    .summarise = summarise,
};
