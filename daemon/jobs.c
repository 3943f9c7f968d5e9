/* The life of a job. */
#include "daemon/jobs.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/operands.h"
#include "daemon/report.h"

enum {
    MOST_RESTARTS = 16
};

static void check_room(Request *request)
{
    const Tenant *tenant = request->tenant;
    int64_t limit = request->engine->config->queue_limit;

    if (tenant->unfinished_jobs >= limit)
        request_fail(request, STATUS_LIMIT,
                     "the queue is full: %s has %" PRId64 " unfinished jobs, which is the limit (--queue-limit)",
                     tenant->name, limit);
    if (tenant->kept_jobs >= KEPT_JOB_LIMIT)
        request_fail(request, STATUS_LIMIT, "%s has %d finished jobs, which is the limit; forget some", tenant->name,
                     KEPT_JOB_LIMIT);
}

static void release_work(Job *job)
{
    solve_destroy(job->solve);
    matrix_release(job->matrix);
    vector_release(job->b);
    vector_release(job->guess);
    job->solve = NULL;
    job->solver = NULL;
    job->matrix = NULL;
    job->b = job->guess = NULL;
}

static void job_free(Job *job)
{
    release_work(job);
    vector_release(job->x);
    free(job->report);
    host_free(job);
}

/* Collective. Begins the solve, or begins it anew. */
static Status begin_solve(Job *job, Error *err)
{
    Solve *solve = NULL;

    if (job->guess)
        vector_copy(job->x, job->guess);

    Status status = solve_begin(job->solver, job->matrix, job->b, job->x, &job->options, &solve, err);
    if (status == STATUS_OK) {
        solve_destroy(job->solve);
        job->solve = solve;
    }
    return status;
}

static void enlist(Engine *engine, Job *job)
{
    JobView **link = &engine->channel->jobs;

    job->view.id = ++engine->jobs;
    job->view.owner = job->owner->name;
    job->view.accepted = seconds_now();
    job->view.relative_residual = 1;
    job->owner->unfinished_jobs++;
    /* Turns have even numbers: a newcomer goes just before the job that had the last one. */
    job->last_turn = engine->turns ? engine->turns - 1 : 0;
    while (*link)
        link = &(*link)->next;
    channel_lock(engine->channel);
    *link = &job->view;
    channel_unlock(engine->channel);
}

Job *job_accept(Request *request, const Job *draft)
{
    check_room(request);

    Vector *x = vector_scratch(request, (Extent){draft->view.type, draft->view.rows, draft->view.columns});
    if (!x)
        return NULL;

    Job *job = host_alloc(1, sizeof *job);
    if (!request_agree(request, job ? STATUS_OK : fail(request->err, STATUS_NO_MEMORY, "no memory for a job"))
        || !job) {
        host_free(job);
        return NULL;
    }
    *job = *draft;
    job->owner = request->tenant;
    job->matrix = matrix_share(draft->matrix);
    job->b = vector_share(draft->b);
    job->guess = draft->guess ? vector_share(draft->guess) : NULL;
    job->options.use_guess = job->guess != NULL;
    job->x = vector_share(x);
    if (!request_adopt(request, begin_solve(job, request->err))) {
        job_free(job);
        return NULL;
    }
    enlist(request->engine, job);
    return job;
}

Job *job_get(const Engine *engine, uint64_t id)
{
    FOR_EACH_JOB (job, engine)
        if (job->view.id == id)
            return job;
    return NULL;
}

static void count_state(const Job *job, int change)
{
    job->owner->unfinished_jobs += job_is_done(job) ? 0 : change;
    job->owner->running_jobs += job->view.state == JOB_STATE(RUNNING) ? change : 0;
    job->owner->kept_jobs += job_is_done(job) ? change : 0;
}

static void publish(Engine *engine, Job *job, Sparsed__JobInfo__State state, const SolveReport *report)
{
    count_state(job, -1);
    channel_lock(engine->channel);
    job->view.state = state;
    job->view.status = job->outcome.status;
    job->view.ended = seconds_now();
    job->view.expires = job->view.ended + engine->config->keep_results;
    if (report) {
        job->view.iterations = report->iterations;
        job->view.relative_residual = report->relative_residual;
    }
    channel_unlock(engine->channel);
    count_state(job, 1);
    if (state == JOB_STATE(DONE))
        channel_ring(engine->channel);
}

