/* The life of a job. */
#include "daemon/state/jobs.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/objects/eviction.h"
#include "daemon/objects/vector.h"
#include "daemon/state/report.h"

enum {
    MOST_RESTARTS = 16
};

static Status check_room(const JobTable *jobs, const Tenant *tenant, Error *err)
{
    int64_t limit = jobs->config->queue_limit;

    if (tenant->unfinished_jobs >= limit)
        return fail(err, STATUS_LIMIT,
                    "the queue is full: %s has %" PRId64 " unfinished jobs, which is the limit (--queue-limit)",
                    tenant->name, limit);
    if (tenant->kept_jobs >= KEPT_JOB_LIMIT)
        return fail(err, STATUS_LIMIT, "%s has %d finished jobs, which is the limit; forget some", tenant->name,
                    KEPT_JOB_LIMIT);
    return STATUS_OK;
}

static void release_work(Job *job)
{
    solve_destroy(job->solve);
    matrix_release(job->matrix);
    value_sets_release(job->sets);
    vector_release(job->b);
    vector_release(job->guess);
    job->solve = NULL;
    job->solver = NULL;
    job->matrix = NULL;
    job->sets = NULL;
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

    Status status = job->sets ? solve_begin_sets(job->solver, job->sets, job->b, job->x, &job->options, &solve, err)
                              : solve_begin(job->solver, job->matrix, job->b, job->x, &job->options, &solve, err);
    if (status == STATUS_OK) {
        solve_destroy(job->solve);
        job->solve = solve;
    }
    return status;
}

static void enlist(JobTable *jobs, Job *job)
{
    JobView **link = &jobs->channel->jobs;

    job->view.id = ++jobs->last_id;
    job->view.owner = job->owner->name;
    job->view.accepted = seconds_now();
    job->view.relative_residual = 1;
    job->owner->unfinished_jobs++;
    /* The job whose last turn is oldest goes next. Turns are numbered in steps of two, so that a new job can be put
     * behind all that are waiting, yet ahead of the one that has just had a turn. */
    job->last_turn = jobs->last_turn ? jobs->last_turn - 1 : 0;
    while (*link)
        link = &(*link)->next;
    channel_lock(jobs->channel);
    *link = &job->view;
    channel_unlock(jobs->channel);
}

