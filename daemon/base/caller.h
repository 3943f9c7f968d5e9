/* Who sent a request, and whose things they may see. */
#ifndef DAEMON_BASE_CALLER_H
#define DAEMON_BASE_CALLER_H

#include "rpc/server.h"

enum {
    NAME_SIZE = WIRE_NAME_BYTES + 1,
    TENANT_SIZE = WIRE_TENANT_BYTES + 1,
    LABEL_SIZE = TENANT_SIZE + NAME_SIZE, /* of OWNER/NAME */
    TENANT_LIMIT = 1024,
};

/* Which client it is, in terms that any rank can check on a connection of its own. */
typedef struct {
    char identity[IDENTITY_SIZE], address[HOST_SIZE]; /* as in Peer */
    uint64_t session;                                 /* the client's own choice */
} Credentials;

typedef struct {
    char tenant[TENANT_SIZE];
    bool administrator;
    uint64_t session; /* the daemon's own number for it, which is never reused */
    Credentials credentials;
} Caller;

Credentials credentials_of(const Peer *peer, uint64_t session);

/* Whether the caller may see and change what the tenant `owner` has. */
bool caller_sees(const Caller *caller, const char *owner);

Status tenant_check_name(const char *name, Error *err);

#endif
