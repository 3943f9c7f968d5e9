/* Requests are served as they come, and long work takes short turns between them: by tenant first, then by job. */
#include "daemon/ranks/scheduler.h"

#include <math.h>
#include <time.h>

static const double TURN_SECONDS = 0.01;
static const double FIRST_TURN_SECONDS = 0.025; /* enough for most small solves, set-up included */
static const double POLL_SECONDS = 0.002;

static void order(Scheduler *scheduler, Order given)
{
    orders_give(scheduler->orders, &given, NULL);
}

static void append(Envelope **list, Envelope *envelope)
{
    while (*list)
        list = &(*list)->next;
    envelope->next = NULL;
    *list = envelope;
}

static Envelope *detach(Envelope **link)
{
    Envelope *envelope = *link;

    *link = envelope->next;
    return envelope;
}

static void hold(Scheduler *scheduler, Envelope *envelope)
{
    envelope->until = seconds_now() + POLL_SECONDS;
    scheduler->save_wanted |= envelope->wait.kind == WAIT_SAVE;
    append(&scheduler->waiting, envelope);
}

static void finish(Scheduler *scheduler, Envelope *envelope)
{
    Replica *replica = scheduler->replica;
    bool succeeded = envelope->err.status == STATUS_OK;

    if (succeeded && envelope->changed && envelope->request->durable && directory_is_behind(replica->directory)) {
        envelope->changed = false;
        envelope->wait = (Wait){WAIT_SAVE, replica->registry.changes};
        hold(scheduler, envelope);
    } else if (succeeded && envelope->stopping && !scheduler->stopping) {
        scheduler->stopping = true;
        replica->channel->farewell = envelope;
    } else {
        channel_finish(replica->channel, envelope);
    }
}

/* Runs an envelope's commands until they end, fail or must wait. */
static void proceed(Scheduler *scheduler, Envelope *envelope)
{
    uint64_t resumed = envelope->wait.kind == WAIT_JOB || envelope->wait.kind == WAIT_MOMENT ? envelope->wait.id : 0;

    envelope->wait = (Wait){0};
    for (; envelope->err.status == STATUS_OK && envelope->wait.kind == WAIT_NONE && envelope_command(envelope);
         resumed = 0)
        orders_give(scheduler->orders, &(Order){.kind = ORDER_COMMAND, .id = resumed, .envelope_count = 1}, &envelope);
    if (envelope->wait.kind != WAIT_NONE)
        hold(scheduler, envelope);
    else
        finish(scheduler, envelope);
}

static void end_session(Scheduler *scheduler, Envelope *notice)
{
    for (Envelope **link = &scheduler->waiting; *link;) {
        Envelope *envelope = *link;

        if (envelope->caller.session != notice->caller.session || envelope->stopping) {
            link = &envelope->next;
            continue;
        }
        error_set(&envelope->err, STATUS_CANCELLED, "the client's session ended before its request did");
        channel_finish(scheduler->replica->channel, detach(link));
    }
    order(scheduler, (Order){.kind = ORDER_END_SESSION, .id = notice->caller.session});
    envelope_destroy(notice);
}

static bool has_session(const Envelope *from, const Envelope *until, uint64_t session)
{
    while (from != until && from->caller.session != session)
        from = from->next;
    return from != until;
}

/* Moves the waiting multiplies that can run with batch[0] into the batch. None overtakes its own session. */
static size_t gather_multiplies(Scheduler *scheduler, Envelope **batch)
{
    Envelope **link = &scheduler->ready;
    size_t count = 1;

    for (int seen = 0; count < BATCH_LIMIT && seen < 4 * BATCH_LIMIT; seen++) {
        if (!*link && !(*link = channel_take(scheduler->replica->channel)))
            break;
        if (!has_session(scheduler->ready, *link, (*link)->caller.session) && multiply_can_join(batch, count, *link))
            batch[count++] = detach(link);
        else
            link = &(*link)->next;
    }
    return count;
}

/* After a batch that fails, each envelope runs alone and meets its own error. */
static void serve(Scheduler *scheduler, Envelope *envelope)
{
    Envelope *batch[BATCH_LIMIT] = {envelope};

    if (envelope->kind == ENVELOPE_END_SESSION) {
        end_session(scheduler, envelope);
        return;
    }

    size_t count = multiply_can_join(NULL, 0, envelope) ? gather_multiplies(scheduler, batch) : 1;
    if (count > 1)
        orders_give(scheduler->orders, &(Order){.kind = ORDER_MULTIPLIES, .envelope_count = count}, batch);
    for (size_t i = 0; i < count; i++)
        proceed(scheduler, batch[i]);
}

