/* Solves that have been accepted: their turns, their ends and their results. Every rank of a group makes the
 * same calls. Rank 0's roster says whose turn it is. */
#ifndef DAEMON_STATE_JOBS_H
#define DAEMON_STATE_JOBS_H

#include "daemon/channel/channel.h"
#include "daemon/objects/registry.h"
#include "daemon/state/crowd.h"
#include "daemon/state/job_inputs.h"

/* The resident vectors that a submitted job writes, by handle; zero for none. */
typedef struct {
    uint64_t solution;
    uint64_t best; /* for the best iterate, if it fails */
} JobOutputs;

typedef struct {
    JobView view; /* first, so that the list of views is the list of jobs */
    Tenant *owner;
    uint64_t family; /* these three as in an Object */
    int lane;
    bool is_dropped;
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
    int evictions;       /* how often it has begun anew after set-ups made way for it */
    int retries;         /* and how often in a row, because others may have let go of memory */
    bool is_interrupted; /* its last turn was cut short, so the solve can only stop or begin anew */
    Room room;
    Standing standing;           /* in the crowd */
    bool has_news, has_advanced; /* since rank 0 was last told */

    /* Both are NULL after an error, and once the solution of a job without a key has gone to its output. */
    Vector *x;
    json_t *shelved; /* in place of x: the content by which it is read from disk */
    Error outcome;
    bool has_report; /* false after an error */
    uint8_t *report; /* packed, on rank 0 */
    size_t report_size;
} Job;

/* What rank 0 is told of a job that has begun, advanced or ended. */
typedef struct {
    uint64_t id;
    Sparsed__JobInfo__State state;
    Status status;
    ScalarType type;
    int32_t columns;
    int64_t rows, iterations;
    double relative_residual, setup_progress;
    JobOutputs outputs;
    uintptr_t solver, matrix; /* jobs of one group that agree in both can run as a batch */
    bool has_advanced, is_waiting, awaits_memory, has_solution, keeps_solution;
    Room room;
} JobNews;

/* A group's jobs. */
typedef struct {
    Registry *registry;
    Crowd *crowd;
    JobView *views; /* oldest first */
    uint64_t next_id;
    bool has_neighbours;                          /* rank 0 may free the memory of other groups, or of results */
    int64_t ended, unsolved, iterations, batched; /* since the start */
} JobTable;

static inline Job *job_first(const JobTable *jobs)
{
    return (Job *)jobs->views;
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

/* That of a job whose family a paused order uses may be half made, and waits. */
static inline bool job_has_news(const Job *job)
{
    return job->has_news && !job->lane;
}

/* Collective. Begins the solve that `draft` describes, takes references to its operands, and lists it. */
Status job_accept(JobTable *jobs, const Job *draft, Job **out, Error *err);
/* Collective. Lists a job that is done, and takes the draft's report and its shelved x, failure or not. */
Status job_accept_done(JobTable *jobs, const Job *draft, Error *err);
/* Local. Lets go of x, now that it is on disk. */
void job_shelve(Job *job, json_t *x);
Job *job_get(const JobTable *jobs, uint64_t id);

/* Collective. Jobs that share the solve's batch advance too. */
void job_take_turn(JobTable *jobs, Job *job, double seconds);
void job_stop(JobTable *jobs, Job *job, StopReason reason);
void job_drop(JobTable *jobs, Job *job);
void job_fail(JobTable *jobs, Job *job, const Error *err);

/* Collective. Jobs with the same solver and matrix iterate as one batch, but each must first take a few steps of
 * preparation. These get the shortest possible turns, in rotation, until all are ready to iterate or `seconds` are up.
 */
void jobs_start_together(JobTable *jobs, const uint64_t *ids, size_t count, double seconds);

/* Local. The news of the first job from *from on that has any, and false if none has. It moves *from past that job. */
bool job_take_news(Job **from, JobNews *news);

#endif
