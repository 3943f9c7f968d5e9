/* Makes and ends a rank's state. */
#include "daemon/state/replica.h"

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
    replica->registry.group = group;
    replica->ranks = host_calloc((size_t)group->size, sizeof *replica->ranks);
    if (!replica->ranks)
        return fail(err, STATUS_NO_MEMORY, "no memory for the daemon");

    Status status = wire_random(&replica->instance, sizeof replica->instance, err);
    return status == STATUS_OK ? channel_create(group->size, &replica->channel, err) : status;
}

Status replica_create(Group *group, const Config *config, const Log *log, Replica **out, Error *err)
{
    Status status = comm_agree(group, prepare(group, config, log, out, err), err);
    Replica *replica = *out;

    if (status != STATUS_OK || !replica)
        return status;
    comm_broadcast(group, &replica->instance, sizeof replica->instance);
    replica->registry.last_handle = replica->instance >> SERIAL_BITS << SERIAL_BITS;
    /* Job numbers are short enough to type, and start where those of an earlier run are unlikely to lie. */
    replica->jobs = (JobTable){.registry = &replica->registry,
                               .channel = replica->channel,
                               .config = config,
                               .last_id = (100000 + replica->instance % 900000) * 1000};
    group->stuck_seconds = config->stuck_seconds;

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
    return directory_open(replica->config->state_dir, &replica->registry, replica->log, replica->instance,
                          &replica->directory, err);
}

void replica_close_directory(Replica *replica)
{
    directory_close(replica->directory);
    replica->directory = NULL;
}

void replica_destroy(Replica *replica)
{
    if (!replica)
        return;
    while (replica->jobs.channel && job_first(&replica->jobs))
        job_drop(&replica->jobs, job_first(&replica->jobs));
    registry_close(&replica->registry);
    replica->group->device->account = NULL;
    replica_close_directory(replica);
    channel_destroy(replica->channel);
    host_free(replica->ranks);
    host_free(replica);
}
