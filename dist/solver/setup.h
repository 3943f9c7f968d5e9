/* A solver's cache of set-ups. A set-up is one plan's preconditioner for one system, and the batch that runs on it. */
#ifndef DIST_SOLVER_SETUP_H
#define DIST_SOLVER_SETUP_H

#include "dist/solver/batch.h"
#include "dist/solver/inverse.h"

typedef enum {
    SETUP_BUILDING,
    SETUP_READY,
    SETUP_FAILED,
} SetupPhase;

typedef struct Setup {
    struct Setup *next;
    int users;
    bool proven; /* it has solved something */
    SetupPhase phase;
    Error error;
    Plan plan;
    System *system;           /* what is being solved */
    System *built_for;        /* the same, unless a user has kept an old preconditioner */
    ParameterTree parameters; /* the user's, and then the plan's */
    Hints hints;              /* the first system's, since a preconditioner may point into them */
    Holdings holdings;
    Preconditioner precond;
    struct Setup *lender; /* the set-up of A, if this is one of its transpose that only borrows that preconditioner */
    Inverse loan;
    size_t memory; /* over all ranks */
    Notes notes;
    Batch batch;
} Setup;

/* Local. The set-up of A itself that has solved with this system's values, if it can serve their transpose too. */
Setup *setup_to_borrow(Setup *list, const System *system, bool keep_preconditioner);

/* Collective. Finds the set-up in the list, or one to borrow from or to bring up to date, or adds one. */
Status setup_acquire(Setup **list, const Choice *choice, System *system, const Plan *plan, bool keep_preconditioner,
                     Setup **out, Reuse *reuse, Error *err);

/* Collective. One stage. True if it only waited. A failure is left in the set-up, for all its users to see. */
bool setup_advance(Setup *setup);

/* Local. Whether its preconditioner sees every kind of error in the system that is being solved. */
bool setup_is_strong(const Setup *setup);

/* Collective. Counts the set-up's memory again. */
void setup_measure(Setup *setup);

/* Local. When its last user goes, a set-up that is `useful` or proven stays as the only idle one of its operation.
 * A borrower never stays, so that its lender can take new values. */
void setup_release(Setup **list, Setup *setup, bool useful);

/* Local. Destroys those without users. */
void setups_evict(Setup **list);

#endif