Status job_accept(JobTable *jobs, const Job *draft, Job **out, Error *err)
{
    Group *group = jobs->registry->group;

    if (check_room(jobs, draft->owner, err) != STATUS_OK)
        return err->status;

    Job *job = host_alloc(1, sizeof *job);
    if (comm_agree(group, job ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for a job"), err) != STATUS_OK
        || !job) {
        host_free(job);
        return err->status;
    }
    *job = *draft;
    job->matrix = matrix_share(draft->matrix);
    job->sets = value_sets_share(draft->sets);
    job->b = vector_share(draft->b);
    job->guess = draft->guess ? vector_share(draft->guess) : NULL;
    job->options.use_guess = job->guess != NULL;
    if (vector_create(group, job->view.rows, job->view.columns, job->view.type, &job->x, err) != STATUS_OK
        || begin_solve(job, err) != STATUS_OK) {
        job_free(job);
        return err->status;
    }
    enlist(jobs, job);
    *out = job;
    return STATUS_OK;
}

Job *job_get(const JobTable *jobs, uint64_t id)
{
    FOR_EACH_JOB (job, jobs)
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

static void publish(JobTable *jobs, Job *job, Sparsed__JobInfo__State state, const SolveReport *report)
{
    count_state(job, -1);
    channel_lock(jobs->channel);
    job->view.state = state;
    job->view.status = job->outcome.status;
    job->view.ended = seconds_now();
    job->view.expires = job->view.ended + jobs->config->keep_results;
    if (report) {
        job->view.iterations = report->iterations;
        job->view.relative_residual = report->relative_residual;
        job->view.setup_progress = report->setup_progress;
    }
    channel_unlock(jobs->channel);
    count_state(job, 1);
    if (state == JOB_STATE(DONE))
        channel_ring(jobs->channel);
}

static void end_with_error(JobTable *jobs, Job *job, const Error *err)
{
    job->outcome = *err;
    release_work(job);
    vector_release(job->x);
    job->x = NULL;
    jobs->ended++;
    jobs->unsolved++;
    publish(jobs, job, JOB_STATE(DONE), NULL);
}

/* A job with a key keeps its solution, for a retry that names another output. */
void job_write_outputs(const JobTable *jobs, Job *job, JobOutputs outputs)
{
    bool solved = job->outcome.status == STATUS_OK;
    VectorObject *output = as_vector(object_get(jobs->registry, solved ? outputs.solution : outputs.best));

    if (!output || !job->x)
        return;
    vector_object_set(output, vector_share(job->x));
    if (solved && !job->view.key[0]) {
        vector_release(job->x);
        job->x = NULL;
    }
}

static void end_with_report(JobTable *jobs, Job *job)
{
    job->outcome.status = solve_finish(job->solve, &job->outcome);

    const SolveReport *report = solve_report(job->solve);
    job->has_report = true;
    if (jobs->registry->group->rank == 0)
        job->report = report_pack(report, jobs->channel->census.backend, &job->report_size);
    jobs->ended++;
    jobs->unsolved += !report->converged;
    jobs->iterations += report->iterations;
    jobs->batched += report->batch_width > job->view.columns;
    publish(jobs, job, JOB_STATE(DONE), report);
    release_work(job);
    job_write_outputs(jobs, job, job->outputs);
}

/* A call on one solve may have advanced or ended the others of its solver. */
static void follow_up(JobTable *jobs, const Job *mover)
{
    const Solver *solver = mover->solver;
    const Matrix *matrix = mover->matrix;

    FOR_EACH_JOB (job, jobs) {
        if (job->solver != solver)
            continue;
        if (solve_done(job->solve)) {
            end_with_report(jobs, job);
            continue;
        }

        const SolveReport *report = solve_report(job->solve);
        if (job == mover || (job->matrix == matrix && report->iterations > job->view.iterations)) {
            job->last_turn = jobs->last_turn;
            publish(jobs, job, JOB_STATE(RUNNING), report);
        }
    }
}

/* After a job's set-up lacked memory. Its own solver's set-ups are freed only the first time, or the job would evict
 * what it has just made, again and again. */
static bool make_room(JobTable *jobs, Job *job, const Error *refusal)
{
    int attempt = job->evictions++;

    return attempt < MOST_RESTARTS
           && evict_setups(jobs->registry, job->owner, refusal, attempt, attempt ? job->solver : NULL);
}

void job_take_turn(JobTable *jobs, Job *job, double seconds)
{
    Error err;

    jobs->registry->group->device->account = &job->owner->account;
    job->last_turn = job->owner->last_turn = jobs->last_turn += 2;

    Status status = solve_done(job->solve) ? STATUS_OK : solve_advance(job->solve, seconds, &err);
    if (status == STATUS_NO_MEMORY && !job->options.frugal) {
        /* Begin anew with more room, or if none can be made, let `auto` fall back on plans that need less. */
        job->options.frugal = !make_room(jobs, job, &err);
        status = begin_solve(job, &err);
    }
    if (status == STATUS_OK)
        follow_up(jobs, job);
    else
        end_with_error(jobs, job, &err);
}

void job_stop(JobTable *jobs, Job *job, StopReason reason)
{
    jobs->registry->group->device->account = &job->owner->account;
    if (!solve_done(job->solve))
        solve_stop(job->solve, reason);
    end_with_report(jobs, job);
}

void job_drop(JobTable *jobs, Job *job)
{
    JobView **link = &jobs->channel->jobs;

    while (*link != &job->view)
        link = &(*link)->next;
    channel_lock(jobs->channel);
    *link = job->view.next;
    channel_unlock(jobs->channel);
    if (!job_is_done(job))
        channel_ring(jobs->channel);
    count_state(job, -1);
    job_free(job);
}

void jobs_end_session(JobTable *jobs, uint64_t session)
{
    for (Job *job = job_first(jobs), *next; job; job = next) {
        next = job_next(job);
        if (job->session == session)
            job_drop(jobs, job);
    }
}
