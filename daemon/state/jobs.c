/* The life of a job. */
#include "daemon/state/jobs.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/objects/eviction.h"
#include "daemon/objects/vector.h"
#include "daemon/state/report.h"

enum {
    MOST_RESTARTS = 16,
    MOST_RETRIES = 4,
};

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
    json_decref(job->shelved);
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
    JobView **link = &jobs->views;

    job->view.id = jobs->next_id;
    job->view.owner = job->owner->name;
    job->has_news = true;
    while (*link)
        link = &(*link)->next;
    *link = &job->view;
}

/* Collective. A copy of the draft, or NULL. */
static Job *job_new(const JobTable *jobs, const Job *draft, Error *err)
{
    Job *job = host_alloc(1, sizeof *job);

    if (comm_agree(jobs->registry->group, job ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for a job"), err)
            != STATUS_OK
        || !job) {
        host_free(job);
        return NULL;
    }
    *job = *draft;
    return job;
}

Status job_accept(JobTable *jobs, const Job *draft, Job **out, Error *err)
{
    Group *group = jobs->registry->group;
    Job *job = job_new(jobs, draft, err);

    if (!job)
        return err->status;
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
    job->view.relative_residual = 1;
    enlist(jobs, job);
    *out = job;
    return STATUS_OK;
}

Status job_accept_done(JobTable *jobs, const Job *draft, Error *err)
{
    Job *job = job_new(jobs, draft, err);

    if (!job) {
        free(draft->report);
        json_decref(draft->shelved);
        return err->status;
    }
    job->view.state = JOB_STATE(DONE);
    job->view.status = job->outcome.status;
    enlist(jobs, job);
    return STATUS_OK;
}

void job_shelve(Job *job, json_t *x)
{
    vector_release(job->x);
    job->x = NULL;
    job->shelved = json_incref(x);
}

Job *job_get(const JobTable *jobs, uint64_t id)
{
    FOR_EACH_JOB (job, jobs)
        if (job->view.id == id)
            return job;
    return NULL;
}

static void publish(Job *job, Sparsed__JobInfo__State state, const SolveReport *report)
{
    job->view.state = state;
    job->view.status = job->outcome.status;
    if (report) {
        job->view.iterations = report->iterations;
        job->view.relative_residual = report->relative_residual;
        job->view.setup_progress = report->setup_progress;
    }
    job->has_news = job->has_advanced = true;
}

void job_fail(JobTable *jobs, Job *job, const Error *err)
{
    job->outcome = *err;
    crowd_move(jobs->crowd, &job->standing, STANDING_OUTSIDE);
    release_work(job);
    vector_release(job->x);
    job->x = NULL;
    jobs->ended++;
    jobs->unsolved++;
    publish(job, JOB_STATE(DONE), NULL);
}

/* A job with a key keeps its solution, for a retry that names another output. */
static void write_output(const JobTable *jobs, Job *job)
{
    JobOutputs outputs = job->outputs;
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
        job->report = report_pack(report, device_backend_name(jobs->registry->group->device), &job->report_size);
    jobs->ended++;
    jobs->unsolved += !report->converged;
    jobs->iterations += report->iterations;
    jobs->batched += report->batch_width > job->view.columns;
    publish(job, JOB_STATE(DONE), report);
    crowd_move(jobs->crowd, &job->standing, STANDING_OUTSIDE);
    release_work(job);
    write_output(jobs, job);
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
        if (job == mover || (job->matrix == matrix && report->iterations > job->view.iterations))
            publish(job, JOB_STATE(RUNNING), report);
    }
}

/* After a job's set-up lacked memory. Its own solver's set-ups are freed only the first time, or the job would evict
 * what it has just made, again and again. Then it waits for other jobs to end, and last of all it asks rank 0 for
 * the set-ups of other groups. */
static bool make_room(JobTable *jobs, Job *job, const Error *refusal)
{
    const Tenant *payer = refused_payer(job->owner, refusal);
    int attempt = job->evictions++;

    if (attempt < MOST_RESTARTS && evict_setups(jobs->registry, payer, attempt, attempt ? job->solver : NULL))
        return true;
    if (crowd_holds_memory(jobs->crowd, job->standing, jobs->registry->group)) {
        crowd_move(jobs->crowd, &job->standing, STANDING_WAITING);
        job->evictions = job->retries = 0;
        job->room = ROOM_UNASKED;
        return true;
    }
    /* Jobs that were in its way may have let go since, so beside others it gets further tries. */
    if (job->retries < MOST_RETRIES && crowd_has_company(jobs->crowd, jobs->registry->group)) {
        job->retries++;
        job->evictions = 0;
        return true;
    }
    if (job->room != ROOM_UNASKED || !jobs->has_neighbours)
        return false;
    job->room = payer ? ROOM_WANTED_IN_QUOTA : ROOM_WANTED;
    return true;
}

