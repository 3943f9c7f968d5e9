/* Keeps a session's lease alive while the caller is busy with other things. */
#include "client/transport/heartbeat.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "client/transport/ping.h"
#include "rpc/thread.h"

struct Heartbeat {
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    atomic_bool stopping, requested;
    Transport *transport;
    Address address;
    uint64_t instance, session;
    double interval;
};

/* A socket belongs to one thread, so each beat opens one of its own. */
static void beat(Heartbeat *heartbeat)
{
    Error ignored;
    Link *link = NULL;
    Message *reply = NULL;
    double end = seconds_now() + heartbeat->interval;
    Status status = link_open(heartbeat->transport, &heartbeat->address, &link, &ignored);

    if (status == STATUS_OK)
        status = ping_send(link, heartbeat->instance, heartbeat->session, &ignored);
    while (status == STATUS_OK && !reply && !heartbeat->stopping && seconds_now() < end)
        status = link_receive(link, &reply, &ignored);
    message_free(reply);
    link_close(link);
}

/* False once the client is closing. */
static bool rest(Heartbeat *heartbeat)
{
    struct timespec until = thread_time_after(heartbeat->interval);

    pthread_mutex_lock(&heartbeat->mutex);
    while (!heartbeat->stopping && !pthread_cond_timedwait(&heartbeat->wake, &heartbeat->mutex, &until))
        continue;
    pthread_mutex_unlock(&heartbeat->mutex);
    return !heartbeat->stopping;
}

static void *heartbeat_run(void *argument)
{
    Heartbeat *heartbeat = argument;

    while (rest(heartbeat))
        if (!atomic_exchange(&heartbeat->requested, false))
            beat(heartbeat);
    return NULL;
}

static void heartbeat_free(Heartbeat *heartbeat)
{
    pthread_cond_destroy(&heartbeat->wake);
    pthread_mutex_destroy(&heartbeat->mutex);
    free(heartbeat);
}

Status heartbeat_start(sparsed_client *client)
{
    Heartbeat *heartbeat = malloc(sizeof *heartbeat);

    if (!heartbeat)
        return fail(&client->err, STATUS_NO_MEMORY, "no memory for a connection");
    *heartbeat = (Heartbeat){.mutex = PTHREAD_MUTEX_INITIALIZER,
                             .transport = client->transport,
                             .address = client->address,
                             .instance = client->instance,
                             .session = client->session,
                             .interval = fmin(fmax(client->welcome->lease_seconds / 5, 0.01), 3600)};
    thread_condition_init(&heartbeat->wake);

    int cause = thread_start(&heartbeat->thread, heartbeat_run, heartbeat);
    if (cause) {
        heartbeat_free(heartbeat);
        return fail(&client->err, STATUS_NO_MEMORY, "cannot start the thread that renews the lease: %s",
                    strerror(cause));
    }
    client->heartbeat = heartbeat;
    return STATUS_OK;
}

void heartbeat_note_request(Heartbeat *heartbeat)
{
    if (heartbeat)
        heartbeat->requested = true;
}

void heartbeat_stop(Heartbeat *heartbeat)
{
    if (!heartbeat)
        return;
    pthread_mutex_lock(&heartbeat->mutex);
    heartbeat->stopping = true;
    pthread_cond_signal(&heartbeat->wake);
    pthread_mutex_unlock(&heartbeat->mutex);
    pthread_join(heartbeat->thread, NULL);
    heartbeat_free(heartbeat);
}
