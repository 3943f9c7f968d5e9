/* A thread that renews the session's lease whenever the client has been quiet for a while. */
#ifndef CLIENT_TRANSPORT_HEARTBEAT_H
#define CLIENT_TRANSPORT_HEARTBEAT_H

#include "client/transport/client.h"

Status heartbeat_start(sparsed_client *client);

/* Both accept NULL. A request renews the lease too, so the next beat is then left out. */
void heartbeat_note_request(Heartbeat *heartbeat);
void heartbeat_stop(Heartbeat *heartbeat);

#endif