static void end_with_error(Engine *engine, Job *job, const Error *err)
{
    job->outcome = *err;
    release_work(job);
    vector_release(job->x);
    job->x = NULL;
    engine->counters.solves++;
    engine->counters.unsolved++;
    publish(engine, job, JOB_STATE(DONE), NULL);
}

/* A job with a key keeps its solution, for a retry that names another output. */
void job_write_outputs(Engine *engine, Job *job, JobOutputs outputs)
{
    bool solved = job->outcome.status == STATUS_OK;
    Object *output = object_get(engine, solved ? outputs.solution : outputs.best);

    if (!output || !job->x)
        return;
    object_set_vector(engine, output, vector_share(job->x));
    if (solved && !job->view.key[0]) {
        vector_release(job->x);
        job->x = NULL;
    }
}

static void end_with_report(Engine *engine, Job *job)
{
    job->outcome.status = solve_finish(job->solve, &job->outcome);

    const SolveReport *report = solve_report(job->solve);
    job->has_report = true;
    if (engine->context->rank == 0)
        job->report = report_pack(report, engine->channel->census.backend, &job->report_size);
    engine->counters.solves++;
    engine->counters.unsolved += !report->converged;
    engine->counters.iterations += report->iterations;
    engine->counters.batched_solves += report->batch_width > job->view.columns;
    publish(engine, job, JOB_STATE(DONE), report);
    release_work(job);
    job_write_outputs(engine, job, job->outputs);
}

/* A call on one solve may have advanced or ended the others of its solver. */
static void follow_up(Engine *engine, const Job *mover)
{
    const Solver *solver = mover->solver;
    const Matrix *matrix = mover->matrix;

    FOR_EACH_JOB (job, engine) {
        if (job->solver != solver)
            continue;
        if (solve_done(job->solve)) {
            end_with_report(engine, job);
            continue;
        }

        const SolveReport *report = solve_report(job->solve);
        if (job == mover || (job->matrix == matrix && report->iterations > job->view.iterations)) {
            job->last_turn = engine->turns;
            publish(engine, job, JOB_STATE(RUNNING), report);
        }
    }
}

/* Its own solver gives way only once, or the job would evict the set-up that it has just made, again and again. */
static bool make_room(Engine *engine, Job *job, const Error *refusal)
{
    int attempt = job->evictions++;

    return attempt < MOST_RESTARTS && evict_setups(engine, job->owner, refusal, attempt, attempt ? job->solver : NULL);
}

void job_take_turn(Engine *engine, Job *job, double seconds)
{
    Error err;

    engine->context->device->account = &job->owner->account;
    job->last_turn = job->owner->last_turn = engine->turns += 2;

    Status status = solve_done(job->solve) ? STATUS_OK : solve_advance(job->solve, seconds, &err);
    if (status == STATUS_NO_MEMORY && !job->options.frugal) {
        job->options.frugal = !make_room(engine, job, &err);
        status = begin_solve(job, &err);
    }
    if (status == STATUS_OK)
        follow_up(engine, job);
    else
        end_with_error(engine, job, &err);
}

void job_stop(Engine *engine, Job *job, StopReason reason)
{
    engine->context->device->account = &job->owner->account;
    if (!solve_done(job->solve))
        solve_stop(job->solve, reason);
    end_with_report(engine, job);
}

void job_drop(Engine *engine, Job *job)
{
    JobView **link = &engine->channel->jobs;

    while (*link != &job->view)
        link = &(*link)->next;
    channel_lock(engine->channel);
    *link = job->view.next;
    channel_unlock(engine->channel);
    if (!job_is_done(job))
        channel_ring(engine->channel);
    count_state(job, -1);
    job_free(job);
}

void jobs_end_session(Engine *engine, uint64_t session)
{
    for (Job *job = (Job *)engine->channel->jobs, *next; job; job = next) {
        next = (Job *)job->view.next;
        if (job->session == session)
            job_drop(engine, job);
    }
}
