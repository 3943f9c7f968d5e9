/* Freeing the set-ups of objects' cached solvers when memory runs short. */
#ifndef DAEMON_OBJECTS_EVICTION_H
#define DAEMON_OBJECTS_EVICTION_H

#include "daemon/objects/registry.h"

/* Local. The bytes in the object's set-ups, summed over the ranks. */
int64_t object_cached_bytes(const Object *object);

enum {
    EVICT_ALL = 32 /* an attempt */
};

/* The tenant, if it was its quota that refused memory; or else NULL. */
const Tenant *refused_payer(const Tenant *tenant, const Error *refusal);

/* Collective. Frees the set-ups of up to 2^attempt solvers, least recently used first, and with a `payer` only those
 * that it pays for. `spared` may be NULL. False if nothing could be freed. */
bool evict_setups(Registry *registry, const Tenant *payer, int attempt, const Solver *spared);

#endif
