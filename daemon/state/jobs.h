/* Solves that have been accepted: their turns, their ends and their results. Every rank makes the same calls. */
#ifndef DAEMON_STATE_JOBS_H
#define DAEMON_STATE_JOBS_H

#include "daemon/channel/channel.h"
#include "daemon/objects/registry.h"
#include "daemon/state/job_inputs.h"

enum {
    KEPT_JOB_LIMIT = 4096 /* finished jobs of one tenant */
};

/* The resident vectors that a submitted job writes, by handle; zero for none. */
typedef struct {
    uint64_t solution;
    uint64_t best; /* for the best iterate, if it fails */
} JobOutputs;

typedef struct {
    JobView view; /* first, so that the channel's list is the list of jobs */
    Tenant *owner;
    uint64_t session; /* it ends with this session; zero if it is detached */
    JobOutputs outputs;
    JobInputs inputs;                    /* if it has a key */
    bool overwrites_b, overwrites_guess; /* an output is that same resident vector */

    /* Until it is done. The references keep the values that it was accepted with. */
    Solver *solver;
    Solve *solve;
    Matrix *matrix;
    ValueSets *sets; /* if it has several sets of values; `matrix` then has the first */
    Vector *b, *guess;
    SolveOptions options;
    uint64_t last_turn;
    int evictions;        /* how often it has begun anew after set-ups made way for it */
    double deadline;      /* by rank 0's clock, or zero */
    double resting_until; /* it waits for host work, and gets no turn before this time */

    Vector *x; /* NULL after an error, and once the solution of a job without a key has gone to its output */
    Error outcome;
    bool has_report; /* false after an error */
    uint8_t *report; /* packed, on rank 0 */
    size_t report_size;
} Job;

/* The jobs themselves are listed in the channel, oldest first. */
typedef struct {
    Registry *registry;
    Channel *channel;
    const Config *config;
    uint64_t last_id, last_turn;
    int64_t ended, unsolved, iterations, batched; /* since the start */
} JobTable;

static inline Job *job_first(const JobTable *jobs)
{
    return (Job *)jobs->channel->jobs;
}

static inline Job *job_next(const Job *job)
{
    return (Job *)job->view.next;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): `job` is a declarator
#define FOR_EACH_JOB(job, jobs) for (Job *job = job_first(jobs); job; (job) = job_next(job))

static inline bool job_is_done(const Job *job)
{
    return job->view.state == JOB_STATE(DONE);
}

/* Collective. Begins the solve that `draft` describes, takes references to its operands, and lists it. */
Status job_accept(JobTable *jobs, const Job *draft, Job **out, Error *err);
/* Local. Hands the x of a job that is done to the output that its outcome calls for, if that still exists. */
void job_write_outputs(const JobTable *jobs, Job *job, JobOutputs outputs);
Job *job_get(const JobTable *jobs, uint64_t id);

/* Collective. Jobs that share the solve's batch advance too. */
void job_take_turn(JobTable *jobs, Job *job, double seconds);
void job_stop(JobTable *jobs, Job *job, StopReason reason);
void job_drop(JobTable *jobs, Job *job);
void jobs_end_session(JobTable *jobs, uint64_t session);

#endif
