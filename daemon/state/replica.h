/* All that a rank's main thread holds. It has a Site for each group that it belongs to, with that group's objects and
 * jobs. Rank 0 also has the catalog and the roster, which list those of all groups. */
#ifndef DAEMON_STATE_REPLICA_H
#define DAEMON_STATE_REPLICA_H

#include "daemon/channel/dock.h"
#include "daemon/state/directory.h"
#include "daemon/state/roster.h"

enum {
    SERIAL_BITS = 40, /* of a handle; the others repeat part of the instance id */
    MOST_SITES = 32,
};

/* The ranks of a group run the same code on their sites in the same order. So a check of a site gives the same result
 * on all of them, and needs no agreement. */
typedef struct {
    Place place;
    Group *group;
    Registry registry;
    JobTable jobs;
    int64_t batched_multiplies;
} Site;

typedef struct {
    Group *group; /* of all ranks */
    const Config *config;
    const Log *log; /* NULL except on rank 0 */
    Channel *channel;
    Dock *dock;        /* NULL if the rank has no endpoint of its own */
    uint64_t instance; /* tells this run of the daemon from others */

    Tenants tenants;
    Catalog catalog;
    Roster roster;
    Crowd crowd;
    Site sites[MOST_SITES]; /* smallest first */
    int site_count;
    Ledger ledger;
    StateDirectory *directory; /* NULL without one */
    double busy_seconds;       /* spent on orders */
    int64_t pauses;            /* of orders, on rank 0 */
    RankCensus *ranks;         /* room to gather a census in */
} Replica;

/* Both are collective. After a failure, destroy *out all the same. */
Status replica_create(Group *group, const Config *config, const Log *log, Replica **out, Error *err);
void replica_destroy(Replica *replica);

static inline Place replica_everywhere(const Replica *replica)
{
    return (Place){0, replica->group->size};
}

/* NULL unless this rank is in the place. */
Site *replica_site(Replica *replica, Place place);

/* Collective. Frees the idle set-ups of every group that has a rank in `place`; with a `payer`, those that it pays for.
 */
void replica_evict(Replica *replica, Place place, const Tenant *payer);

/* Collective. Opens the state directory, if the settings name one. */
Status replica_open_directory(Replica *replica, Error *err);
/* Gives up its lock, so that the next daemon can start. */
void replica_close_directory(Replica *replica);

/* Collective. Publishes every rank's figures in the channel. */
void replica_census(Replica *replica);

#endif
