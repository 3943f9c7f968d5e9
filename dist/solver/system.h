/* One version of op(A), ready to be solved with: in the numbering that solves run in, and inspected. */
#ifndef DIST_SOLVER_SYSTEM_H
#define DIST_SOLVER_SYSTEM_H

#include "dist/solver/plan.h"
#include "dist/solver/solver.h"

/* Those that were not given have no columns. */
typedef struct {
    Vector null_space; /* orthonormal; given, or else found among the constant vectors */
    Vector near_null, coordinates;
} Hints;

typedef struct {
    Context *context;
    int references;
    uint64_t version, pattern_version; /* of the client's matrix */
    Operation operation;
    Matrix *partitioned; /* the client's matrix if `a` comes from its twin, or else NULL */
    Matrix *a;
    Matrix *iterated; /* sign * a, so that a negative definite matrix is solved as a positive definite one */
    Matrix *adjoint;  /* of `iterated`, once a method has needed it */
    double sign;
    Diagnosis diagnosis; /* of `iterated` */
    Hints hints;
    Ladder ladder;
    Holdings holdings;
} System;

/* Collective. `options` gives the vectors. */
Status system_create(const Choice *choice, const SolverOptions *options, const Matrix *a, Operation operation,
                     System **out, Error *err);
System *system_share(System *system);
void system_release(System *system); /* takes NULL */

static inline const Vector *hint_or_null(const Vector *hint)
{
    return hint->columns > 0 ? hint : NULL;
}

#endif
