/* The insides of a Solver and a Solve, for the files that implement dist/solver/solver.h. */
#ifndef DIST_SOLVER_SOLVER_CONTENTS_H
#define DIST_SOLVER_SOLVER_CONTENTS_H

#include "dist/solver/answer.h"
#include "dist/solver/augmented.h"
#include "dist/solver/setup.h"
#include "dist/solver/solver.h"

enum {
    OPERATION_COUNT = OPERATION_ADJOINT + 1
};

/* What a solver knows about one of A, its transpose and its adjoint. */
typedef struct {
    System *newest;
    Plan worked; /* the plan that last succeeded, if it has a method */
    uint64_t worked_pattern;
    bool shuns_loans;  /* A's plan has failed for this operation, and so no longer comes first */
    Matrix *augmented; /* for least squares by LU, with its solver and the version that it was made from */
    Solver *augmented_solver;
    uint64_t augmented_version;
} OperationCache;

struct Solver {
    Group *group;
    int references;
    SolverOptions options;
    char parameters[PARAMETERS_LENGTH_LIMIT + 1];
    Choice choice;
    OperationCache caches[OPERATION_COUNT];
    Setup *setups;
    struct SharedLu *analysed; /* the analysis of the last solve with many sets of values */
    size_t analysed_memory;
};

typedef enum {
    SOLVE_PREPARE,
    SOLVE_ACQUIRE,
    SOLVE_SET_UP,
    SOLVE_ITERATE,
    SOLVE_APPLY,
    SOLVE_AUGMENTED,
    SOLVE_SETS,
    SOLVE_DONE,
} SolvePhase;

typedef struct {
    Solve *solve;
    AugmentedVectors vectors;
    Holdings holdings;
} AugmentedSolve;

typedef struct SetsSolve SetsSolve;

struct Solve {
    Solver *solver;
    Matrix *matrix;
    SolveOptions options;
    Rule rule;
    SolvePhase phase;
    bool waiting;
    bool judged; /* the last step has judged a round */
    Vector client_b, client_x;
    Vector b, x;     /* the same, unless the system is renumbered */
    int32_t applied; /* the columns that the preconditioner alone has been applied to */
    Vector guess;    /* it may have no columns */
    System *system;
    Ladder ladder;
    Setup *setup;
    AugmentedSolve augmented;
    SetsSolve *sets;
    Goal goal;
    double mark;   /* when the time not yet in the report began */
    Error refusal; /* of the last set-up that failed, if any did */
    bool iterated; /* some set-up has succeeded */
    bool singular; /* LU has found it so */
    Answer *answers;
    ColumnReport *column_reports;
    Attempt attempts[ATTEMPT_LIMIT];
    SolveReport report;
    Holdings holdings;
};

/* solver.c. Collective. A new reference to the system of this version, with what worked before first on *ladder. */
Status solver_system(Solver *solver, const Matrix *a, Operation operation, System **out, Ladder *ladder, Error *err);

/* attempt.c. Collective. Does the next piece of a solve's work, of up to about `seconds`. */
Status solve_step(Solve *solve, double seconds, Error *err);
/* Collective. Ends the solve early. */
void solve_interrupt(Solve *solve, StopReason reason);

/* operands.c. Collective. These put b and x into the system's numbering and measure them, judge the rounds that have
 * ended, and deliver x.
 */
Status operands_prepare(Solve *solve, Error *err);
Status operands_judge(Solve *solve, Error *err);
Status operands_deliver(Solve *solve, Error *err);

/* application.c, for `preconditioner_only`. The second is collective, and does some more columns. */
void application_check(Work *work, const Solver *solver, const Matrix *a, const SolveOptions *options);
Status application_step(Solve *solve, Error *err);

/* augmented_solve.c. The first two are collective: they start the solve of the augmented system, and judge what it
 * gave. */
Status augmented_solve_begin(Solve *solve, Error *err);
Status augmented_solve_collect(Solve *solve, Error *err);
void augmented_solve_end(Solve *solve);
void augmented_solve_forget(OperationCache *cache);

/* sets.c. The first two are collective, and stand for solve_step() and solve_interrupt(). */
Status sets_step(Solve *solve, double seconds, Error *err);
void sets_interrupt(Solve *solve, StopReason reason);
void sets_destroy(SetsSolve *sets); /* takes NULL */

/* explain.c. Local. */
void explain_attempt(const Solve *solve, Attempt *attempt);
/* Settles the reason of each column that is still open, and writes the report's verdict, message and warning. */
void explain_outcome(Solve *solve);
void explain_diagnosis(const Matrix *a, Diagnosis *diagnosis);

#endif
