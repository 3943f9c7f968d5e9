/* The operations of a reader. */
#include "daemon/objects/reader.h"

static void release(Object *object)
{
    matrix_reader_destroy(as_reader(object)->reader);
}

const ObjectType READER_OBJECT = {
    .kind = OBJECT_READER,
    .size = sizeof(ReaderObject),
    .description = "a reader",
    .release = release,
};
