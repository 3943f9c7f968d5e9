/* The operations of an object that could not be restored. */
#include "daemon/objects/unloaded.h"

static void release(Object *object)
{
    json_decref(as_unloaded(object)->entry);
}

const ObjectType UNLOADED_OBJECT = {
    .kind = OBJECT_UNLOADED,
    .size = sizeof(UnloadedObject),
    .description = "an object that could not be restored",
    .release = release,
};
