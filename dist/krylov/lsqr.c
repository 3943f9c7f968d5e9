/* LSQR (Paige and Saunders): least squares for A M^-1, of any shape, by Golub-Kahan bidiagonalisation.
 *
 * u and v are stored with their norms beta and alpha still in them, which saves a pass over each. */
#include "dist/krylov/krylov.h"

enum {
    U = RANGE_RESIDUAL,
    IMAGE = RANGE_FREE,
    RANGE_COUNT
};
enum {
    V = DOMAIN_FREE,
    W, /* the direction, with M^-1 applied */
    Z, /* M^-1 v, and later A^H u */
    T,
    DOMAIN_COUNT
};

static void find_v(const Krylov *k, Recurrence then)
{
    Vector u = krylov_range(k, U), v = krylov_domain(k, V), z = krylov_domain(k, Z), t = krylov_domain(k, T);

    matrix_apply(k->adjoint, &u, &z);
    k->precond.apply_adjoint(k->precond.state, &z, &t);
    krylov_combine_measure(k, &v, TERMS({FACTOR(lsqr.inverse_beta), t.dense}, {-FACTOR(lsqr.v_factor), v.dense}), NULL,
                           then);
}

static void lsqr_start(const Krylov *k)
{
    reduce_run_recurrence(k->reducing, k->state, k->columns, THEN_lsqr_first_u);
    find_v(k, THEN_lsqr_first_v);
}

static void lsqr_iterate(const Krylov *k)
{
    Vector u = krylov_range(k, U), image = krylov_range(k, IMAGE), d = krylov_domain(k, DOMAIN_CORRECTION);
    Vector v = krylov_domain(k, V), w = krylov_domain(k, W), z = krylov_domain(k, Z);

    krylov_precondition(k, &v, &z);
    krylov_combine(k, &w, TERMS({FACTOR(lsqr.inverse_alpha), z.dense}, {-FACTOR(lsqr.w_factor), w.dense}));
    matrix_apply(k->a, &z, &image);
    krylov_combine_measure(k, &u, TERMS({FACTOR(lsqr.inverse_alpha), image.dense}, {-FACTOR(lsqr.u_factor), u.dense}),
                           NULL, THEN_lsqr_next_u);
    krylov_combine(k, &d, TERMS({FACTOR(one), d.dense}, {FACTOR(lsqr.step), w.dense}));
    find_v(k, THEN_lsqr_next_v);
}

const Method lsqr_method = {
    .name = "lsqr",
    .needs_adjoint = true,
    .least_squares = true,
    .shape = {.range_vectors = RANGE_COUNT, .domain_vectors = DOMAIN_COUNT},
    .start = lsqr_start,
    .iterate = lsqr_iterate,
};
