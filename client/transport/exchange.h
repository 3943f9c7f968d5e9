/* Requests and replies. Commands are gathered in the client's draft, which is then sent as one request. */
#ifndef CLIENT_TRANSPORT_EXCHANGE_H
#define CLIENT_TRANSPORT_EXCHANGE_H

#include "client/transport/client.h"

/* Appends a command to the draft, whose message already has its frames. */
Status exchange_draft(sparsed_client *client, const Sparsed__Command *command, Sink sink, size_t bytes);
/* Sends the draft. It waits for replies only while too many requests or bytes are unanswered. */
Status exchange_send(sparsed_client *client);
/* Drops an unsent draft and waits for all replies. `status` is how things stand, and the first failure is kept. */
Status exchange_settle(sparsed_client *client, Status status);
/* Records that a reply breaks the protocol. */
Status exchange_malformed(sparsed_client *client);

#endif
