/* A client's socket to a daemon. */
#ifndef RPC_LINK_H
#define RPC_LINK_H

#include "rpc/keys.h"
#include "rpc/message.h"

/* ZeroMQ's I/O thread, which links on different threads may share. */
typedef struct Transport Transport;
typedef struct Link Link;

Status transport_open(Transport **out, Error *err);
/* After its links are closed. Accepts NULL. */
void transport_close(Transport *transport);

Status link_open(Transport *transport, const Address *address, Link **out, Error *err);
/* Drops whatever is unsent. Accepts NULL. */
void link_close(Link *link);

/* Whether the connection has ended. It tells only once, so close the link then. */
bool link_is_broken(Link *link);

/* Frees the message. */
Status link_send(Link *link, Message *message, Error *err);
/* Waits for some milliseconds; *message is NULL if none came. Fails once the connection is refused or lost. */
Status link_receive(Link *link, Message **message, Error *err);

/* Whether link_receive() has seen the handshake succeed. */
bool link_is_greeted(const Link *link);

#endif
