/* Follows the jobs' news, and counts them against their tenants and ranks. */
#include "daemon/state/roster.h"

#include <inttypes.h>
#include <math.h>

static const double REST_SECONDS = 0.002, MEMORY_REST_SECONDS = 0.02;

static Status check_room(const Roster *roster, const Tenant *tenant, Error *err)
{
    int64_t limit = roster->config->queue_limit;

    if (tenant->unfinished_jobs >= limit)
        return fail(err, STATUS_LIMIT,
                    "the queue is full: %s has %" PRId64 " unfinished jobs, which is the limit (--queue-limit)",
                    tenant->name, limit);
    if (tenant->kept_jobs >= KEPT_JOB_LIMIT)
        return fail(err, STATUS_LIMIT, "%s has %d finished jobs, which is the limit; forget some", tenant->name,
                    KEPT_JOB_LIMIT);
    return STATUS_OK;
}

static void count_state(const Roster *roster, const JobRecord *job, int change)
{
    int unfinished = job_record_is_done(job) ? 0 : change;

    job->owner->unfinished_jobs += unfinished;
    job->owner->running_jobs += job->view.state == JOB_STATE(RUNNING) ? change : 0;
    job->owner->kept_jobs += change - unfinished;
    FOR_EACH_RANK (rank, job->place)
        roster->catalog->loads[rank].jobs += unfinished;
}

/* In the order of their numbers. */
static JobRecord *enlist(Roster *roster, const JobRecord *draft, Error *err)
{
    JobView **link = &roster->channel->jobs;
    JobRecord *job = host_alloc(1, sizeof *job);

    if (!job) {
        error_set(err, STATUS_NO_MEMORY, "no memory for a job");
        return NULL;
    }
    *job = *draft;
    if (job->view.detached && ledger_add(roster->ledger, job, true, &job->line, err) != STATUS_OK) {
        host_free(job);
        return NULL;
    }
    job->view.id = draft->view.id ? draft->view.id : roster->last_id + 1;
    job->view.owner = job->owner->name;
    job->view.relative_residual = 1;
    roster->last_id = job->view.id > roster->last_id ? job->view.id : roster->last_id;
    /* The job whose last turn is oldest goes next. Turns are numbered in steps of two, so that a new job can be put
     * behind all that are waiting, yet ahead of the one that has just had a turn. */
    job->last_turn = roster->last_turn ? roster->last_turn - 1 : 0;
    count_state(roster, job, 1);
    while (*link && (*link)->id < job->view.id)
        link = &(*link)->next;
    job->view.next = *link;
    channel_lock(roster->channel);
    *link = &job->view;
    channel_unlock(roster->channel);
    return job;
}

JobRecord *roster_add(Roster *roster, JobRecord *draft, Error *err)
{
    draft->view.accepted = seconds_now();
    return check_room(roster, draft->owner, err) == STATUS_OK ? enlist(roster, draft, err) : NULL;
}

size_t roster_count(const Roster *roster)
{
    size_t count = 0;

    FOR_EACH_JOB_RECORD (job, roster)
        count++;
    return count;
}

JobRecord *roster_get(const Roster *roster, uint64_t id)
{
    FOR_EACH_JOB_RECORD (job, roster)
        if (job->view.id == id)
            return job;
    return NULL;
}

void roster_set_running(Roster *roster, JobRecord *job)
{
    count_state(roster, job, -1);
    channel_lock(roster->channel);
    job->view.state = JOB_STATE(RUNNING);
    channel_unlock(roster->channel);
    count_state(roster, job, 1);
}

static void publish(Roster *roster, JobView *view, const JobNews *news, double time)
{
    channel_lock(roster->channel);
    view->state = news->state;
    view->status = news->status;
    view->type = news->type;
    view->rows = news->rows;
    view->columns = news->columns;
    view->iterations = news->iterations;
    view->relative_residual = news->relative_residual;
    view->setup_progress = news->setup_progress;
    view->ended = time;
    view->expires = seconds_now() + roster->config->keep_results;
    channel_unlock(roster->channel);
}

static void take(Roster *roster, JobRecord *job, const JobNews *news, double time)
{
    count_state(roster, job, -1);
    publish(roster, &job->view, news, time);
    count_state(roster, job, 1);
    job->news = *news;
}

JobRecord *roster_restore(Roster *roster, const JobRecord *draft, const JobNews *news, double kept, Error *err)
{
    JobRecord *job = enlist(roster, draft, err);

    if (!job)
        return NULL;
    take(roster, job, news, draft->view.ended);
    channel_lock(roster->channel);
    job->view.expires -= fmax(kept, 0);
    channel_unlock(roster->channel);
    return job;
}

/* The job's end and its output are saved together. */
static void record_end(Roster *roster, JobRecord *job)
{
    const JobNews *news = &job->news;
    Record *output =
        record_get(roster->catalog, news->status == STATUS_OK ? news->outputs.solution : news->outputs.best);

    if (output && news->has_solution)
        object_changed(&output->base);
    ledger_touch(job->line);
    if (ledger_sign(roster->ledger, &job->view.id, 1) && !job->is_scratch)
        ledger_want(roster->ledger, job->view.id);
    channel_ring(roster->channel);
}

void roster_take_news(Roster *roster, const JobNews *news)
{
    JobRecord *job = roster_get(roster, news->id);

    if (!job)
        return;
    take(roster, job, news, seconds_now());
    if (news->has_advanced) { /* in its own turn or a batch mate's, which may take all of them */
        job->last_turn = roster->last_turn;
        job->was_kept_out = false;
    }
    job->resting_until =
        news->is_waiting ? seconds_now() + (news->awaits_memory ? MEMORY_REST_SECONDS : REST_SECONDS) : 0;
    if (job_record_is_done(job))
        record_end(roster, job);
}

void roster_drop(Roster *roster, JobRecord *job)
{
    JobView **link = &roster->channel->jobs;

    while (*link != &job->view)
        link = &(*link)->next;
    channel_lock(roster->channel);
    *link = job->view.next;
    channel_unlock(roster->channel);
    if (!job_record_is_done(job))
        channel_ring(roster->channel);
    count_state(roster, job, -1);
    ledger_strike(job->line);
    catalog_dismiss(roster->catalog, job->place, job->view.id, true);
    host_free(job);
}

void roster_end_session(Roster *roster, uint64_t session)
{
    for (JobView *view = roster->channel->jobs, *next; view; view = next) {
        next = view->next;
        if (((JobRecord *)view)->session == session)
            roster_drop(roster, (JobRecord *)view);
    }
}

void roster_drop_expired(Roster *roster)
{
    double now = seconds_now();

    for (JobView *view = roster->channel->jobs, *next; view; view = next) {
        next = view->next;
        if (view->state == JOB_STATE(DONE) && now >= view->expires)
            roster_drop(roster, (JobRecord *)view);
    }
}
