/* The rules for tenants that both of rank 0's threads apply. */
#include "daemon/base/caller.h"

#include <string.h>

#include "rpc/text.h"

Credentials credentials_of(const Peer *peer, uint64_t session)
{
    Credentials credentials = {.session = session};

    memcpy(credentials.identity, peer->identity, sizeof credentials.identity);
    memcpy(credentials.address, peer->address, sizeof credentials.address);
    return credentials;
}

bool caller_sees(const Caller *caller, const char *owner)
{
    return caller->administrator || !strcmp(caller->tenant, owner);
}

Status tenant_check_name(const char *name, Error *err)
{
    Status status = text_check_name("tenant's name", name, WIRE_TENANT_BYTES, err);

    if (status == STATUS_OK && strpbrk(name, " *#"))
        return fail(err, STATUS_INVALID, "the tenant's name \"%s\" must not hold a space, a star or a hash", name);
    return status;
}
