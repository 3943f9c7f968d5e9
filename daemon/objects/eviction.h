/* Freeing the set-ups of objects' cached solvers when memory runs short. */
#ifndef DAEMON_OBJECTS_EVICTION_H
#define DAEMON_OBJECTS_EVICTION_H

#include "daemon/objects/registry.h"

/* Local. The bytes in the object's set-ups, summed over the ranks. */
int64_t object_cached_bytes(const Object *object);

/* Collective. After `refusal` for want of memory, frees the set-ups of up to 2^attempt solvers, least recently used
 * first. If it was the tenant's quota that refused, only those that the tenant pays for go. `tenant` and `spared` may
 * be NULL. False if nothing could be freed. */
bool evict_setups(Registry *registry, const Tenant *tenant, const Error *refusal, int attempt, const Solver *spared);

#endif
