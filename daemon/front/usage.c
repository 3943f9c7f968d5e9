/* A census needs all ranks, so one is asked for only every few seconds, and never of an idle daemon. */
#include "daemon/front/usage.h"

enum {
    USAGE_SECONDS = 10
};

void usage_log(Usage *usage, Channel *channel, const Log *log)
{
    for (int i = 0;; i++) {
        channel_lock(channel);

        bool exists = i < channel->census.tenant_count;
        TenantCensus tenant = exists ? channel->census.tenants[i] : (TenantCensus){0};
        channel_unlock(channel);
        if (!exists)
            return;
        if (tenant.compute_seconds > usage->logged[i])
            log_usage(log, tenant.name, usage->logged[i] = tenant.compute_seconds, tenant.bytes);
    }
}

void usage_tend(Usage *usage, Channel *channel, const Log *log, double now)
{
    channel_lock(channel);

    bool has_jobs = job_views_count(channel->jobs, NULL, JOB_STATE(RUNNING)) > 0;
    uint64_t census = channel->census.number;
    channel_unlock(channel);
    if (usage->awaited && census >= usage->awaited) {
        usage->awaited = 0;
        usage_log(usage, channel, log);
    }
    if (now >= usage->next) {
        usage->next = now + USAGE_SECONDS;
        if (usage->is_busy) {
            usage->awaited = census + 1;
            channel_tell(channel, NEWS_CENSUS);
        }
        usage->is_busy = false;
    }
    usage->is_busy |= has_jobs;
}
