/* The daemon's status as a JSON object. Only an administrator sees other tenants. */
#include "daemon/front/status.h"

#include <jansson.h>
#include <string.h>

static json_t *device_json(int number, const RankCensus *rank)
{
    /* clang-format off */
    return json_pack("{si ss ss so so so so so so so so so so so sf sf}",
        "rank", number,
        "host", rank->host,
        "device", rank->device,
        "used_bytes", json_integer(rank->used),
        "peak_bytes", json_integer(rank->peak),
        "limit_bytes", json_integer(rank->limit),
        "host_limit_bytes", json_integer(rank->host_limit),
        "reserved_bytes", json_integer(rank->reserved),
        "resident_bytes", json_integer(rank->resident),
        "host_blocks", json_integer(rank->host_blocks),
        "matrices", json_integer(rank->matrices),
        "copies", json_integer(rank->copies),
        "vectors", json_integer(rank->vectors),
        "jobs", json_integer(rank->jobs),
        "busy_seconds", rank->busy_seconds,
        "cpu_seconds", rank->cpu_seconds);
    /* clang-format on */
}

static json_t *devices_json(const Census *census)
{
    json_t *list = json_array();

    for (int i = 0; i < census->rank_count; i++)
        json_array_append_new(list, device_json(i, &census->ranks[i]));
    return list;
}

static json_t *placement_json(const Census *census, const Caller *caller)
{
    json_t *list = json_array();

    for (const PlacedCensus *placed = census->placed; placed < census->placed + census->placed_count; placed++)
        if (caller_sees(caller, placed->owner))
            json_array_append_new(list, json_pack("{ss ss si si si}", "owner", placed->owner, "name", placed->name,
                                                  "first_rank", placed->home.first, "ranks", placed->home.count,
                                                  "copies", placed->copies));
    return list;
}

static json_t *memory_json(const Census *census)
{
    json_int_t used = 0, limit = 0;

    for (int i = 0; i < census->rank_count; i++) {
        used += census->ranks[i].used;
        limit += census->ranks[i].limit;
    }
    return json_pack("{sI sI so so}", "used_bytes", used, "limit_bytes", limit, "cached_bytes",
                     json_integer(census->cached_bytes), "evictions", json_integer(census->counters.evictions));
}

static json_t *queue_json(const Channel *channel)
{
    json_int_t requests = 0;

    for (const Envelope *envelope = channel->inbox; envelope; envelope = envelope->next)
        requests++;
    return json_pack("{sI so so so}", "requests", requests, "queued",
                     json_integer(job_views_count(channel->jobs, NULL, JOB_STATE(QUEUED))), "running",
                     json_integer(job_views_count(channel->jobs, NULL, JOB_STATE(RUNNING))), "done",
                     json_integer(job_views_count(channel->jobs, NULL, JOB_STATE(DONE))));
}

static json_t *tenants_json(const Desk *desk, const Caller *caller)
{
    const Channel *channel = desk->channel;
    json_t *list = json_array();

    for (int i = 0; i < channel->census.tenant_count; i++) {
        const TenantCensus *tenant = &channel->census.tenants[i];
        int64_t jobs = job_views_count(channel->jobs, tenant->name, JOB_STATE(QUEUED))
                       + job_views_count(channel->jobs, tenant->name, JOB_STATE(RUNNING));

        if (caller_sees(caller, tenant->name))
            json_array_append_new(list, json_pack("{ss sf so so so so so}", "name", tenant->name, "compute_seconds",
                                                  tenant->compute_seconds, "used_bytes", json_integer(tenant->bytes),
                                                  "quota_bytes", json_integer(tenant->quota), "objects",
                                                  json_integer(tenant->objects), "jobs", json_integer(jobs), "clients",
                                                  json_integer(sessions_count(&desk->sessions, tenant->name))));
    }
    return list;
}

static json_t *state_json(const Desk *desk, const Caller *caller)
{
    const Census *census = &desk->channel->census;

    if (!desk->config->state_dir)
        return json_null();

    json_t *unloaded = json_array();
    for (int i = 0; caller->administrator && i < census->unloaded && i < UNLOADED_SHOWN; i++)
        json_array_append_new(unloaded, json_string(census->unloaded_causes[i]));
    return json_pack("{so? sb sf so ss so}", "directory", json_string(desk->config->state_dir), "unsaved",
                     census->unsaved, "saved_at", census->saved_at, "saves", json_integer(census->counters.saves),
                     "last_error", census->save_error, "unloaded", unloaded);
}

char *status_text(const Desk *desk, const Caller *caller)
{
    const Census *census = &desk->channel->census;
    json_t *objects = json_pack("{so so so}", "matrices", json_integer(census->matrices), "vectors",
                                json_integer(census->vectors), "solvers", json_integer(census->solvers));
    /* clang-format off */
    json_t *status = json_pack("{ss ss ss ss si so? sf ss sb so so so so so so so so}",
        "version", SPARSED_VERSION,
        "backend", census->backend,
        "backend_reason", census->reason,
        "halos", census->halo_route,
        "ranks", census->rank_count,
        "endpoint", json_string(desk->address.endpoint),
        "uptime_seconds", seconds_now() - desk->started,
        "tenant", caller->tenant,
        "administrator", caller->administrator,
        "clients", json_integer(sessions_count(&desk->sessions, NULL)),
        "devices", devices_json(census),
        "memory", memory_json(census),
        "objects", objects,
        "placement", placement_json(census, caller),
        "queue", queue_json(desk->channel),
        "tenants", tenants_json(desk, caller),
        "state", state_json(desk, caller));
    /* clang-format on */
    char *text = status ? json_dumps(status, JSON_REAL_PRECISION(13)) : NULL;

    json_decref(status);
    return text;
}
