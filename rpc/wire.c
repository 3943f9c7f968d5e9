/* Commands, element types and the random bytes of identifiers. */
#include "rpc/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

void wire_command_set(Sparsed__Command *command, Sparsed__Command__KindCase kind, void *body)
{
    sparsed__command__init(command);
    command->kind_case = kind;
    command->hello = body; /* every member of the union is a pointer to a message */
}

size_t wire_type_size(int type)
{
    if (type >= 0 && type < SCALAR_TYPE_COUNT)
        return scalar_size((ScalarType)type);
    return type == SPARSED__TYPE__TYPE_I64 ? 8 : type == SPARSED__TYPE__TYPE_I32 ? 4 : 0;
}

const char *wire_type_name(int type)
{
    if (type == SPARSED__TYPE__TYPE_I64)
        return "i64";
    return type == SPARSED__TYPE__TYPE_I32 ? "i32" : scalar_name((ScalarType)type);
}

Status wire_random(void *bytes, size_t size, Error *err)
{
    if (getentropy(bytes, size))
        return fail(err, STATUS_INTERNAL, "the system gives no random bytes: %s", strerror(errno));
    return STATUS_OK;
}
