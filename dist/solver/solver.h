/* Solves op(A) x = b: what the daemon calls.
 *
 * A Solver holds a choice of method and preconditioner, and caches the set-ups that they needed. It serves one matrix
 * through all its versions: new values redo the numeric part, and a new pattern redoes everything. A Solve is one
 * request: k right-hand sides with their tolerances and their report.
 *
 * Solves that are under way on one Solver, with the same matrix version and operation, run as one k-column batch. They
 * join and leave it by themselves, and a column's bits depend neither on its batch mates nor on the length of turns.
 *
 * A call is local unless it says collective. Every rank makes the same calls in the same order with the same options,
 * destructors and solve_stop() included, and gets the same reports, apart from the times. */
#ifndef DIST_SOLVER_SOLVER_H
#define DIST_SOLVER_SOLVER_H

#include "dist/assembly/value_sets.h"
#include "dist/ops/diagnosis.h"
#include "dist/solver/choice.h"
#include "dist/solver/report.h"

typedef struct Solver Solver;
typedef struct Solve Solve;

/* Zero means the default in every field. */
typedef struct {
    double rtol;            /* 1e-8 in double precision and 1e-5 in single, and then the error in x counts too */
    double atol;            /* 0 */
    int64_t max_iterations; /* per column, over all attempts; by default 10,000 for each attempt */
    Operation operation;
    bool use_guess;           /* x holds an initial guess; otherwise its contents are ignored */
    bool keep_preconditioner; /* if only the values changed since the last set-up, use that set-up as it is */
    bool preconditioner_only; /* x = op(M)^-1 b, for the first plan whose set-up succeeds. The report has no columns */
    bool frugal; /* `auto` goes on to its next plan when a set-up lacks memory; otherwise that ends the solve, so that
                    the caller can make room first */
} SolveOptions;

/* Check names, parameters and ranges without a matrix, so that rank 0 can refuse a request before it broadcasts. */
Status solver_check_options(const SolverOptions *options, Error *err);
Status solve_check_options(const SolveOptions *options, Error *err);

/* Collective. Sets nothing up yet. */
Status solver_create(Group *group, const SolverOptions *options, Solver **out, Error *err);
/* Accepts NULL. Solves that are under way keep the solver alive until they are destroyed. */
void solver_destroy(Solver *solver);
/* Whether these options choose what the solver's do. Their vectors are not compared. */
bool solver_matches(const Solver *solver, const SolverOptions *options);
/* The solver's own copy of its options, for saving. */
const SolverOptions *solver_options(const Solver *solver);
/* The bytes that cached set-ups hold, summed over the ranks. */
size_t solver_memory(const Solver *solver);
/* Frees the set-ups, and the matrix versions, that no solve is using. What `auto` learnt is kept. Returns the bytes
 * freed, summed over the ranks. */
size_t solver_evict(Solver *solver);

/* Collective. Accepts a solve and does little work. It retains `a`. The caller keeps b and x alive, distinct and
 * untouched until the solve is done or destroyed. With b and x NULL it only makes the set-up. Wrong sizes or types, and
 * a NaN or Inf in b or the guess, give STATUS_INVALID and leave x as it was. */
Status solve_begin(Solver *solver, Matrix *a, const Vector *b, Vector *x, const SolveOptions *options, Solve **out,
                   Error *err);
/* Collective. The same with a matrix for each column of x. b has one column for all of them, or one for each. */
Status solve_begin_sets(Solver *solver, ValueSets *sets, const Vector *b, Vector *x, const SolveOptions *options,
                        Solve **out, Error *err);
/* Collective. Takes one turn of about `seconds` by rank 0's clock, and at least one iteration or set-up stage. Batch
 * mates advance too, and may become done. An error, such as STATUS_NO_MEMORY, ends this solve: destroy it. A system
 * that is not solved is no error here. */
Status solve_advance(Solve *solve, double seconds, Error *err);
/* Whether every column has stopped. Then x holds the answer, or else the best iterate, and the report is complete. */
bool solve_done(const Solve *solve);
/* Whether the last turn only waited for host work on another thread or process, so that the caller may sleep. */
bool solve_waiting(const Solve *solve);
/* Collective. Ends the running columns now with STOP_CANCELLED or STOP_DEADLINE; the solve is then done. */
void solve_stop(Solve *solve, StopReason reason);
/* Up to date after each turn, and valid until the next call on this solver. */
const SolveReport *solve_report(Solve *solve);
/* For a solve that is done: STATUS_OK if every column succeeded, or else STATUS_NOT_SOLVED, STATUS_CANCELLED or
 * STATUS_DEADLINE, with the cause and what to try. */
Status solve_finish(Solve *solve, Error *err);
/* Accepts NULL, and a solve that is not done. */
void solve_destroy(Solve *solve);

/* Collective. Inspects a matrix as `auto` does, without solving. */
Status solver_diagnose(Matrix *a, Diagnosis *out, Error *err);

#endif
