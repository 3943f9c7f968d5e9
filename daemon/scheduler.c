/* Requests are served as they come, and long work takes short turns between them: by tenant first, then by job. */
#include "daemon/scheduler.h"

#include <math.h>
#include <time.h>

#include "daemon/jobs.h"
#include "daemon/state/state.h"

static const double TURN_SECONDS = 0.01;
static const double FIRST_TURN_SECONDS = 0.025; /* enough for most small solves, set-up included */
static const double POLL_SECONDS = 0.002;

static void order(Scheduler *scheduler, Order given)
{
    engine_order(scheduler->engine, &given, NULL);
}

static void append(Task **list, Task *task)
{
    while (*list)
        list = &(*list)->next;
    task->next = NULL;
    *list = task;
}

static Task *detach(Task **link)
{
    Task *task = *link;

    *link = task->next;
    return task;
}

static void hold(Scheduler *scheduler, Task *task)
{
    task->until = seconds_now() + POLL_SECONDS;
    scheduler->save_wanted |= task->wait.kind == WAIT_SAVE;
    append(&scheduler->waiting, task);
}

static void finish(Scheduler *scheduler, Task *task)
{
    Engine *engine = scheduler->engine;
    bool succeeded = task->err.status == STATUS_OK;

    if (succeeded && task->changed && task->request->durable && engine->saved_changes < engine->changes) {
        task->changed = false;
        task->wait = (Wait){WAIT_SAVE, engine->changes};
        hold(scheduler, task);
    } else if (succeeded && task->stopping && !scheduler->stopping) {
        scheduler->stopping = true;
        engine->channel->farewell = task;
    } else {
        channel_finish(engine->channel, task);
    }
}

/* Runs a task's commands until they end, fail or must wait. */
static void proceed(Scheduler *scheduler, Task *task)
{
    uint64_t resumed = task->wait.kind == WAIT_JOB || task->wait.kind == WAIT_MOMENT ? task->wait.id : 0;

    task->wait = (Wait){0};
    for (; task->err.status == STATUS_OK && task->wait.kind == WAIT_NONE && task_command(task); resumed = 0)
        engine_order(scheduler->engine, &(Order){.kind = ORDER_COMMAND, .id = resumed, .task_count = 1}, &task);
    if (task->wait.kind != WAIT_NONE)
        hold(scheduler, task);
    else
        finish(scheduler, task);
}

static void end_session(Scheduler *scheduler, Task *notice)
{
    for (Task **link = &scheduler->waiting; *link;) {
        Task *task = *link;

        if (task->caller.session != notice->caller.session || task->stopping) {
            link = &task->next;
            continue;
        }
        error_set(&task->err, STATUS_CANCELLED, "the client's session ended before its request did");
        channel_finish(scheduler->engine->channel, detach(link));
    }
    order(scheduler, (Order){.kind = ORDER_END_SESSION, .id = notice->caller.session});
    task_destroy(notice);
}

static bool has_session(const Task *from, const Task *until, uint64_t session)
{
    while (from != until && from->caller.session != session)
        from = from->next;
    return from != until;
}

/* Moves the waiting multiplies that can run with batch[0] into the batch. None overtakes its own session. */
static size_t gather_multiplies(Scheduler *scheduler, Task **batch)
{
    Task **link = &scheduler->ready;
    size_t count = 1;

    for (int seen = 0; count < BATCH_LIMIT && seen < 4 * BATCH_LIMIT; seen++) {
        if (!*link && !(*link = channel_take(scheduler->engine->channel)))
            break;
        if (!has_session(scheduler->ready, *link, (*link)->caller.session) && multiply_can_join(batch, count, *link))
            batch[count++] = detach(link);
        else
            link = &(*link)->next;
    }
    return count;
}

/* After a batch that fails, each task runs alone and meets its own error. */
static void serve(Scheduler *scheduler, Task *task)
{
    Task *batch[BATCH_LIMIT] = {task};

    if (task->kind == TASK_END_SESSION) {
        end_session(scheduler, task);
        return;
    }

    size_t count = multiply_can_join(NULL, 0, task) ? gather_multiplies(scheduler, batch) : 1;
    if (count > 1)
        engine_order(scheduler->engine, &(Order){.kind = ORDER_MULTIPLIES, .task_count = count}, batch);
    for (size_t i = 0; i < count; i++)
        proceed(scheduler, batch[i]);
}