static void serve_arrivals(Scheduler *scheduler)
{
    for (double end = seconds_now() + TURN_SECONDS; !scheduler->stopping && seconds_now() < end;) {
        Envelope *envelope = scheduler->ready ? detach(&scheduler->ready) : channel_take(scheduler->replica->channel);

        if (!envelope)
            return;
        serve(scheduler, envelope);
    }
}

static bool wait_is_over(const Replica *replica, const Envelope *envelope, double now)
{
    if (envelope->wait.kind == WAIT_MOMENT)
        return now >= envelope->until;
    if (envelope->wait.kind == WAIT_SAVE)
        return replica->directory->saved_changes >= envelope->wait.id || envelope->err.status != STATUS_OK;

    const Job *job = job_get(&replica->jobs, envelope->wait.id);
    return !job || job_is_done(job);
}

static void resume_waiting(Scheduler *scheduler)
{
    Envelope *over = NULL;
    double now = seconds_now();

    for (Envelope **link = &scheduler->waiting; *link;) {
        if (wait_is_over(scheduler->replica, *link, now))
            append(&over, detach(link));
        else
            link = &(*link)->next;
    }
    while (over)
        proceed(scheduler, detach(&over));
}

static void enforce_limits(Scheduler *scheduler)
{
    double now = seconds_now();

    for (Job *job = job_first(&scheduler->replica->jobs), *next; job; job = next) {
        bool late = job->deadline > 0 && now >= job->deadline;

        next = job_next(job);
        if (job_is_done(job) && now >= job->view.expires)
            order(scheduler, (Order){.kind = ORDER_DROP_JOB, .id = job->view.id});
        else if (!job_is_done(job) && (job->view.cancelled || late))
            order(scheduler,
                  (Order){.kind = ORDER_STOP_JOB, .id = job->view.id, .reason = late ? STOP_DEADLINE : STOP_CANCELLED});
    }
}

static bool may_run(const Replica *replica, const Job *job)
{
    return job->view.state == JOB_STATE(RUNNING)
           || (job->view.state == JOB_STATE(QUEUED) && job->owner->running_jobs < replica->config->running_jobs);
}

static bool goes_before(const Job *job, const Job *other)
{
    return job->owner == other->owner ? job->last_turn < other->last_turn
                                      : job->owner->last_turn < other->owner->last_turn;
}

static bool is_unstarted_mate(const Replica *replica, const Job *job, const Job *mate)
{
    return job->solver == mate->solver && job->matrix == mate->matrix && !job->view.iterations && may_run(replica, job)
           && seconds_now() >= job->resting_until;
}

static void order_turn(Scheduler *scheduler, Job *job, double seconds)
{
    order(scheduler, (Order){.kind = ORDER_TURN, .id = job->view.id, .seconds = seconds});
    if (!job_is_done(job) && solve_waiting(job->solve))
        job->resting_until = seconds_now() + POLL_SECONDS;
}

/* Jobs with the same solver and matrix iterate as one batch, but each must first take a few steps of preparation. If
 * `next` had a whole turn it would start alone. So it and its mates get the shortest possible turns, in rotation, until
 * all are ready to iterate. */
static void start_mates_together(Scheduler *scheduler, Job *next)
{
    double end = seconds_now() + TURN_SECONDS;

    for (bool others = true; others;) {
        others = false;
        FOR_EACH_JOB (job, &scheduler->replica->jobs) {
            if (job_is_done(next) || seconds_now() >= end)
                return;
            if (job != next && is_unstarted_mate(scheduler->replica, job, next)) {
                order_turn(scheduler, job, 0);
                others = true;
            }
        }
        if (others && !job_is_done(next) && !next->view.iterations)
            order_turn(scheduler, next, 0);
    }
}

static void give_turn(Scheduler *scheduler)
{
    Replica *replica = scheduler->replica;
    Job *next = NULL;
    double now = seconds_now();

    FOR_EACH_JOB (job, &replica->jobs)
        if (may_run(replica, job) && now >= job->resting_until && (!next || goes_before(job, next)))
            next = job;
    if (!next)
        return;

    double seconds = next->view.state == JOB_STATE(QUEUED) ? FIRST_TURN_SECONDS : TURN_SECONDS;
    start_mates_together(scheduler, next);
    if (!job_is_done(next))
        order_turn(scheduler, next, seconds);
}

