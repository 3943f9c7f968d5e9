/* The blocks of a saddle-point matrix K = [A F; G -C]. D is the diagonal of A. */
#ifndef DIST_PRECOND_COMPOSE_SADDLE_H
#define DIST_PRECOND_COMPOSE_SADDLE_H

#include "dist/precond/support.h"

/* Some of K's unknowns, numbered on their own. Each stays on its rank. */
typedef struct {
    Layout *layout;
    int32_t *rows; /* device: their local rows in K */
} Field;

typedef struct {
    Field primal, constraints;
    void *inverse_diagonal;     /* D^-1 */
    Matrix *primal_block;       /* A */
    Matrix *constraint_columns; /* [F; -C] */
    Matrix *weighted_rows;      /* [G D^-1, -I] */
    Matrix *complement;         /* their product, G D^-1 F + C */
} Saddle;

/* Collective. The constraints are the rows without a positive diagonal. May leave *saddle half built. */
void saddle_split(Work *work, Holdings *holdings, const Matrix *k, Saddle *saddle);
size_t saddle_memory(const Saddle *saddle);
void saddle_release(Saddle *saddle);

#endif
