/* Gathers the figures that status and metrics show. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "daemon/objects/eviction.h"
#include "daemon/objects/unloaded.h"
#include "daemon/state/replica.h"
#include "rpc/text.h"

static int64_t resident_bytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");

    if (!file)
        return 0;

    const char *second = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    fclose(file);
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

static RankCensus own_census(const Device *device)
{
    RankCensus own = {.used = (int64_t)device->budget.used,
                      .peak = (int64_t)device->budget.peak,
                      .limit = (int64_t)device->budget.limit,
                      .host_limit = device->shares_host_memory ? 0 : (int64_t)device->host_budget.limit,
                      .reserved = (int64_t)device_reserved(device),
                      .resident = resident_bytes(),
                      .host_blocks = host_live_blocks(),
                      .cpu_seconds = (double)clock() / CLOCKS_PER_SEC};

    gethostname(own.host, sizeof own.host - 1);
    snprintf(own.device, sizeof own.device, "%s", device->description);
    text_clean(own.host);
    text_clean(own.device);
    return own;
}

static void count_objects(const Registry *registry, Census *census)
{
    census->matrices = census->vectors = census->solvers = census->cached_bytes = census->unloaded = 0;
    for (size_t i = 0; i < registry->count; i++) {
        const Object *object = registry->objects[i];

        census->matrices += object->type->kind == OBJECT_MATRIX;
        census->vectors += object->type->kind == OBJECT_VECTOR;
        census->solvers += object->type->kind == OBJECT_SOLVER;
        census->cached_bytes += object_cached_bytes(object);
        if (object->type->kind == OBJECT_UNLOADED && census->unloaded++ < UNLOADED_SHOWN)
            snprintf(census->unloaded_causes[census->unloaded - 1], ERROR_MESSAGE_SIZE, "%s",
                     as_unloaded(object)->cause.message);
    }
}

static void report_counters(const Replica *replica, Census *census)
{
    const StateDirectory *directory = replica->directory;

    census->counters = (Counters){.solves = replica->jobs.ended,
                                  .unsolved = replica->jobs.unsolved,
                                  .iterations = replica->jobs.iterations,
                                  .batched_solves = replica->jobs.batched,
                                  .batched_multiplies = replica->batched_multiplies,
                                  .evictions = replica->registry.evictions,
                                  .saves = directory ? directory->saves : 0,
                                  .failed_saves = directory ? directory->failed_saves : 0};
}

static void report_directory(const StateDirectory *directory, Census *census)
{
    census->unsaved = directory_is_behind(directory);
    census->saved_at = directory->saved_at;
    snprintf(census->save_error, sizeof census->save_error, "%s",
             directory->outcome.status ? directory->outcome.message : "");
    text_clean(census->save_error);
}

void replica_census(Replica *replica)
{
    RankCensus own = own_census(replica->group->device);
    Census *census = &replica->channel->census;
    int64_t bytes[TENANT_LIMIT];

    for (int i = 0; i < replica->tenants.count; i++)
        bytes[i] = (int64_t)replica->tenants.items[i].account.used;
    if (replica->tenants.count)
        comm_sum(replica->group, bytes, replica->tenants.count);
    comm_allgather(replica->group, &own, replica->ranks, sizeof own);

    channel_lock(replica->channel);
    census->number++;
    memcpy(census->ranks, replica->ranks, (size_t)census->rank_count * sizeof own);
    census->tenant_count = replica->tenants.count;
    for (int i = 0; i < replica->tenants.count; i++) {
        const Tenant *tenant = &replica->tenants.items[i];

        census->tenants[i] =
            (TenantCensus){.bytes = bytes[i], .quota = (int64_t)tenant->account.limit, .objects = tenant->objects};
        memcpy(census->tenants[i].name, tenant->name, TENANT_SIZE);
    }
    count_objects(&replica->registry, census);
    report_counters(replica, census);
    if (replica->directory)
        report_directory(replica->directory, census);
    channel_unlock(replica->channel);
    channel_ring(replica->channel);
}