static void serve_arrivals(Scheduler *scheduler)
{
    for (double end = seconds_now() + TURN_SECONDS; !scheduler->stopping && seconds_now() < end;) {
        Task *task = scheduler->ready ? detach(&scheduler->ready) : channel_take(scheduler->engine->channel);

        if (!task)
            return;
        serve(scheduler, task);
    }
}

static bool wait_is_over(const Engine *engine, const Task *task, double now)
{
    if (task->wait.kind == WAIT_MOMENT)
        return now >= task->until;
    if (task->wait.kind == WAIT_SAVE)
        return engine->saved_changes >= task->wait.id || task->err.status != STATUS_OK;

    const Job *job = job_get(engine, task->wait.id);
    return !job || job_is_done(job);
}

static void resume_waiting(Scheduler *scheduler)
{
    Task *over = NULL;
    double now = seconds_now();

    for (Task **link = &scheduler->waiting; *link;) {
        if (wait_is_over(scheduler->engine, *link, now))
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

    for (Job *job = (Job *)scheduler->engine->channel->jobs, *next; job; job = next) {
        bool late = job->deadline > 0 && now >= job->deadline;

        next = (Job *)job->view.next;
        if (job_is_done(job) && now >= job->view.expires)
            order(scheduler, (Order){.kind = ORDER_DROP_JOB, .id = job->view.id});
        else if (!job_is_done(job) && (job->view.cancelled || late))
            order(scheduler,
                  (Order){.kind = ORDER_STOP_JOB, .id = job->view.id, .reason = late ? STOP_DEADLINE : STOP_CANCELLED});
    }
}

static bool may_run(const Engine *engine, const Job *job)
{
    return job->view.state == JOB_STATE(RUNNING)
           || (job->view.state == JOB_STATE(QUEUED) && job->owner->running_jobs < engine->config->running_jobs);
}

static bool goes_before(const Job *job, const Job *other)
{
    return job->owner == other->owner ? job->last_turn < other->last_turn
                                      : job->owner->last_turn < other->owner->last_turn;
}

static bool is_unstarted_mate(const Engine *engine, const Job *job, const Job *mate)
{
    return job->solver == mate->solver && job->matrix == mate->matrix && !job->view.iterations && may_run(engine, job)
           && seconds_now() >= job->resting_until;
}

static void order_turn(Scheduler *scheduler, Job *job, double seconds)
{
    order(scheduler, (Order){.kind = ORDER_TURN, .id = job->view.id, .seconds = seconds});
    if (!job_is_done(job) && solve_waiting(job->solve))
        job->resting_until = seconds_now() + POLL_SECONDS;
}

/* A solve joins its solver's batch after a few steps of its own. Those that wait beside `next` take them in rotation,
 * so that they all start together. */
static void muster_batch(Scheduler *scheduler, Job *next)
{
    double end = seconds_now() + TURN_SECONDS;

    for (bool others = true; others;) {
        others = false;
        FOR_EACH_JOB (job, scheduler->engine) {
            if (job_is_done(next) || seconds_now() >= end)
                return;
            if (job != next && is_unstarted_mate(scheduler->engine, job, next)) {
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
    Engine *engine = scheduler->engine;
    Job *next = NULL;
    double now = seconds_now();

    FOR_EACH_JOB (job, engine)
        if (may_run(engine, job) && now >= job->resting_until && (!next || goes_before(job, next)))
            next = job;
    if (!next)
        return;

    double seconds = next->view.state == JOB_STATE(QUEUED) ? FIRST_TURN_SECONDS : TURN_SECONDS;
    muster_batch(scheduler, next);
    if (!job_is_done(next))
        order_turn(scheduler, next, seconds);
}

/* Those who wait for a later change get the next save. */
static void settle_save(Scheduler *scheduler)
{
    const State *state = scheduler->engine->state;
    const Error *outcome = &state->outcome;

    scheduler->next_save = 0;
    for (Task *task = scheduler->waiting; task; task = task->next) {
        if (task->wait.kind == WAIT_SAVE && task->wait.id > state->covered)
            scheduler->save_wanted = true;
        else if (task->wait.kind == WAIT_SAVE && outcome->status != STATUS_OK)
            error_set(&task->err, outcome->status, "the changes are in memory, but could not be saved: %.440s",
                      outcome->message);
    }
}

static void tend_state(Scheduler *scheduler)
{
    Engine *engine = scheduler->engine;
    bool unsaved = engine->saved_changes < engine->changes;
    double now = seconds_now(), interval = engine->config->save_interval;

    if (!engine->state || now < scheduler->next_save_poll)
        return;
    if (!state_is_saving(engine)) {
        if (unsaved && interval > 0 && !scheduler->next_save)
            scheduler->next_save = now + interval;

        bool due = scheduler->save_wanted || (scheduler->next_save && now >= scheduler->next_save);
        scheduler->save_wanted = false;
        if (!unsaved || !due)
            return;
    }
    order(scheduler, (Order){.kind = ORDER_SAVE});
    scheduler->next_save_poll = state_is_saving(engine) ? seconds_now() + POLL_SECONDS : 0;
    if (!state_is_saving(engine))
        settle_save(scheduler);
}

static double next_job_event(const Engine *engine, const Job *job)
{
    if (job_is_done(job))
        return job->view.expires;
    return fmin(may_run(engine, job) ? job->resting_until : INFINITY, job->deadline > 0 ? job->deadline : INFINITY);
}

/* The earliest time at which something is due without a further request. */
static double next_event(const Scheduler *scheduler)
{
    const Engine *engine = scheduler->engine;
    double next = scheduler->next_save_poll ? scheduler->next_save_poll
                  : scheduler->next_save    ? scheduler->next_save
                                            : INFINITY;

    if (scheduler->ready || (scheduler->save_wanted && engine->state && !state_is_saving(engine)))
        return 0;
    for (const Task *task = scheduler->waiting; task; task = task->next)
        if (task->wait.kind == WAIT_MOMENT)
            next = fmin(next, task->until);
    FOR_EACH_JOB (job, engine)
        next = fmin(next, next_job_event(engine, job));
    return next;
}

void scheduler_step(Scheduler *scheduler, double seconds)
{
    unsigned news = channel_wait(scheduler->engine->channel, fmin(seconds, next_event(scheduler) - seconds_now()));

    scheduler->stopping |= (news & NEWS_STOP) != 0;
    scheduler->save_wanted |= (news & NEWS_SAVE) != 0;
    serve_arrivals(scheduler);
    enforce_limits(scheduler);
    if (news & NEWS_CENSUS)
        order(scheduler, (Order){.kind = ORDER_CENSUS});
    if (!scheduler->stopping)
        give_turn(scheduler);
    tend_state(scheduler);
    resume_waiting(scheduler);
}

static void complete_save(Scheduler *scheduler)
{
    do {
        order(scheduler, (Order){.kind = ORDER_SAVE});
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * POLL_SECONDS)}, NULL);
    } while (state_is_saving(scheduler->engine));
}

static Status save_at_last(Scheduler *scheduler, Error *err)
{
    Engine *engine = scheduler->engine;

    if (!engine->state)
        return STATUS_OK;
    if (state_is_saving(engine))
        complete_save(scheduler);
    if (engine->saved_changes == engine->changes)
        return STATUS_OK;
    complete_save(scheduler);
    *err = engine->state->outcome;
    return err->status;
}

static void turn_away(Engine *engine, Task *task)
{
    if (task->kind == TASK_END_SESSION) {
        task_destroy(task);
        return;
    }
    if (task->wait.kind != WAIT_SAVE || engine->saved_changes < task->wait.id || task_command(task))
        error_set(&task->err, STATUS_UNREACHABLE, "the daemon is stopping");
    channel_finish(engine->channel, task);
}

Status scheduler_finish(Scheduler *scheduler, Error *err)
{
    Engine *engine = scheduler->engine;
    Status status = save_at_last(scheduler, err);

    while (scheduler->waiting)
        turn_away(engine, detach(&scheduler->waiting));
    while (scheduler->ready)
        turn_away(engine, detach(&scheduler->ready));
    if (status != STATUS_OK && engine->channel->farewell)
        engine->channel->farewell->err = *err;
    order(scheduler, (Order){.kind = ORDER_EXIT});
    return status;
}
