/* The daemon's sockets, and the connection file that leads to them. */
#ifndef DAEMON_FRONT_ENDPOINTS_H
#define DAEMON_FRONT_ENDPOINTS_H

#include <limits.h>

#include "daemon/front/desk.h"

/* How rank 0 listens, which the other ranks follow. */
typedef struct {
    char host_name[HOST_SIZE], counter_name[COUNTER_NAME_SIZE];
    bool has_ipc, takes_keys;
    size_t host_count;
    char hosts[SERVER_ENDPOINTS][HOST_SIZE]; /* the addresses of its TCP endpoints */
} Listening;

typedef struct {
    Server *server;
    Listening listening;
    char keys_path[PATH_MAX];
    char connection_path[PATH_MAX]; /* empty until the file is written */
} Endpoints;

/* Reads the keys, binds every endpoint and writes the connection file. It fills the desk's identities and address. */
Status endpoints_open(Endpoints *endpoints, Desk *desk, Error *err);
/* Removes the connection file, and leaves a note for clients to wait for the next. */
void endpoints_retire(const Endpoints *endpoints, const Config *config);

/* Whether anyone but the owner could connect. */
bool endpoints_are_shared(Desk *desk);

#endif
