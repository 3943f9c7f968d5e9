/* The complete factors of one version of a matrix, made in stages, for every preconditioner that wants them.
 *
 * A Pattern lists those that are alive on it. So a solver with other options, or one for the transpose, finds the
 * factors of its matrix, and one with other values finds the elimination. All of this is collective but the release. */
#ifndef DIST_PRECOND_LU_SHARED_LU_H
#define DIST_PRECOND_LU_SHARED_LU_H

#include "dist/direct/factors.h"
#include "dist/ops/subdomain.h"
#include "dist/precond/precond.h"

typedef struct {
    FrontSymmetry symmetry;
    Matching matching;
    ScalarType factor_type;
    int32_t overlap;
} LuRecipe;

typedef enum {
    LU_ANALYSE,
    LU_LOAD,
    LU_FACTOR,
    LU_READY,
    LU_FAILED,
} LuPhase;

/* Over all ranks. */
typedef struct {
    int64_t entries, perturbed, null, negative, tiny, inexact;
    double flops, log_determinant, half_turns;
} LuTotals;

typedef struct SharedLu {
    struct SharedLu *next;
    int references;
    Matrix *matrix;
    LuRecipe recipe;
    LuPhase phase;
    Error error;
    Subdomain subdomain;
    Elimination *elimination; /* NULL on a rank that has nothing to factor */
    Factors factors;
    LuTotals totals;
    Holdings holdings;
} SharedLu;

/* A new reference to the factors, which may be far from ready; NULL after a failure. */
SharedLu *shared_lu_find(Work *work, Matrix *matrix, const LuRecipe *recipe);

/* Does the next stage, if any is left. A failure stays, for all who share it. */
Status shared_lu_advance(SharedLu *lu, Stage *stage, Error *err);

void shared_lu_release(SharedLu *lu); /* takes NULL */

/* Local. What one set's factors show, and what follows for op(A) if they are those of all its rows. */
LuTotals lu_totals_of_set(const Factors *factors, int32_t set);
MatrixFacts lu_facts(const LuTotals *totals, int64_t rows, ScalarType type, FrontSymmetry symmetry,
                     Operation operation);

#endif
