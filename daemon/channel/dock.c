/* The porter copies outside the lock, so the main thread waits for it only to remove the very berth that it is in. */
#include "daemon/channel/dock.h"

#include <string.h>
#include <unistd.h>

void dock_init(Dock *dock)
{
    pthread_mutex_init(&dock->mutex, NULL);
    pthread_cond_init(&dock->left, NULL);
}

void dock_close(Dock *dock)
{
    for (size_t i = 0; i < COUNT_OF(dock->windows); i++)
        meter_release(dock->windows[i]);
    pthread_cond_destroy(&dock->left);
    pthread_mutex_destroy(&dock->mutex);
}

/* The address that faces the client is the one that it most likely reaches. To a client on rank 0's loopback, another
 * host is known only by its name. */
static void direct_over_tcp(const Dock *dock, const Credentials *client, Directions *directions)
{
    char facing[HOST_SIZE] = "";
    const Listener *listener = dock->listeners + dock->listener_count - 1;
    bool faces = (dock->is_on_first_host || !host_is_loopback(client->address)) && host_facing(client->address, facing);

    while (listener > dock->listeners && !host_is_wildcard(listener->host) && strcmp(listener->host, facing) != 0)
        listener--;
    endpoint_join(!host_is_wildcard(listener->host) ? listener->host
                  : faces                           ? facing
                                                    : dock->host_name,
                  listener->port, directions->endpoint);
    memcpy(directions->public_key, dock->public_key, KEY_SIZE);
    if (faces && !strcmp(facing, client->address))
        memcpy(directions->counter_name, dock->counter_name, COUNTER_NAME_SIZE);
}

/* A name is never given to a client on another host, where a stranger could have taken it. */
Directions dock_directions(const Dock *dock, const Credentials *client)
{
    Directions directions = {0};

    if (!client->address[0] && dock->ipc_endpoint[0]) {
        memcpy(directions.endpoint, dock->ipc_endpoint, ENDPOINT_SIZE);
        memcpy(directions.counter_name, dock->counter_name, COUNTER_NAME_SIZE);
    } else if (client->address[0] && dock->listener_count) {
        direct_over_tcp(dock, client, &directions);
    }
    return directions;
}

Status dock_add(Dock *dock, Berth *berth, Error *err)
{
    Meter **tenant_window = &dock->windows[berth->tenant];

    if ((!*tenant_window && !(*tenant_window = meter_new(NULL))) || !(berth->window = meter_new(*tenant_window)))
        return fail(err, STATUS_NO_MEMORY, "no memory for a shipment");
    berth->buffer = -1;
    berth->expires = seconds_now() + dock->lease;
    pthread_mutex_lock(&dock->mutex);
    berth->next = dock->berths;
    dock->berths = berth;
    pthread_mutex_unlock(&dock->mutex);
    return STATUS_OK;
}

static bool is_finished(const Berth *berth)
{
    return !memcmp(berth->moved, berth->sizes, sizeof berth->sizes);
}

bool dock_is_filled(Dock *dock, const Berth *berth)
{
    pthread_mutex_lock(&dock->mutex);

    bool is_filled = is_finished(berth);
    pthread_mutex_unlock(&dock->mutex);
    return is_filled;
}

void dock_remove(Dock *dock, Berth *berth)
{
    Berth **link = &dock->berths;

    pthread_mutex_lock(&dock->mutex);
    while (*link != berth)
        link = &(*link)->next;
    *link = berth->next;
    while (berth->is_entered)
        pthread_cond_wait(&dock->left, &dock->mutex);
    pthread_mutex_unlock(&dock->mutex);
    if (berth->buffer >= 0)
        close(berth->buffer);
    meter_release(berth->window);
}

bool dock_admits(void *user_data, const Peer *peer)
{
    Dock *dock = user_data;

    pthread_mutex_lock(&dock->mutex);

    const Berth *berth = dock->berths;
    while (berth && strcmp(berth->holder.identity, peer->identity) != 0)
        berth = berth->next;
    pthread_mutex_unlock(&dock->mutex);
    return berth != NULL;
}

static Berth *find(const Dock *dock, const Ticket *ticket)
{
    Berth *berth = dock->berths;

    while (berth && memcmp(&berth->ticket, ticket, sizeof *ticket) != 0)
        berth = berth->next;
    return berth;
}

void dock_attach(void *user_data, const Ticket *ticket, int file)
{
    Dock *dock = user_data;

    pthread_mutex_lock(&dock->mutex);

    Berth *berth = find(dock, ticket);
    if (berth && berth->buffer < 0)
        berth->buffer = file;
    else
        close(file);
    pthread_mutex_unlock(&dock->mutex);
}

static Status check_ticket(const Dock *dock, const Berth *berth, const Credentials *client, Error *err)
{
    if (!berth || berth->holder.session != client->session || strcmp(berth->holder.identity, client->identity) != 0)
        return fail(err, STATUS_DENIED, "the ticket is wrong, another client's, or that of a shipment which has ended");
    if (is_finished(berth))
        return fail(err, STATUS_DENIED, "the ticket has been used: a shipment's bytes pass only once");
    if (seconds_now() > berth->expires)
        return fail(err, STATUS_DENIED, "the ticket has expired: it lay unused for %g seconds (--lease)", dock->lease);
    return STATUS_OK;
}

Berth *dock_enter(Dock *dock, const Ticket *ticket, const Credentials *client, Error *err)
{
    pthread_mutex_lock(&dock->mutex);

    Berth *berth = find(dock, ticket);
    if (check_ticket(dock, berth, client, err) == STATUS_OK)
        berth->is_entered = true;
    else
        berth = NULL;
    pthread_mutex_unlock(&dock->mutex);
    return berth;
}

void dock_leave(Dock *dock, Berth *berth, uint32_t array, size_t moved)
{
    pthread_mutex_lock(&dock->mutex);
    if (moved) {
        berth->moved[array] += moved;
        berth->expires = seconds_now() + dock->lease;
    }
    berth->is_entered = false;
    pthread_cond_signal(&dock->left);
    pthread_mutex_unlock(&dock->mutex);
}
