/* Makes and ends a rank's state. */
#include "daemon/state/replica.h"

#include "daemon/objects/eviction.h"
#include "dist/comm/subgroup.h"
#include "rpc/text.h"

static Status prepare(Group *group, const Config *config, const Log *log, Replica **out, Error *err)
{
    Replica *replica = *out = host_calloc(1, sizeof *replica);

    if (!replica)
        return fail(err, STATUS_NO_MEMORY, "no memory for the daemon");
    replica->group = group;
    replica->config = config;
    replica->log = group->rank == 0 ? log : NULL;
    replica->tenants.config = config;
    replica->catalog.registry = (Registry){.group = group->alone, .is_catalog = true};
    replica->catalog.loads = host_calloc((size_t)group->size, sizeof *replica->catalog.loads);
    replica->ranks = host_calloc((size_t)group->size, sizeof *replica->ranks);
    if (!replica->ranks || !replica->catalog.loads)
        return fail(err, STATUS_NO_MEMORY, "no memory for the daemon");

    Status status = wire_random(&replica->instance, sizeof replica->instance, err);
    return status == STATUS_OK ? channel_create(group->size, &replica->channel, err) : status;
}

/* Collective over the place. */
static Status add_site(Replica *replica, Place place, const int *ranks, Error *err)
{
    Group *world = replica->group, *group = place.count == world->size ? world : world->alone;
    Site *site = &replica->sites[replica->site_count];

    if (place.count != group->size && group_create(world, ranks + place.first, place.count, &group, err) != STATUS_OK)
        return err->status;
    *site = (Site){.place = place, .group = group, .registry.group = group};
    site->jobs =
        (JobTable){.registry = &site->registry,
                   .crowd = &replica->crowd,
                   .has_neighbours = (world->size > 1 && world->min_rows_per_rank) || replica->config->state_dir};
    replica->site_count++;
    return registry_make_room(&site->registry, err);
}

/* Collective. */
static Status add_sites(Replica *replica, Error *err)
{
    Group *world = replica->group;
    int *ranks = host_alloc((size_t)world->size, sizeof *ranks);
    Status status = comm_agree(world, ranks ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for the daemon"), err);

    for (int rank = 0; ranks && rank < world->size; rank++)
        ranks[rank] = rank;
    for (int count = 1; status == STATUS_OK && world->min_rows_per_rank && count < world->size; count *= 2) {
        Place place = {world->rank / count * count, count};

        status = comm_agree(world,
                            place.first + count <= world->size ? add_site(replica, place, ranks, err) : STATUS_OK, err);
    }
    if (status == STATUS_OK)
        status = comm_agree(world, add_site(replica, replica_everywhere(replica), ranks, err), err);
    host_free(ranks);
    return status;
}

Site *replica_site(Replica *replica, Place place)
{
    for (Site *site = replica->sites; site < replica->sites + replica->site_count; site++)
        if (place_equal(site->place, place))
            return site;
    return NULL;
}

void replica_evict(Replica *replica, Place place, const Tenant *payer)
{
    for (Site *site = replica->sites; site < replica->sites + replica->site_count; site++)
        if (places_overlap(site->place, place))
            evict_setups(&site->registry, payer, EVICT_ALL, NULL);
}

Status replica_create(Group *group, const Config *config, const Log *log, Replica **out, Error *err)
{
    Status status = comm_agree(group, prepare(group, config, log, out, err), err);
    Replica *replica = *out;

    if (status != STATUS_OK || !replica)
        return status;
    comm_broadcast(group, &replica->instance, sizeof replica->instance);
    replica->catalog.registry.last_handle = replica->instance >> SERIAL_BITS << SERIAL_BITS;
    /* Job numbers are short enough to type, and start where those of an earlier run are unlikely to lie. */
    replica->roster = (Roster){.catalog = &replica->catalog,
                               .channel = replica->channel,
                               .ledger = &replica->ledger,
                               .config = config,
                               .last_id = (100000 + replica->instance % 900000) * 1000};
    group->stuck_seconds = config->stuck_seconds;
    if (add_sites(replica, err) != STATUS_OK)
        return err->status;

    replica->channel->host_budget = device_charge(group->device, MEMORY_HOST).budget;
    replica->channel->tenants = &replica->tenants;

    Census *census = &replica->channel->census;
    snprintf(census->backend, sizeof census->backend, "%s", device_backend_name(group->device));
    snprintf(census->reason, sizeof census->reason, "%s", group->device->reason);
    text_clean(census->reason);
    snprintf(census->halo_route, sizeof census->halo_route, "%s", group->halo_route);
    census->is_fallback = group->device->is_fallback;
    replica_census(replica);
    return STATUS_OK;
}

Status replica_open_directory(Replica *replica, Error *err)
{
    replica->channel->is_restoring = replica->ledger.is_kept = replica->config->state_dir != NULL;
    return directory_open(replica->config->state_dir, replica->group, replica->log, replica->instance,
                          &replica->directory, err);
}

void replica_close_directory(Replica *replica)
{
    directory_close(replica->directory);
    replica->directory = NULL;
}

static void close_site(const Replica *replica, Site *site)
{
    while (job_first(&site->jobs))
        job_drop(&site->jobs, job_first(&site->jobs));
    registry_close(&site->registry);
    if (site->group != replica->group && site->group != replica->group->alone)
        group_destroy(site->group);
}

void replica_destroy(Replica *replica)
{
    if (!replica)
        return;
    while (replica->roster.channel && replica->channel->jobs)
        roster_drop(&replica->roster, (JobRecord *)replica->channel->jobs);
    registry_close(&replica->catalog.registry);
    for (Site *site = replica->sites; site < replica->sites + replica->site_count; site++)
        close_site(replica, site);
    replica->group->device->account = NULL;
    replica_close_directory(replica);
    ledger_close(&replica->ledger);
    channel_destroy(replica->channel);
    host_free(replica->catalog.loads);
    host_free(replica->ranks);
    host_free(replica);
}
