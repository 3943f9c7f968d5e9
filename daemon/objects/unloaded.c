/* The operations of an object that could not be restored. */
#include "daemon/objects/unloaded.h"

const ObjectType UNLOADED_OBJECT = {
    .kind = OBJECT_UNLOADED,
    .size = sizeof(UnloadedObject),
    .description = "an object that could not be restored",
};
