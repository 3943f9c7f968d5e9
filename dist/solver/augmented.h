/* Least squares by LU, through a square system that holds the entries of A unchanged:
 *
 *     tall   [I A; A' 0] (r, x) = (b, 0)          wide   [0 A; A' I] (y, x) = (b, the guess)
 *
 * Refining that system gets x right whatever the weights of the rows and the units of the unknowns. */
#ifndef DIST_SOLVER_AUGMENTED_H
#define DIST_SOLVER_AUGMENTED_H

#include "dist/solver/system.h"

/* Collective. The square matrix; NULL after a failure. */
Matrix *augmented_matrix(Work *work, const System *system);

/* The vectors of one solve with it. After those of b comes a random column, which has a solution only if the rank of A
 * is full. */
typedef struct {
    Vector b, x;
    void *units; /* those of the unknowns of A, and zero for the others */
} AugmentedVectors;

/* Local. The guess may have no columns. */
AugmentedVectors augmented_vectors(Work *work, Holdings *holdings, const System *system, const Matrix *square,
                                   const Vector *b, const Vector *guess);

/* Local. A view of the unknowns of A within one of these vectors. */
Vector augmented_unknowns(const System *system, const Vector *whole);

#endif
