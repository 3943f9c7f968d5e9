/* All that a rank's main thread shares with its porter, the thread that serves the rank's own endpoint: where clients
 * find it, and a berth for the rank's share of each shipment. */
#ifndef DAEMON_CHANNEL_DOCK_H
#define DAEMON_CHANNEL_DOCK_H

#include <pthread.h>

#include "daemon/base/caller.h"
#include "rpc/buffer.h"

/* The main thread sets the first group of fields, and leaves the others zero. */
typedef struct Berth {
    Ticket ticket;
    Credentials holder; /* the one client that may use the ticket */
    int tenant;         /* its number */
    bool is_outgoing;   /* the client fetches the arrays */
    char *arrays[WIRE_SHIPMENT_ARRAYS];
    size_t sizes[WIRE_SHIPMENT_ARRAYS]; /* in bytes */
    /* The porter calls it for the bytes of each piece that has come in. */
    void (*screen)(void *context, int array, size_t first, size_t end);
    void *context;

    struct Berth *next;
    size_t moved[WIRE_SHIPMENT_ARRAYS]; /* each byte passes once, in order */
    double expires;
    int buffer;    /* the descriptor of the client's shared buffer, or -1 */
    Meter *window; /* bytes in unread replies; its parent is the tenant's */
    bool is_entered;
} Berth;

typedef struct {
    char host[HOST_SIZE];
    int port;
} Listener;

typedef struct {
    /* These do not change once the porter runs. */
    double lease;
    char host_name[HOST_SIZE];
    bool is_on_first_host; /* that of rank 0 */
    char ipc_endpoint[ENDPOINT_SIZE], counter_name[COUNTER_NAME_SIZE];
    char public_key[KEY_SIZE];
    size_t listener_count;
    Listener listeners[SERVER_ENDPOINTS];

    pthread_mutex_t mutex;
    pthread_cond_t left;
    Berth *berths;
    Meter *windows[TENANT_LIMIT];
} Dock;

/* How one client reaches a rank. The endpoint is empty if it cannot. */
typedef struct {
    char endpoint[ENDPOINT_SIZE], public_key[KEY_SIZE];
    char counter_name[COUNTER_NAME_SIZE]; /* only for a client on the rank's host */
} Directions;

void dock_init(Dock *dock);
void dock_close(Dock *dock); /* when it has no berths */

/* The main thread's side. After dock_remove() the porter does not touch the berth or its arrays. */
Directions dock_directions(const Dock *dock, const Credentials *client);
Status dock_add(Dock *dock, Berth *berth, Error *err);
bool dock_is_filled(Dock *dock, const Berth *berth);
void dock_remove(Dock *dock, Berth *berth);

/* The porter's side. Only the holder of some ticket may connect. */
PeerCheck dock_admits;
/* Takes the descriptor. */
BufferTaker dock_attach;
/* The ticket's berth, which is the porter's until it leaves; or NULL. Leaving renews the ticket if bytes have moved. */
Berth *dock_enter(Dock *dock, const Ticket *ticket, const Credentials *client, Error *err);
void dock_leave(Dock *dock, Berth *berth, uint32_t array, size_t moved);

#endif
