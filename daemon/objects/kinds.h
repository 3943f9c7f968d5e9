/* The list of all kinds of object. */
#ifndef DAEMON_OBJECTS_KINDS_H
#define DAEMON_OBJECTS_KINDS_H

#include "daemon/objects/object.h"

const ObjectType *object_type(ObjectKind kind);
/* By the word in the manifest; NULL if no kind has it. */
const ObjectType *object_type_saved_as(const char *word);

#endif
