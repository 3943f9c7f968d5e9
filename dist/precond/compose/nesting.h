/* Inner solvers. A preconditioner that has one gives it a matrix and a branch of the parameters. There `pc` names a
 * preconditioner, and `method` wraps that in a Krylov solve. Either way the result is a Preconditioner. */
#ifndef DIST_PRECOND_COMPOSE_NESTING_H
#define DIST_PRECOND_COMPOSE_NESTING_H

#include "dist/precond/precond.h"

enum {
    DEFAULT_INNER_ITERATIONS = 30,
    /* An application cannot be interrupted, so this bounds the product of the limits of solves within one another. */
    INNER_ITERATION_LIMIT = 1000,
};

/* The keys that only a branch has. */
extern const Parameter inner_parameters[];

/* A Krylov solve as a preconditioner. */
extern const PrecondType inner_solve_preconditioner;

/* The kind that the checked branch names in `pc`, or else `usual`. */
const PrecondType *inner_named_type(Parameters branch, const PrecondType *usual);

/* Local. Makes *inner the solver that input.parameters asks for, with `usual` unless they name a preconditioner. If it
 * has been set up before, the input has new values on the same pattern. precond_advance() follows. */
void inner_prepare(Preconditioner *inner, PrecondInput input, const PrecondType *usual);

/* Local. Refuses a branch that no inner solver of `type` would read, or that cannot work. `type` is NULL for `auto`. */
Status nesting_check(const PrecondType *type, Parameters parameters, Error *err);

/* Local. Refuses a method that cannot use this preconditioner with these checked inner solvers. */
Status pairing_check(const Method *method, const PrecondType *type, Parameters parameters, Error *err);

/* Fails with the names that there are. `others` are listed first. */
Status refuse_unknown_name(bool is_method, const char *name, const char *others, Error *err);

#endif