void job_take_turn(JobTable *jobs, Job *job, double seconds)
{
    Group *group = jobs->registry->group;
    Error err;

    device_work_for(group->device, &job->owner->account, TENURE_PASSING);
    job->has_news = true;
    if (!crowd_admits(jobs->crowd, &job->standing, group))
        return;

    Status status = job->is_interrupted ? begin_solve(job, &err) : STATUS_OK;
    if (status == STATUS_OK && !solve_done(job->solve))
        status = solve_advance(job->solve, seconds, &err);
    if (status == STATUS_NO_MEMORY && !job->options.frugal) {
        /* Begin anew with more room, or if none can be made, let `auto` fall back on plans that need less. */
        job->options.frugal = !make_room(jobs, job, &err);
        status = begin_solve(job, &err);
    }
    /* Even to begin takes some memory, which others may hold for now. */
    job->is_interrupted = status == STATUS_CANCELLED || (status == STATUS_NO_MEMORY && !job->options.frugal);
    if (status == STATUS_OK)
        follow_up(jobs, job);
    else if (!job->is_interrupted)
        job_fail(jobs, job, &err);
}

void job_stop(JobTable *jobs, Job *job, StopReason reason)
{
    device_work_for(jobs->registry->group->device, &job->owner->account, TENURE_PASSING);
    if (!solve_done(job->solve))
        solve_stop(job->solve, reason);
    end_with_report(jobs, job);
}

void job_drop(JobTable *jobs, Job *job)
{
    JobView **link = &jobs->views;

    while (*link != &job->view)
        link = &(*link)->next;
    *link = job->view.next;
    crowd_move(jobs->crowd, &job->standing, STANDING_OUTSIDE);
    job_free(job);
}

static bool is_preparing(const Job *job)
{
    return job && !job_is_done(job) && !job->is_interrupted && !job->view.iterations && !room_is_wanted(job->room)
           && job->standing != STANDING_WAITING;
}

/* The leader's clock and host work decide when to stop. */
void jobs_start_together(JobTable *jobs, const uint64_t *ids, size_t count, double seconds)
{
    double end = seconds_now() + seconds;

    for (size_t i = 0, passed = 0; passed < count; i = (i + 1) % count) {
        Job *job = job_get(jobs, ids[i]);

        passed = is_preparing(job) ? 0 : passed + 1;
        if (passed)
            continue;
        job_take_turn(jobs, job, 0);

        bool stops = seconds_now() >= end || (!job_is_done(job) && solve_waiting(job->solve));
        comm_broadcast(jobs->registry->group, &stops, sizeof stops);
        if (stops)
            return;
    }
}

bool job_take_news(Job **from, JobNews *news)
{
    Job *job = *from;

    while (job && !job_has_news(job))
        job = job_next(job);
    if (!job)
        return false;
    *news = (JobNews){.id = job->view.id,
                      .state = job->view.state,
                      .status = job->view.status,
                      .type = job->view.type,
                      .columns = job->view.columns,
                      .rows = job->view.rows,
                      .iterations = job->view.iterations,
                      .relative_residual = job->view.relative_residual,
                      .setup_progress = job->view.setup_progress,
                      .outputs = job->outputs,
                      .solver = (uintptr_t)job->solver,
                      .matrix = (uintptr_t)job->matrix,
                      .has_advanced = job->has_advanced,
                      .is_waiting = job->standing == STANDING_WAITING || (job->solve && solve_waiting(job->solve)),
                      .awaits_memory = job->standing == STANDING_WAITING,
                      .has_solution = job->has_report,
                      .keeps_solution = job->has_report && job->x,
                      .room = job->room};
    job->room = room_is_wanted(job->room) ? ROOM_MADE : job->room;
    job->has_news = job->has_advanced = false;
    *from = job_next(job);
    return true;
}
