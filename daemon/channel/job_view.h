/* What a client may see of a job, so that the network thread can answer polls while the ranks work. */
#ifndef DAEMON_CHANNEL_JOB_VIEW_H
#define DAEMON_CHANNEL_JOB_VIEW_H

#include <stdatomic.h>

#include "daemon/base/caller.h"

#define JOB_STATE(name) SPARSED__JOB_INFO__STATE__STATE_##name

/* Only the main thread writes to it, and it holds the channel's lock for that. */
typedef struct JobView {
    struct JobView *next;
    uint64_t id, tag;
    const char *owner;
    char matrix[LABEL_SIZE], key[NAME_SIZE];
    bool detached;
    ScalarType type;
    int64_t rows;
    int32_t columns;
    Sparsed__JobInfo__State state;
    Status status;
    int64_t iterations;
    double relative_residual, setup_progress, accepted, ended, expires;
    atomic_bool cancelled; /* set by the network thread */
} JobView;

/* These take the list of all jobs, and on the network thread need the lock. */

/* NULL unless the caller may see the job. */
JobView *job_view_find(JobView *jobs, const Caller *caller, uint64_t id, Error *err);
/* Of all tenants for NULL. */
int64_t job_views_count(const JobView *jobs, const char *tenant, Sparsed__JobInfo__State state);
/* NULL without memory. */
Sparsed__JobInfo *job_describe(const JobView *jobs, const JobView *job, Arena *arena);
/* Makes it the only job of a result. */
Status job_describe_into(const JobView *jobs, const JobView *job, Arena *arena, Sparsed__Result *result, Error *err);

#endif
