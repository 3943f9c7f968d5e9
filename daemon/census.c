/* Gathers the figures that status and metrics show. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "daemon/registry.h"
#include "daemon/state/state.h"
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

static void count_objects(const Engine *engine, Census *census)
{
    census->matrices = census->vectors = census->solvers = census->cached_bytes = census->unloaded = 0;
    for (size_t i = 0; i < engine->object_count; i++) {
        const Object *object = engine->objects[i];

        census->matrices += object->kind == OBJECT_MATRIX;
        census->vectors += object->kind == OBJECT_VECTOR;
        census->solvers += object->kind == OBJECT_SOLVER;
        census->cached_bytes += object_cached_bytes(object);
        if (object->kind == OBJECT_UNLOADED && census->unloaded++ < UNLOADED_SHOWN)
            snprintf(census->unloaded_causes[census->unloaded - 1], ERROR_MESSAGE_SIZE, "%s",
                     state_unloaded_cause(object));
    }
}

void engine_census(Engine *engine)
{
    RankCensus own = own_census(engine->context->device);
    Census *census = &engine->channel->census;
    int64_t bytes[TENANT_LIMIT];

    for (int i = 0; i < engine->tenant_count; i++)
        bytes[i] = (int64_t)engine->tenants[i].account.used;
    if (engine->tenant_count)
        comm_sum(engine->context, bytes, engine->tenant_count);
    comm_allgather(engine->context, &own, engine->ranks, sizeof own);

    channel_lock(engine->channel);
    census->number++;
    memcpy(census->ranks, engine->ranks, (size_t)census->rank_count * sizeof own);
    census->tenant_count = engine->tenant_count;
    for (int i = 0; i < engine->tenant_count; i++) {
        const Tenant *tenant = &engine->tenants[i];

        census->tenants[i] =
            (TenantCensus){.bytes = bytes[i], .quota = (int64_t)tenant->account.limit, .objects = tenant->objects};
        memcpy(census->tenants[i].name, tenant->name, TENANT_SIZE);
    }
    count_objects(engine, census);
    census->counters = engine->counters;
    state_report(engine, census);
    channel_unlock(engine->channel);
    channel_ring(engine->channel);
}
