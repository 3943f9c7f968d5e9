/* The recurrences of LSQR, for dist/krylov/lsqr.c. The norm of u is beta, and that of v is alpha. */
#ifndef KERNELS_STEPS_RECURRENCES_LSQR_H
#define KERNELS_STEPS_RECURRENCES_LSQR_H

#include "kernels/steps/recurrences/stopping.h"

/* Follows |v|^2. The next u = A v / alpha - (alpha / beta) u */
STEP double lsqr_take_alpha(Coefficients *c)
{
    LsqrScalars *s = &c->lsqr;
    double alpha = root_of(c->sums[0]);

    s->inverse_alpha = real_number(quotient(1, alpha));
    s->u_factor = real_number(alpha * s->inverse_beta.re);
    return alpha;
}

/* |A'r| / |r| = alpha |cosine| = |rho_bar| */
STEP void lsqr_test_normal_residual(Coefficients *c)
{
    require_positive(c, real_number(fabs(c->lsqr.rho_bar) - c->threshold), STOP_LEAST_SQUARES);
}

/* The first u is the residual. */
STEP void lsqr_first_u(Coefficients *c)
{
    LsqrScalars *s = &c->lsqr;

    s->phi_bar = c->first_residual;
    s->inverse_beta = real_number(quotient(1, c->first_residual));
}

STEP void lsqr_first_v(Coefficients *c)
{
    c->lsqr.rho_bar = lsqr_take_alpha(c);
    lsqr_test_normal_residual(c);
}

/* Follows |u|^2. The next v = A^H u / beta - (beta / alpha) v */
STEP void lsqr_next_u(Coefficients *c)
{
    LsqrScalars *s = &c->lsqr;
    double beta = root_of(c->sums[0]);

    s->inverse_beta = real_number(quotient(1, beta));
    s->v_factor = real_number(beta * s->inverse_alpha.re);

    /* The rotation that removes beta from the bidiagonal matrix */
    s->rho = hypot(s->rho_bar, beta);
    if (!require_nonzero(c, real_number(s->rho)))
        return;
    s->cosine = s->rho_bar / s->rho;
    s->sine = beta / s->rho;
    s->step = real_number(s->cosine * s->phi_bar / s->rho);
    s->phi_bar = s->sine * s->phi_bar;
}

/* The next w = M^-1 v / alpha - (sine alpha / rho) w. The norm of the residual is phi_bar. */
STEP void lsqr_next_v(Coefficients *c)
{
    LsqrScalars *s = &c->lsqr;
    double alpha = lsqr_take_alpha(c);

    s->w_factor = real_number(s->sine * alpha / s->rho);
    s->rho_bar = -s->cosine * alpha;
    if (end_iteration(c, s->phi_bar))
        lsqr_test_normal_residual(c);
}

#endif
