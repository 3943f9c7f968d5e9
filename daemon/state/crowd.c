/* Work that runs short lets go of all it has and waits. So as many run at once as fit, and the last one runs alone. */
#include "daemon/state/crowd.h"

#include "dist/comm/comm.h"
#include "kernels/pool.h"

void crowd_move(Crowd *crowd, Standing *standing, Standing next)
{
    crowd->working += (next == STANDING_WORKING) - (*standing == STANDING_WORKING);
    crowd->waiting += (next == STANDING_WAITING) - (*standing == STANDING_WAITING);
    if (next == STANDING_WAITING || !crowd->waiting)
        crowd->vacancies = 0;
    else if (next == STANDING_OUTSIDE && *standing == STANDING_WORKING)
        crowd->vacancies++;
    else if (next == STANDING_WORKING && *standing == STANDING_WAITING && crowd->vacancies)
        crowd->vacancies--;
    *standing = next;
}

static bool on_any_rank(Group *group, bool is_so)
{
    int64_t count = is_so;

    comm_sum(group, &count, 1);
    return count > 0;
}

bool crowd_holds_memory(const Crowd *crowd, Standing standing, Group *group)
{
    Charge on_device = device_charge(group->device, MEMORY_DEVICE), on_host = device_charge(group->device, MEMORY_HOST);
    size_t refused = account_last_refusal(on_device.tenant);

    return on_any_rank(
        group, (crowd->paused && refused <= pool_limit(group->device))
                   || (crowd->working > (standing == STANDING_WORKING)
                       && (charge_may_fit_later(&on_device, refused) || charge_may_fit_later(&on_host, refused))));
}

bool crowd_has_company(const Crowd *crowd, Group *group)
{
    return on_any_rank(group, crowd->waiting || crowd->working > 1);
}

bool crowd_is_in_way(const Crowd *crowd, size_t bytes, Group *group)
{
    Charge charge = device_charge(group->device, MEMORY_DEVICE);

    return on_any_rank(group, charge_room(&charge) < bytes
                                  && (crowd->paused || (crowd->working && charge_may_fit_later(&charge, bytes))));
}

bool crowd_admits(Crowd *crowd, Standing *standing, Group *group)
{
    if (*standing == STANDING_WAITING && on_any_rank(group, (crowd->working || crowd->paused) && !crowd->vacancies))
        return false;
    crowd_move(crowd, standing, STANDING_WORKING);
    return true;
}
