/* The blocks of a saddle-point matrix K = [A F; G -C]. D is the diagonal of A. */
#ifndef DIST_PRECOND_COMPOSE_SADDLE_H
#define DIST_PRECOND_COMPOSE_SADDLE_H

#include "dist/precond/compose/fields.h"

typedef struct {
    Field primal, constraints;
    void *inverse_diagonal;   /* D^-1 */
    Matrix *primal_block;     /* A */
    ReducedSystem complement; /* [G D^-1, -I] [F; -C] = G D^-1 F + C */
} Saddle;

/* Collective. The constraints are the rows without a positive diagonal. May leave *saddle half built. */
void saddle_split(Work *work, Holdings *holdings, const PrecondInput *input, Saddle *saddle);
size_t saddle_memory(const Saddle *saddle);
void saddle_release(Saddle *saddle);

/* Collective. Makes or updates the complement for any field of constraints. `rows` are those of K. */
void saddle_complement(Work *work, const Matrix *k, const Rows *rows, const Field *constraints,
                       ReducedSystem *complement);

/* Whether the diagonal of the complement does for all of it, as in Stokes flow. It does if A is a stiffness matrix. */
static inline bool complement_is_like_mass(const Diagnosis *of_primal_block)
{
    return of_primal_block->row_sum_ratio < 0.1;
}

#endif
