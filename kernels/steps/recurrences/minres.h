/* The recurrences of MINRES, for dist/krylov/minres.c. The Lanczos process gives a tridiagonal matrix with alpha on its
 * diagonal and beta beside it. Rotations make that triangular, with gamma, delta and epsilon in each column. */
#ifndef KERNELS_STEPS_RECURRENCES_MINRES_H
#define KERNELS_STEPS_RECURRENCES_MINRES_H

#include "kernels/steps/recurrences/stopping.h"

/* Follows u' M^-1 u = beta^2, where u is the first residual. */
STEP void minres_begin(Coefficients *c)
{
    MinresScalars *s = &c->minres;

    if (!require_positive(c, c->sums[0], STOP_INDEFINITE_PRECONDITIONER))
        return;

    double beta = root_of(c->sums[0]);

    s->inverse_beta = real_number(1 / beta);
    s->phi_bar = beta;
    s->cosine = -1;
}

/* alpha = v' A v */
STEP void minres_find_alpha(Coefficients *c)
{
    MinresScalars *s = &c->minres;

    s->alpha = c->sums[0].re;
    s->u_factor = real_number(s->alpha * s->inverse_beta.re);
}

/* Follows u' M^-1 u = beta^2, where u is the next Lanczos vector. */
STEP void minres_rotate(Coefficients *c)
{
    MinresScalars *s = &c->minres;

    if (!require(c, c->sums[0], c->sums[0].re >= 0, STOP_INDEFINITE_PRECONDITIONER))
        return;

    double beta = root_of(c->sums[0]);

    s->old_u_factor = real_number(beta * s->inverse_beta.re);
    s->inverse_beta = real_number(quotient(1, beta));

    /* Applies the last rotation to the new column of the tridiagonal matrix. */
    double delta = s->cosine * s->delta_bar + s->sine * s->alpha;
    double gamma_bar = s->sine * s->delta_bar - s->cosine * s->alpha;
    double gamma = hypot(gamma_bar, beta);

    if (!require_nonzero(c, real_number(gamma)))
        return;

    /* w = (v - delta w - epsilon old w) / gamma */
    double inverse_gamma = 1 / gamma;

    s->v_factor = real_number(inverse_gamma);
    s->w_factor = real_number(delta * inverse_gamma);
    s->old_w_factor = real_number(s->epsilon * inverse_gamma);

    /* The same rotation reaches into the next column. */
    s->epsilon = s->sine * beta;
    s->delta_bar = -s->cosine * beta;

    /* The next rotation removes beta, and gives the step along w. */
    s->cosine = gamma_bar * inverse_gamma;
    s->sine = beta * inverse_gamma;
    s->phi = real_number(s->cosine * s->phi_bar);
    s->phi_bar = s->sine * s->phi_bar;

    /* r = sine^2 r - (phi / gamma) u */
    s->r_factor = real_number(s->sine * s->sine);
    s->r_u_factor = real_number(s->phi.re * inverse_gamma);
}

#endif
