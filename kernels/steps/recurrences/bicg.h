/* The recurrences of biconjugate gradients, for dist/krylov/bicg.c. */
#ifndef KERNELS_STEPS_RECURRENCES_BICG_H
#define KERNELS_STEPS_RECURRENCES_BICG_H

#include "kernels/steps/recurrences/stopping.h"

/* beta = shadow r' z / its last value */
STEP void bicg_find_beta(Coefficients *c)
{
    BicgScalars *s = &c->bicg;
    Number rho = c->sums[0];

    if (!require_nonzero(c, rho))
        return;
    s->beta = number_divide(rho, s->rho);
    s->shadow_beta = number_conjugate(s->beta);
    s->rho = rho;
}

/* alpha = rho / shadow p' A p */
STEP void bicg_find_alpha(Coefficients *c)
{
    BicgScalars *s = &c->bicg;
    Number curvature = c->sums[0];

    if (!require_nonzero(c, curvature))
        return;
    s->alpha = number_divide(s->rho, curvature);
    s->shadow_alpha = number_conjugate(s->alpha);
}

#endif
