/* The recurrences of conjugate gradients, for dist/krylov/cg.c. */
#ifndef KERNELS_STEPS_RECURRENCES_CG_H
#define KERNELS_STEPS_RECURRENCES_CG_H

#include "kernels/steps/recurrences/stopping.h"

/* beta = r'z / the last r'z */
STEP void cg_take_rho(Coefficients *c, Number rho)
{
    CgScalars *s = &c->cg;

    if (!require_positive(c, rho, STOP_INDEFINITE_PRECONDITIONER))
        return;
    s->beta = number_divide(rho, s->rho);
    s->rho = rho;
}

/* Follows r'z. */
STEP void cg_find_beta(Coefficients *c)
{
    cg_take_rho(c, c->sums[0]);
}

/* alpha = r'z / p'Ap. After a stop it is zero, so that no update of d is pending. */
STEP void cg_find_alpha(Coefficients *c)
{
    CgScalars *s = &c->cg;
    Number curvature = c->sums[0];

    s->alpha = real_number(0);
    if (require_positive(c, curvature, STOP_INDEFINITE_MATRIX))
        s->alpha = number_divide(s->rho, curvature);
}

/* With a diagonal preconditioner one reduction gives both |r|^2 and r'z. */
STEP void cg_begin_fused(Coefficients *c)
{
    cg_take_rho(c, c->sums[1]);
}

STEP void cg_test_fused(Coefficients *c)
{
    if (end_iteration(c, root_of(c->sums[0])))
        cg_take_rho(c, c->sums[1]);
}

#endif
