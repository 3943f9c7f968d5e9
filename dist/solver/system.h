/* One version of op(A), ready to be solved with: in the numbering that solves run in, inspected, and weighed. */
#ifndef DIST_SOLVER_SYSTEM_H
#define DIST_SOLVER_SYSTEM_H

#include "dist/solver/plan.h"

/* Those that were not given have no columns. */
typedef struct {
    Vector null_space; /* orthonormal; given, or else found among the constant vectors */
    Vector near_null, coordinates, fields;
} Hints;

/* How a method is made to care for the small equations as much as for the large ones. */
typedef enum {
    WEIGHTS_UNUSED,    /* the rows are of about one size, or weights would change the problem */
    WEIGHTS_IN_NORM,   /* it weighs its norms, which keeps the matrix's symmetry */
    WEIGHTS_IN_MATRIX, /* it runs on the matrix with weighted rows */
} Weighting;

typedef struct {
    Group *group;
    int references;
    uint64_t version, pattern_version; /* of the client's matrix */
    Operation operation;
    Matrix *partitioned; /* the client's matrix if `a` comes from its twin, or else NULL */
    Matrix *plain;       /* A itself, or its twin */
    Matrix *a;
    Diagnosis sent; /* of `a` */

    void *weights; /* row_size over each row's 1-norm; NULL under the plain residual test */
    double row_size;
    Weighting weighting;

    Matrix *iterated;    /* `a`, with its weights if they are in the matrix, and times `sign` */
    Matrix *adjoint;     /* of `iterated`, once a method has needed it */
    double sign;         /* -1 lets a negative definite matrix be solved as a positive definite one */
    Diagnosis diagnosis; /* of `iterated` */

    bool least_squares;          /* the least residual is an answer, even if it is not small */
    void *units, *inverse_units; /* then: each column's 1-norm, and its inverse */
    double column_spread;        /* then: the largest of them over the smallest */

    Hints hints;
    Ladder ladder;
    Holdings holdings;
} System;

/* Collective. `options` gives the vectors. */
Status system_create(const Choice *choice, const SolverOptions *options, const Matrix *a, Operation operation,
                     System **out, Error *err);
System *system_share(System *system);
void system_release(System *system); /* takes NULL */

/* weights.c. Collective. From the 1-norms of the rows of system->a, sets its weights and its weighting. It may replace
 * the iterated matrix and its diagnosis. */
void weigh_equations(Work *work, System *system, const Choice *choice, const Vector *sizes);

/* weights.c. Collective. Sets the adjoint and the units of a least-squares system. */
void weigh_unknowns(Work *work, System *system);

static inline const Vector *hint_or_null(const Vector *hint)
{
    return hint->columns > 0 ? hint : NULL;
}

static inline bool system_projects_residuals(const System *system)
{
    return system->hints.null_space.columns > 0 && system->sent.hermitian && !system->least_squares;
}

#endif
