/* Copies as much of an option struct as both the caller and this library know. */
#include "client/calls/options.h"

#include <string.h>

enum {
    LARGEST_OPTIONS = 4096
};

Status options_read(sparsed_client *client, const void *theirs, OwnOptions ours)
{
    size_t given = 0;

    if (!theirs)
        return STATUS_OK;
    memcpy(&given, theirs, sizeof given);
    given = given ? given : ours.first_size;
    if (given < sizeof given || given > LARGEST_OPTIONS)
        return fail(&client->err, STATUS_INVALID, "an option struct gives its size as %zu; initialise it first", given);
    for (size_t i = ours.size; i < given; i++)
        if (((const char *)theirs)[i])
            return fail(&client->err, STATUS_UNSUPPORTED, "an option is set that libsparsed %s does not have",
                        SPARSED_VERSION);
    memcpy(ours.fields, theirs, given < ours.size ? given : ours.size);
    return STATUS_OK;
}
