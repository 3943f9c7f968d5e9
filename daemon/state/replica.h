/* All that a rank's main thread holds: the tenants, objects, jobs and saved state.
 *
 * Every rank has a replica, and runs the same code on it in the same order. So a check of this state gives the same
 * result everywhere, and needs no agreement. */
#ifndef DAEMON_STATE_REPLICA_H
#define DAEMON_STATE_REPLICA_H

#include "daemon/state/directory.h"
#include "daemon/state/jobs.h"

enum {
    SERIAL_BITS = 40 /* of a handle; the others repeat part of the instance id */
};

typedef struct {
    Group *group;
    const Config *config;
    const Log *log; /* NULL except on rank 0 */
    Channel *channel;
    uint64_t instance; /* tells this run of the daemon from others */

    Tenants tenants;
    Registry registry;
    JobTable jobs;
    StateDirectory *directory; /* NULL without one */
    int64_t batched_multiplies;
    RankCensus *ranks; /* room to gather a census in */
} Replica;

/* Both are collective. After a failure, destroy *out all the same. */
Status replica_create(Group *group, const Config *config, const Log *log, Replica **out, Error *err);
void replica_destroy(Replica *replica);

/* Collective. Opens the state directory, if the settings name one. */
Status replica_open_directory(Replica *replica, Error *err);
/* Gives up its lock, so that the next daemon can start. */
void replica_close_directory(Replica *replica);

/* Collective. Publishes every rank's figures in the channel. */
void replica_census(Replica *replica);

#endif
