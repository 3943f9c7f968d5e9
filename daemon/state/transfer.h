/* Takes an object from one group to another. The first describes it as for a save, the pieces go from host memory to
 * host memory, and the second restores it. */
#ifndef DAEMON_STATE_TRANSFER_H
#define DAEMON_STATE_TRANSFER_H

#include "daemon/state/replica.h"

typedef struct {
    uint64_t handle;
    ObjectKind kind;
    Place from, to;
    bool moves; /* the first group then destroys its own */
} Transfer;

static inline bool transfer_involves(const Transfer *transfer, int rank)
{
    return rank == 0 || place_has(transfer->from, rank) || place_has(transfer->to, rank);
}

/* Collective over the ranks that it involves. A failure changes nothing. */
Status transfer_run(Replica *replica, const Transfer *transfer, Tenant *owner, Error *err);

/* Collective over the site. The "content" of the object, with its pieces in the writer, or NULL. In transit, its
 * temporaries count against no quota and no budget, since a full one must not keep its objects from being used. */
json_t *site_export(Site *site, uint64_t handle, StoreWriter *writer);

/* Collective over the site. Makes an object of its "content". */
Status site_import(Site *site, const ObjectType *type, uint64_t handle, Tenant *owner, const json_t *content,
                   StoreReader reader, Error *err);

/* Local. Sends JSON to another rank, and receives it. Where either lacks memory, or `json` is NULL, NULL arrives. */
void json_send(Group *group, int to, const json_t *json);
json_t *json_receive(Group *group, int from);
/* Collective. A reference to rank 0's JSON on every rank, or NULL on all. */
json_t *json_broadcast(Group *group, json_t *json);

#endif
