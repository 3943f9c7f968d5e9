/* A ping renews the session's lease, and its reply shows that the daemon is alive. */
#ifndef CLIENT_TRANSPORT_PING_H
#define CLIENT_TRANSPORT_PING_H

#include "rpc/link.h"

/* Does not wait for the reply, whose id is zero. */
Status ping_send(Link *link, uint64_t instance, uint64_t session, Error *err);

#endif
