/* The recurrences of BiCGStab, for dist/krylov/bicgstab.c. */
#ifndef KERNELS_STEPS_RECURRENCES_BICGSTAB_H
#define KERNELS_STEPS_RECURRENCES_BICGSTAB_H

#include "kernels/steps/recurrences/stopping.h"

/* The shadow is the first residual, so rho = shadow' r = |r|^2. */
STEP void bicgstab_begin(Coefficients *c)
{
    c->bicgstab.rho = real_number(c->first_residual * c->first_residual);
}

/* alpha = rho / shadow' v */
STEP void bicgstab_find_alpha(Coefficients *c)
{
    BicgstabScalars *s = &c->bicgstab;
    Number shadow_v = c->sums[0];

    if (require_nonzero(c, shadow_v))
        s->alpha = number_divide(s->rho, shadow_v);
}

/* omega = t's / t't, or 0 where the first half of the iteration has solved the system */
STEP void bicgstab_find_omega(Coefficients *c)
{
    Number t_t = c->sums[0], t_s = c->sums[1];

    c->bicgstab.omega = number_divide(t_s, t_t);
}

/* beta = (shadow' r / the last rho) (alpha / omega) */
STEP void bicgstab_test_and_find_beta(Coefficients *c)
{
    BicgstabScalars *s = &c->bicgstab;
    Number square = c->sums[0], rho = c->sums[1];

    if (!end_iteration(c, root_of(square)) || !require_nonzero(c, rho) || !require_nonzero(c, s->omega))
        return;
    s->beta_omega = number_multiply(number_divide(rho, s->rho), s->alpha);
    s->beta = number_divide(s->beta_omega, s->omega);
    s->rho = rho;
}

#endif
