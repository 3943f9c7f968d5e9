/* The factors of one or more sets of values on one elimination. Everything here is local to a rank. */
#ifndef DIST_DIRECT_FACTORS_H
#define DIST_DIRECT_FACTORS_H

#include "dist/direct/elimination.h"

/* What factoring one set has shown. */
typedef struct {
    int64_t perturbed, null;
    int64_t negative, tiny; /* pivots; the null ones are not among the tiny */
    double growth;          /* the largest entry of L times that of U, where those of A are about 1 */
    double log_determinant; /* of its absolute value */
    double half_turns;      /* its angle over pi */
} PivotSummary;

/* All zeros is an empty one. */
typedef struct {
    Elimination *elimination;
    ScalarType type, factor_type;
    FrontArrays arrays;
    int32_t *row_exponents, *column_exponents;
    int64_t calls_done;
    PivotSummary *summaries; /* one for each set, once they are factored */
    Holdings holdings, updates;
} Factors;

/* The device memory that factoring takes at its peak, for each set. */
size_t factors_peak_bytes(const Elimination *elimination, ScalarType factor_type);

/* Takes all that memory, or refuses with its size. It then scales the values, whose columns are the sets, and puts them
 * in their fronts. */
void factors_begin(Work *work, Factors *factors, Elimination *elimination, const Csr *pattern, Dense values,
                   int32_t sets, ScalarType type, FrontSymmetry symmetry, ScalarType factor_type);

/* Factors for a few milliseconds on a GPU, and some tens on a CPU. True when all is done. */
bool factors_advance(Work *work, Factors *factors);

/* The part of the work that is done, from 0 to 1. */
double factors_progress(const Factors *factors);

/* Whether the factors are those of the matrix itself, up to rounding. */
bool factors_are_exact(const Factors *factors, int32_t set);

/* Room to solve for some columns. */
typedef struct {
    Dense x, carried;
} FactorsWorkspace;

FactorsWorkspace factors_workspace(Work *work, Holdings *holdings, const Factors *factors, int32_t columns);

/* x = op(A)^-1 b, where x may be b. With several sets, each has one column. It allocates nothing. */
void factors_solve(const Factors *factors, const FactorsWorkspace *workspace, Operation operation, Dense b, Dense x,
                   int32_t columns);

size_t factors_memory(const Factors *factors); /* with the elimination's */
void factors_release(Factors *factors);

#endif
