/* A square matrix whose rows METIS has divided among the ranks, in dist/ops/metis/.
 *
 * A partitioned Matrix keeps the client's numbering, and has a twin P A P' whose rows are numbered rank by rank as
 * METIS divides them. Multiplies and solves run on the twin, and every later version of the values gets its own. */
#ifndef DIST_LINEAR_PARTITION_H
#define DIST_LINEAR_PARTITION_H

#include "dist/linear/matrix.h"

static inline bool matrix_is_partitioned(const Matrix *a)
{
    return a->pattern->partition.data != NULL;
}

/* Collective. Gives a new square Pattern a twin, from the new rank of each local row, in pooled device memory. */
void partition_attach(Work *work, Pattern *pattern, const uint32_t *new_rank);

/* Collective. Gives a new Pattern of the same size the division of `from`, if that has one. */
void partition_inherit(Work *work, Pattern *pattern, const Pattern *from);

/* Local. The twin's Pattern, or `pattern` itself without one. */
const Pattern *partition_pattern(const Pattern *pattern);

/* Local. The device bytes that lead from a Pattern to its twin. */
size_t partition_size(const Pattern *pattern);

/* Collective. A new reference to the twin, or to `a` itself without one. */
Status partition_enter(const Matrix *a, Matrix **twin, Error *err);

/* Collective, for a partitioned `a`. The first gives P x as a temporary in the twin's layout. The second sets y = P' x,
 * where y has x's type and columns; it is written only if every rank gets that far. */
Vector partition_vector_in(Work *work, const Matrix *a, const Vector *x);
void partition_vector_out(Work *work, const Matrix *a, const Vector *x, const Vector *y);

/* Local, for a partitioned `a`. The client's number of each of the twin's local rows, in device memory. */
const int64_t *partition_client_rows(const Matrix *a);

#endif
