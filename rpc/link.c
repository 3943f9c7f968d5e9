/* A DEALER socket, with a monitor that tells a refused or lost connection from a slow reply. */
#include "rpc/link.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zmq.h>

enum {
    TICK_MILLISECONDS = 20,
    EVENTS = ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED
             | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL
             | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL,
};

struct Link {
    void *socket, *monitor;
    bool greeted;
    Address address;
};

Status transport_open(Transport **out, Error *err)
{
    *out = zmq_ctx_new();
    return *out ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "cannot start ZeroMQ: %s", zmq_strerror(errno));
}

void transport_close(Transport *transport)
{
    while (transport && zmq_ctx_term(transport) && errno == EINTR)
        continue;
}

static bool set_number(void *socket, int option, int value)
{
    return !zmq_setsockopt(socket, option, &value, sizeof value);
}

static bool set_keys(void *socket, const Address *address)
{
    return !address->server_key[0]
           || (!zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, address->server_key, KEY_SIZE)
               && !zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, address->keys.public_key, KEY_SIZE)
               && !zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, address->keys.secret_key, KEY_SIZE));
}

/* The routing id is random, so that no other client can claim this one's replies. */
static bool link_connect(Link *link, Transport *transport, const uint64_t random[2])
{
    char id[40], monitor[64];
    int64_t frame_limit = WIRE_SEALED_FRAME_BYTES;

    snprintf(id, sizeof id, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    snprintf(monitor, sizeof monitor, "inproc://%s", id);
    link->socket = zmq_socket(transport, ZMQ_DEALER);
    link->monitor = zmq_socket(transport, ZMQ_PAIR);
    return link->socket && link->monitor && set_number(link->socket, ZMQ_LINGER, 0)
           && set_number(link->monitor, ZMQ_LINGER, 0) && set_number(link->monitor, ZMQ_RCVHWM, 0)
           && set_number(link->socket, ZMQ_RCVTIMEO, TICK_MILLISECONDS)
           && set_number(link->socket, ZMQ_IPV6, strchr(link->address.endpoint, '[') != NULL)
           && !zmq_setsockopt(link->socket, ZMQ_MAXMSGSIZE, &frame_limit, sizeof frame_limit)
           && !zmq_setsockopt(link->socket, ZMQ_ROUTING_ID, id, strlen(id)) && set_keys(link->socket, &link->address)
           && !zmq_socket_monitor(link->socket, monitor, EVENTS) && !zmq_connect(link->monitor, monitor)
           && !zmq_connect(link->socket, link->address.endpoint);
}

Status link_open(Transport *transport, const Address *address, Link **out, Error *err)
{
    uint64_t random[2];
    Status status = wire_random(random, sizeof random, err);

    if (status != STATUS_OK)
        return status;

    Link *link = calloc(1, sizeof *link);
    if (!link)
        return fail(err, STATUS_NO_MEMORY, "no memory for a connection");
    link->address = *address;
    if (!link_connect(link, transport, random)) {
        status = errno == EINVAL || errno == ENAMETOOLONG ? STATUS_INVALID : STATUS_UNREACHABLE;
        error_set(err, status, "cannot connect to %s: %s", address->endpoint, zmq_strerror(errno));
        link_close(link);
        return status;
    }
    *out = link;
    return STATUS_OK;
}

void link_close(Link *link)
{
    if (!link)
        return;
    if (link->socket) {
        zmq_socket_monitor(link->socket, NULL, 0);
        zmq_close(link->socket);
    }
    if (link->monitor)
        zmq_close(link->monitor);
    free(link);
}

static Status explain(const Link *link, int event, Error *err)
{
    const Address *address = &link->address;

    if (link->greeted)
        return fail(err, STATUS_UNREACHABLE, "the connection to the daemon at %s was lost", address->endpoint);
    if (!strncmp(address->endpoint, "ipc://", 6)
        && (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH || (access(address->endpoint + 6, W_OK) && errno == EACCES)))
        return fail(err, STATUS_DENIED, "the daemon at %s does not admit this user; its owner can set --socket-mode",
                    address->endpoint);
    if (event == ZMQ_EVENT_CONNECT_RETRIED)
        return fail(err, STATUS_UNREACHABLE, "no daemon accepts connections at %s; is sparsed running?",
                    address->endpoint);
    if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)
        return fail(err, STATUS_DENIED, "the daemon at %s does not know the key %s; ask its administrator to admit it",
                    address->endpoint, address->keys.public_key);
    if (strncmp(address->endpoint, "tcp://", 6) != 0)
        return fail(err, STATUS_UNREACHABLE, "what listens at %s closed the connection", address->endpoint);
    return fail(err, STATUS_DENIED, "the handshake with %s failed: %s", address->endpoint,
                address->server_key[0] ? "the daemon has another key, or takes none; get its current connection file"
                                       : "the daemon asks for a key; connect with its connection file");
}

/* The first event that ends the connection, or zero. */
static int next_failure(Link *link)
{
    for (Message *message; (message = message_receive(link->monitor, ZMQ_DONTWAIT));) {
        uint16_t event;
        size_t size;

        memcpy(&event, message_header(message, &size), sizeof event);
        message_free(message);
        if (event != ZMQ_EVENT_HANDSHAKE_SUCCEEDED)
            return event;
        link->greeted = true;
    }
    return 0;
}

bool link_is_broken(Link *link)
{
    return next_failure(link) != 0;
}

/* After a failed handshake ZeroMQ takes no more messages, and that can be before the first is sent. */
Status link_send(Link *link, Message *message, Error *err)
{
    if (message_send(message, link->socket))
        return STATUS_OK;

    int event = next_failure(link);
    return event ? explain(link, event, err)
                 : fail(err, STATUS_UNREACHABLE, "cannot send to the daemon at %s", link->address.endpoint);
}

Status link_receive(Link *link, Message **message, Error *err)
{
    *message = message_receive(link->socket, 0);

    int event = *message ? 0 : next_failure(link);
    if (event)
        *message = message_receive(link->socket, ZMQ_DONTWAIT);
    return event && !*message ? explain(link, event, err) : STATUS_OK;
}

bool link_is_greeted(const Link *link)
{
    return link->greeted;
}
