/* A preconditioner that was set up for A, used as an approximate inverse of A, its transpose or its adjoint. */
#ifndef DIST_SOLVER_INVERSE_H
#define DIST_SOLVER_INVERSE_H

#include "dist/solver/system.h"

/* `system` is that of A itself. Its weights and its sign are in the preconditioner, and are taken out again. */
typedef struct {
    Preconditioner *precond;
    const System *system;
    Operation operation;
} Inverse;

/* Local. False if it holds an inner solve, which is not linear. */
bool precond_has_adjoint(const Preconditioner *precond);

/* Collective. Makes it ready for `columns` at once. A failure leaves the preconditioner usable. */
Status inverse_reserve(const Inverse *inverse, int32_t columns, Error *err);

/* Collective. z = op(M)^-1 r in the system's numbering, on distinct vectors. r is overwritten. */
void inverse_apply(const Inverse *inverse, const Vector *r, Vector *z);

/* A preconditioner for a system of op(A) that only borrows A's. Its input's `lender` is an Inverse. */
extern const PrecondType borrowed_preconditioner;

#endif
