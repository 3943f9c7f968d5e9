/* Multiplying a distributed matrix by vectors, with the halo exchange hidden behind the A block's work. */
#ifndef DIST_LINEAR_MULTIPLY_H
#define DIST_LINEAR_MULTIPLY_H

#include "dist/linear/matrix.h"

/* Collective, for clients: y = alpha op(A) x + beta y. Checks sizes and types, and promotes x. x may be y. */
Status matrix_multiply(const Matrix *a, Operation operation, Number alpha, const Vector *x, Number beta, Vector *y,
                       Error *err);

/* Collective, for iterations: unchecked, and it neither agrees nor allocates. The operands have the matrix's type and
 * layouts. With multiply->dot, `reduction` takes one result for each column, summed as
 * layouts_reducing_group() says; otherwise it may be NULL. */
void matrix_apply_fused(const Matrix *a, const Multiply *multiply, const Reduction *reduction);

/* y = A x, and r = b - A x. */
void matrix_apply(const Matrix *a, const Vector *x, const Vector *y);
void matrix_residual(const Matrix *a, const Vector *x, const Vector *b, const Vector *r);

#endif
