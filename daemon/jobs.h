/* Solves that have been accepted: their turns, their ends and their results. Every rank makes the same calls. */
#ifndef DAEMON_JOBS_H
#define DAEMON_JOBS_H

#include "daemon/job_inputs.h"
#include "daemon/request.h"

#define JOB_STATE(name) SPARSED__JOB_INFO__STATE__STATE_##name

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
    uint64_t session; /* with which it ends; zero if it is detached */
    JobOutputs outputs;
    JobInputs inputs;                    /* if it has a key */
    bool overwrites_b, overwrites_guess; /* an output is that same resident vector */

    /* Until it is done. The references keep the values that it was accepted with. */
    Solver *solver;
    Solve *solve;
    Matrix *matrix;
    Vector *b, *guess;
    SolveOptions options;
    uint64_t last_turn;
    int evictions;
    double deadline, resting_until; /* by rank 0's clock */

    Vector *x; /* NULL after an error, and once the solution of a job without a key has gone to its output */
    Error outcome;
    bool has_report; /* false after an error */
    uint8_t *report; /* packed, on rank 0 */
    size_t report_size;
} Job;

// NOLINTNEXTLINE(bugprone-macro-parentheses): `job` is a declarator
#define FOR_EACH_JOB(job, engine) for (Job *job = (Job *)(engine)->channel->jobs; job; (job) = (Job *)(job)->view.next)

static inline bool job_is_done(const Job *job)
{
    return job->view.state == JOB_STATE(DONE);
}

/* Collective. Begins the solve that `draft` describes, takes references to its operands, and lists it. */
Job *job_accept(Request *request, const Job *draft);
/* Local. Hands the x of a job that is done to the output that its outcome calls for, if that still exists. */
void job_write_outputs(Engine *engine, Job *job, JobOutputs outputs);
Job *job_get(const Engine *engine, uint64_t id);

/* Collective. Jobs that share the solve's batch advance too. */
void job_take_turn(Engine *engine, Job *job, double seconds);
void job_stop(Engine *engine, Job *job, StopReason reason);
void job_drop(Engine *engine, Job *job);
void jobs_end_session(Engine *engine, uint64_t session);

#endif
