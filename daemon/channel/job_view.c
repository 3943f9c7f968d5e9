/* Finds, counts and describes jobs. */
#include "daemon/channel/job_view.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

JobView *job_view_find(JobView *jobs, const Caller *caller, uint64_t id, Error *err)
{
    for (JobView *job = jobs; job; job = job->next)
        if (job->id == id && caller_sees(caller, job->owner))
            return job;
    error_set(err, STATUS_NOT_FOUND,
              "you have no job %" PRIu64 ": it was forgotten, expired, ended with its client or with an earlier daemon",
              id);
    return NULL;
}

static int32_t queue_position(const JobView *jobs, const JobView *job)
{
    int32_t position = 1;

    for (const JobView *other = jobs; other != job; other = other->next)
        position += other->state == JOB_STATE(QUEUED) && other->owner == job->owner;
    return position;
}

Sparsed__JobInfo *job_describe(const JobView *jobs, const JobView *job, Arena *arena)
{
    Sparsed__JobInfo *info = arena_message(arena, &sparsed__job_info__descriptor);
    bool done = job->state == JOB_STATE(DONE);
    double now = seconds_now();

    if (!info)
        return NULL;
    info->job = job->id;
    info->state = job->state;
    info->status = (Sparsed__Status)job->status;
    info->queue_position = job->state == JOB_STATE(QUEUED) ? queue_position(jobs, job) : 0;
    info->iterations = job->iterations;
    info->relative_residual = job->relative_residual;
    info->setup_progress = job->setup_progress;
    info->tag = job->tag;
    info->seconds = (done ? job->ended : now) - job->accepted;
    info->expires_in = done ? fmax(job->expires - now, 0) : 0;
    info->detached = job->detached;
    info->type = (Sparsed__Type)job->type;
    info->rows = job->rows;
    info->columns = job->columns;
    info->owner = arena_text(arena, job->owner);
    info->matrix = arena_text(arena, job->matrix);
    info->key = arena_text(arena, job->key);
    return info->owner && info->matrix && info->key ? info : NULL;
}

Status job_describe_into(const JobView *jobs, const JobView *job, Arena *arena, Sparsed__Result *result, Error *err)
{
    result->jobs = arena_alloc(arena, sizeof(void *));
    if (!result->jobs || !(result->jobs[0] = job_describe(jobs, job, arena)))
        return fail(err, STATUS_NO_MEMORY, "no memory for the reply");
    result->n_jobs = 1;
    return STATUS_OK;
}

int64_t job_views_count(const JobView *jobs, const char *tenant, Sparsed__JobInfo__State state)
{
    int64_t count = 0;

    for (const JobView *job = jobs; job; job = job->next)
        count += job->state == state && (!tenant || !strcmp(job->owner, tenant));
    return count;
}
