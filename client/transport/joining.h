/* Finding the daemon and greeting it: at first, and again after it has restarted. */
#ifndef CLIENT_TRANSPORT_JOINING_H
#define CLIENT_TRANSPORT_JOINING_H

#include "client/transport/client.h"

enum {
    MOST_REPEATS = 5 /* of one call, in case it is what ends the daemon */
};

/* The client has its transport and its session. */
Status join_first(sparsed_client *client, const char *endpoint, const sparsed_connect_options *options);
void join_forget(sparsed_client *client);

/* Before a call: joins again if the connection has been lost since the last. */
Status join_if_lost(sparsed_client *client);
/* After a call's failure. If the daemon went away, comes back, and nothing that was under way forbids a repeat, the
 * status becomes STATUS_STALE and the client counts a restart. */
Status join_after_failure(sparsed_client *client, Status status);

/* For `for (Tries tries = {0}; try_again(&tries, client, status);) status = ...`, around a whole call whose temporary
 * objects or job a restart may end. */
typedef struct {
    bool only_once; /* the call reads what it writes */
    int count;
    uint64_t restarts;
} Tries;

bool try_again(Tries *tries, const sparsed_client *client, sparsed_status status);

#endif
