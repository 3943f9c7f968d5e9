/* Some consecutive sets of values, which rank 0 factors, solves and judges with the same launches. All functions but
 * the release are collective. */
#ifndef DIST_SOLVER_SETS_CHUNK_H
#define DIST_SOLVER_SETS_CHUNK_H

#include "dist/assembly/value_sets.h"
#include "dist/precond/lu/shared_lu.h"
#include "dist/solver/rule.h"

/* The owner fills the first three members; the rest starts as zeros. */
typedef struct {
    const ValueSets *sets;
    Subdomain whole;
    Operation operation;

    int32_t first, count;
    FrontSymmetry symmetry;
    Dense values; /* in the order of the whole pattern's rows */
    Factors factors;
    Holdings holdings;
} SetsChunk;

/* Which symmetries some sets lack. */
typedef struct {
    bool unsymmetric, unhermitian;
} Asymmetry;

/* Moves on to the sets after the present ones, and adds what they lack to *found. */
void chunk_survey_next(Work *work, SetsChunk *chunk, Asymmetry *found);

/* Moves on to as many of the next sets as suit the memory, and begins to factor them with the elimination of `lu`. */
void chunk_load_next(Work *work, SetsChunk *chunk, const SharedLu *lu, FrontSymmetry symmetry);

/* One turn of factoring. True once that is done. */
bool chunk_factor(Work *work, SetsChunk *chunk);

/* b, x and the reports have a column for every set. Those of the chunk's sets that meet the rule get their x and their
 * report; the others are left alone. */
void chunk_solve(Work *work, SetsChunk *chunk, const Rule *rule, const Vector *b, const Vector *x,
                 ColumnReport *reports);

void chunk_release(Device *device, SetsChunk *chunk);

#endif
