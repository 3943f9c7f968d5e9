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
    RankCensus own = {.used = (int64_t)account_used(&device->budget),
                      .peak = (int64_t)account_peak(&device->budget),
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

/* Adds what this rank has a part of. */
static void count_holdings(const Replica *replica, RankCensus *own)
{
    own->busy_seconds = replica->busy_seconds;
    for (const Site *site = replica->sites; site < replica->sites + replica->site_count; site++) {
        for (size_t i = 0; i < site->registry.count; i++) {
            own->matrices += site->registry.objects[i]->type->kind == OBJECT_MATRIX;
            own->vectors += site->registry.objects[i]->type->kind == OBJECT_VECTOR;
        }
        FOR_EACH_JOB (job, &site->jobs)
            own->jobs += !job_is_done(job);
    }
}

static void note_place(const Record *record, Census *census)
{
    for (int i = 0; record->base.type->kind == OBJECT_MATRIX && i < record->copy_count; i++)
        FOR_EACH_RANK (rank, record->copies[i])
            census->ranks[rank].copies++;
    if (!record->base.name[0] || census->placed_count == PLACED_SHOWN)
        return;

    PlacedCensus *placed = &census->placed[census->placed_count++];
    *placed = (PlacedCensus){.home = record->home, .copies = record->copy_count};
    memcpy(placed->owner, record->base.owner->name, TENANT_SIZE);
    memcpy(placed->name, record->base.name, NAME_SIZE);
}

static void count_objects(const Registry *catalog, Census *census)
{
    census->matrices = census->vectors = census->solvers = census->unloaded = census->placed_count = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        const Object *object = catalog->objects[i];

        census->matrices += object->type->kind == OBJECT_MATRIX;
        census->vectors += object->type->kind == OBJECT_VECTOR;
        census->solvers += object->type->kind == OBJECT_SOLVER;
        if (as_record(object))
            note_place(as_record(object), census);
        if (object->type->kind == OBJECT_UNLOADED && census->unloaded++ < UNLOADED_SHOWN)
            snprintf(census->unloaded_causes[census->unloaded - 1], ERROR_MESSAGE_SIZE, "%s",
                     as_unloaded(object)->cause.message);
    }
}

/* All that is summed over the ranks. */
typedef struct {
    Counters counters;
    int64_t cached_bytes, tenant_bytes[TENANT_LIMIT], tenant_microseconds[TENANT_LIMIT];
} Totals;

/* A group's figures come from its leader. */
static void add_site(const Site *site, Totals *totals)
{
    totals->counters.solves += site->jobs.ended;
    totals->counters.unsolved += site->jobs.unsolved;
    totals->counters.iterations += site->jobs.iterations;
    totals->counters.batched_solves += site->jobs.batched;
    totals->counters.batched_multiplies += site->batched_multiplies;
    totals->counters.evictions += site->registry.evictions;
    for (size_t i = 0; i < site->registry.count; i++)
        totals->cached_bytes += object_cached_bytes(site->registry.objects[i]);
}

/* Collective. */
static void sum_totals(const Replica *replica, Totals *totals)
{
    for (int i = 0; i < replica->tenants.count; i++) {
        const Account *account = &replica->tenants.items[i].account;

        totals->tenant_bytes[i] = (int64_t)account_used(account);
        totals->tenant_microseconds[i] = (int64_t)(1e6 * account_compute(account));
    }
    for (const Site *site = replica->sites; site < replica->sites + replica->site_count; site++)
        if (site->group->rank == 0)
            add_site(site, totals);
    comm_sum(replica->group, (int64_t *)totals, sizeof *totals / sizeof(int64_t));
}

static void report_directory(const StateDirectory *directory, Census *census)
{
    census->counters.saves = directory->saves_done;
    census->counters.failed_saves = directory->failed_saves;
    census->saved_at = directory->saved_at;
    snprintf(census->save_error, sizeof census->save_error, "%s",
             directory->outcome.status ? directory->outcome.message : "");
    text_clean(census->save_error);
}

void replica_census(Replica *replica)
{
    RankCensus own = own_census(replica->group->device);
    Census *census = &replica->channel->census;
    Totals totals = {0};

    count_holdings(replica, &own);
    sum_totals(replica, &totals);
    comm_allgather(replica->group, &own, replica->ranks, sizeof own);

    channel_lock(replica->channel);
    census->number++;
    memcpy(census->ranks, replica->ranks, (size_t)census->rank_count * sizeof own);
    census->tenant_count = replica->tenants.count;
    for (int i = 0; i < replica->tenants.count; i++) {
        const Tenant *tenant = &replica->tenants.items[i];

        census->tenants[i] = (TenantCensus){.bytes = totals.tenant_bytes[i],
                                            .quota = (int64_t)tenant->account.limit,
                                            .objects = tenant->objects,
                                            .compute_seconds = 1e-6 * (double)totals.tenant_microseconds[i]};
        memcpy(census->tenants[i].name, tenant->name, TENANT_SIZE);
    }
    count_objects(&replica->catalog.registry, census);
    census->counters = totals.counters;
    census->counters.pauses = replica->pauses;
    census->cached_bytes = totals.cached_bytes;
    census->unsaved = replica->ledger.changed != NULL;
    if (replica->directory)
        report_directory(replica->directory, census);
    channel_unlock(replica->channel);
    channel_ring(replica->channel);
}