/* A failed save fails those who waited for it. Those who wait for a later change need another save. */
static void settle_save(Scheduler *scheduler)
{
    const StateDirectory *directory = scheduler->replica->directory;
    const Error *outcome = &directory->outcome;

    scheduler->next_save = 0;
    for (Envelope *envelope = scheduler->waiting; envelope; envelope = envelope->next) {
        if (envelope->wait.kind == WAIT_SAVE && envelope->wait.id > directory->attempted_changes)
            scheduler->save_wanted = true;
        else if (envelope->wait.kind == WAIT_SAVE && outcome->status != STATUS_OK)
            error_set(&envelope->err, outcome->status, "the changes are in memory, but could not be saved: %.440s",
                      outcome->message);
    }
}

static void tend_saves(Scheduler *scheduler)
{
    Replica *replica = scheduler->replica;
    bool unsaved = directory_is_behind(replica->directory);
    double now = seconds_now(), interval = replica->config->save_interval;

    if (!replica->directory || now < scheduler->next_save_poll)
        return;
    if (!directory_is_saving(replica->directory)) {
        if (unsaved && interval > 0 && !scheduler->next_save)
            scheduler->next_save = now + interval;

        bool due = scheduler->save_wanted || (scheduler->next_save && now >= scheduler->next_save);
        scheduler->save_wanted = false;
        if (!unsaved || !due)
            return;
    }
    order(scheduler, (Order){.kind = ORDER_SAVE});
    scheduler->next_save_poll = directory_is_saving(replica->directory) ? seconds_now() + POLL_SECONDS : 0;
    if (!directory_is_saving(replica->directory))
        settle_save(scheduler);
}

static double next_job_event(const Replica *replica, const Job *job)
{
    if (job_is_done(job))
        return job->view.expires;
    return fmin(may_run(replica, job) ? job->resting_until : INFINITY, job->deadline > 0 ? job->deadline : INFINITY);
}

/* The earliest time at which something is due without a further request. */
static double next_event(const Scheduler *scheduler)
{
    const Replica *replica = scheduler->replica;
    double next = scheduler->next_save_poll ? scheduler->next_save_poll
                  : scheduler->next_save    ? scheduler->next_save
                                            : INFINITY;

    if (scheduler->ready || (scheduler->save_wanted && replica->directory && !directory_is_saving(replica->directory)))
        return 0;
    for (const Envelope *envelope = scheduler->waiting; envelope; envelope = envelope->next)
        if (envelope->wait.kind == WAIT_MOMENT)
            next = fmin(next, envelope->until);
    FOR_EACH_JOB (job, &replica->jobs)
        next = fmin(next, next_job_event(replica, job));
    return next;
}

void scheduler_step(Scheduler *scheduler, double seconds)
{
    unsigned news = channel_wait(scheduler->replica->channel, fmin(seconds, next_event(scheduler) - seconds_now()));

    scheduler->stopping |= (news & NEWS_STOP) != 0;
    scheduler->save_wanted |= (news & NEWS_SAVE) != 0;
    serve_arrivals(scheduler);
    enforce_limits(scheduler);
    if (news & NEWS_CENSUS)
        order(scheduler, (Order){.kind = ORDER_CENSUS});
    if (!scheduler->stopping)
        give_turn(scheduler);
    tend_saves(scheduler);
    resume_waiting(scheduler);
}

static void complete_save(Scheduler *scheduler)
{
    do {
        order(scheduler, (Order){.kind = ORDER_SAVE});
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * POLL_SECONDS)}, NULL);
    } while (directory_is_saving(scheduler->replica->directory));
}

static Status save_at_last(Scheduler *scheduler, Error *err)
{
    Replica *replica = scheduler->replica;

    if (!replica->directory)
        return STATUS_OK;
    if (directory_is_saving(replica->directory))
        complete_save(scheduler);
    if (!directory_is_behind(replica->directory))
        return STATUS_OK;
    complete_save(scheduler);
    *err = replica->directory->outcome;
    return err->status;
}

static void turn_away(Replica *replica, Envelope *envelope)
{
    if (envelope->kind == ENVELOPE_END_SESSION) {
        envelope_destroy(envelope);
        return;
    }
    if (envelope->wait.kind != WAIT_SAVE || replica->directory->saved_changes < envelope->wait.id
        || envelope_command(envelope))
        error_set(&envelope->err, STATUS_UNREACHABLE, "the daemon is stopping");
    channel_finish(replica->channel, envelope);
}

Status scheduler_finish(Scheduler *scheduler, Error *err)
{
    Replica *replica = scheduler->replica;
    Status status = save_at_last(scheduler, err);

    while (scheduler->waiting)
        turn_away(replica, detach(&scheduler->waiting));
    while (scheduler->ready)
        turn_away(replica, detach(&scheduler->ready));
    if (status != STATUS_OK && replica->channel->farewell)
        replica->channel->farewell->err = *err;
    order(scheduler, (Order){.kind = ORDER_EXIT});
    return status;
}
