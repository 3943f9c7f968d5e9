/* Least recently used first, over the solvers of all objects. */
#include "daemon/objects/eviction.h"

#include <string.h>

#include "dist/comm/lane.h"
#include "kernels/pool.h"

static const CachedSolver *solvers_of(const Object *object)
{
    return (const CachedSolver *)((const char *)object + object->type->solvers_offset);
}

int64_t object_cached_bytes(const Object *object)
{
    const CachedSolver *cached = solvers_of(object);
    size_t bytes = 0;

    for (size_t i = 0; i < object->type->solver_count; i++)
        bytes += cached[i].solver ? solver_memory(cached[i].solver) : 0;
    return (int64_t)bytes;
}

/* The least recently used of those that were used after `after`, and that `payer` pays for unless that is NULL. */
static const CachedSolver *next_oldest(const Registry *registry, const Tenant *payer, uint64_t after)
{
    const CachedSolver *oldest = NULL;

    for (size_t i = 0; i < registry->count; i++) {
        const CachedSolver *cached = solvers_of(registry->objects[i]);
        int lane = registry->objects[i]->lane;

        if (lane && lane != registry->group->device->pause.lane)
            continue;
        for (const CachedSolver *end = cached + registry->objects[i]->type->solver_count; cached < end; cached++)
            if (cached->solver && cached->last_use > after && (!payer || cached->payer == payer)
                && (!oldest || cached->last_use < oldest->last_use))
                oldest = cached;
    }
    return oldest;
}

/* Collective. Whether any rank has gained memory, which may be workspace or an old version of the matrix. */
static bool evict(Group *group, Solver *solver)
{
    int64_t freed = (int64_t)pool_live_bytes(group->device);

    freed += (int64_t)solver_evict(solver);
    freed -= (int64_t)pool_live_bytes(group->device);
    comm_sum(group, &freed, 1);
    return freed > 0;
}

const Tenant *refused_payer(const Tenant *tenant, const Error *refusal)
{
    return strstr(refusal->message, tenant->quota_name) ? tenant : NULL;
}

bool evict_setups(Registry *registry, const Tenant *payer, int attempt, const Solver *spared)
{
    int64_t wanted = (int64_t)1 << (attempt < EVICT_ALL ? attempt : EVICT_ALL), evicted = 0;

    lane_meet(registry->group);
    for (const CachedSolver *cached = NULL;
         evicted < wanted && (cached = next_oldest(registry, payer, cached ? cached->last_use : 0));)
        evicted += cached->solver != spared && evict(registry->group, cached->solver);
    lane_leave_meeting(registry->group);
    registry->evictions += evicted;
    return evicted > 0;
}
