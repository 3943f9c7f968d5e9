/* Rank 0 has checked a client's key and tenant before it gets a ticket, so a porter needs no key list. */
#include "daemon/front/porter.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/front/pieces.h"
#include "rpc/thread.h"

/* An oversize message is cut off only once the server has looked for messages and found none. */
static const double LONGEST_REST_SECONDS = 0.5;

enum {
    RECEIVES_PER_PASS = 16,
    DOORBELL_READY = 1,
    COUNTER_READY = 2,
};

struct Porter {
    Dock dock;
    Server *server;
    uint64_t instance;
    int doorbell; /* an eventfd that ends the thread */
    int counter;  /* the socket to which clients send their shared buffers */
    pthread_t thread;
    bool is_running;
    bool tends_intake; /* on rank 0 the front does */
};

/* A client sends its buffer before the pieces that lie in it, so that has come by now. */
static void answer(Porter *porter, Message *request, const Peer *peer)
{
    Envelope *envelope = envelope_new(request);

    if (!envelope)
        return;
    counter_collect(porter->counter, dock_attach, &porter->dock);
    envelope->peer = *peer;
    snprintf(envelope->caller.tenant, sizeof envelope->caller.tenant, "the tenant");
    piece_serve(&porter->dock, porter->instance, envelope);

    Message *reply = envelope_reply(envelope, porter->instance);
    if (reply)
        server_send(porter->server, peer, reply);
    envelope_destroy(envelope);
}

static void *porter_run(void *argument)
{
    Porter *porter = argument;
    const int files[] = {porter->doorbell, porter->counter};
    double next_sweep = 0;
    unsigned ready;
    Message *request;
    Peer peer;

    wait_for_memory();
    while (!((ready = server_wait(porter->server, files, COUNT_OF(files), LONGEST_REST_SECONDS)) & DOORBELL_READY)) {
        if (ready & COUNTER_READY)
            counter_collect(porter->counter, dock_attach, &porter->dock);
        for (int i = 0; i < RECEIVES_PER_PASS && (request = server_receive(porter->server, &peer)); i++)
            answer(porter, request, &peer);
        if (porter->tends_intake && seconds_now() >= next_sweep) {
            intake_sweep();
            next_sweep = seconds_now() + LONGEST_REST_SECONDS;
        }
    }
    return NULL;
}

/* On the network on which rank 0 listens at `first`, if this host is on it. */
static Status listen_beside(Porter *porter, const char *first, int port, const char *secret_key, Error *err)
{
    Dock *dock = &porter->dock;
    Listener *listener = &dock->listeners[dock->listener_count];
    char endpoint[ENDPOINT_SIZE], bound[ENDPOINT_SIZE];

    if (host_is_wildcard(first))
        snprintf(listener->host, sizeof listener->host, "%s", first);
    else if ((host_is_loopback(first) && !dock->is_on_first_host) || !host_facing(first, listener->host))
        return STATUS_OK;
    for (const Listener *other = dock->listeners; other < listener; other++)
        if (!strcmp(other->host, listener->host) || host_is_wildcard(other->host))
            return STATUS_OK;
    endpoint_join(listener->host, port, endpoint);
    if (server_listen(porter->server, endpoint, secret_key, 0, bound, err) != STATUS_OK)
        return err->status;
    listener->port = endpoint_split(bound, listener->host);
    dock->listener_count++;
    return STATUS_OK;
}

static Status listen_on_tcp(Porter *porter, const Replica *replica, const Listening *first, Error *err)
{
    int64_t port = replica->config->data_port ? replica->config->data_port + replica->group->local_rank : 0;
    KeyPair keys = {0};
    Status status = first->takes_keys ? key_pair_new(&keys, err) : STATUS_OK;

    if (port > UINT16_MAX)
        return fail(err, STATUS_INVALID, "--data-port leaves rank %d no port: the last is %d", replica->group->rank,
                    UINT16_MAX);
    memcpy(porter->dock.public_key, keys.public_key, KEY_SIZE);
    for (size_t i = 0; status == STATUS_OK && i < first->host_count; i++)
        status = listen_beside(porter, first->hosts[i], (int)port, first->takes_keys ? keys.secret_key : NULL, err);
    return status;
}

static Status start(Porter *porter, const Replica *replica, const Listening *first, Error *err)
{
    Dock *dock = &porter->dock;
    char endpoint[ENDPOINT_SIZE];

    dock->lease = replica->config->lease;
    gethostname(dock->host_name, sizeof dock->host_name - 1);
    dock->is_on_first_host = !strcmp(dock->host_name, first->host_name);
    counter_name_of_rank(first->counter_name, replica->group->rank, dock->counter_name);
    snprintf(endpoint, sizeof endpoint, "ipc://@%s-data", dock->counter_name);
    if (counter_open_named(&porter->counter, dock->counter_name, err) != STATUS_OK
        || server_open(dock_admits, dock, &porter->server, err) != STATUS_OK)
        return err->status;
    server_set_patience(porter->server, dock->lease);
    porter->tends_intake = replica->group->rank != 0;
    if (porter->tends_intake)
        inflow_set_limit(NULL, WIRE_WINDOW_BYTES);
    if ((first->has_ipc && dock->is_on_first_host
         && server_listen(porter->server, endpoint, NULL, (mode_t)replica->config->socket_mode, dock->ipc_endpoint, err)
                != STATUS_OK)
        || listen_on_tcp(porter, replica, first, err) != STATUS_OK)
        return err->status;
    porter->doorbell = eventfd(0, EFD_CLOEXEC);

    int cause = porter->doorbell < 0 ? errno : thread_start(&porter->thread, porter_run, porter);
    porter->is_running = !cause;
    return cause ? fail(err, STATUS_INTERNAL, "cannot start a rank's network thread: %s", strerror(cause)) : STATUS_OK;
}

Status porter_open(Replica *replica, const Listening *listening, Porter **out, Error *err)
{
    Listening first = listening ? *listening : (Listening){0};

    *out = NULL;
    if (!config_shipment_bytes(replica->config, replica->group->size))
        return STATUS_OK;
    comm_broadcast(replica->group, &first, sizeof first);

    Porter *porter = *out = host_calloc(1, sizeof *porter);
    if (!porter)
        return comm_agree(replica->group, fail(err, STATUS_NO_MEMORY, "no memory for the daemon"), err);
    porter->instance = replica->instance;
    porter->doorbell = porter->counter = -1;
    dock_init(replica->dock = &porter->dock);
    return comm_agree(replica->group, start(porter, replica, &first, err), err);
}

void porter_close(Porter *porter)
{
    if (!porter)
        return;
    if (porter->is_running) {
        eventfd_write(porter->doorbell, 1);
        pthread_join(porter->thread, NULL);
    }
    server_close(porter->server);
    dock_close(&porter->dock);
    if (porter->doorbell >= 0)
        close(porter->doorbell);
    if (porter->counter >= 0)
        close(porter->counter);
    host_free(porter);
}
