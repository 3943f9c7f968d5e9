/* MINRES (Paige and Saunders), for Hermitian A and positive definite M.
 *
 * It minimises the M^-1-norm of the residual. To test the 2-norm, the residual itself is carried along:
 * r = s^2 r - (phi / gamma) u, where u is the newest Lanczos vector before M^-1 is applied. */
#include "dist/krylov/krylov.h"

enum {
    U = DOMAIN_FREE, /* the Lanczos vectors, each of M^-1-norm beta */
    OLD_U,
    Z, /* M^-1 u, and meanwhile A v */
    V, /* z / beta */
    W,
    OLD_W,
    VECTOR_COUNT
};

static void minres_start(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), u = krylov_domain(k, U), z = krylov_domain(k, Z);
    Vector w = krylov_domain(k, W);

    vector_fill(&w, (Number){0, 0});
    vector_copy(&u, &r);
    krylov_precondition(k, &u, &z);
    krylov_dot(k, &u, &z, THEN_minres_begin);
}

/* (y, older) = (the sum of the terms, y), and d += phi y */
static void shift(const Krylov *k, int vector, int older, const Term terms[3], int phi)
{
    Vector y = krylov_domain(k, vector);

    RUN_COLUMNS(k->group->device, y.type, shift_and_step, y.layout->count, k->columns, k->gate,
                .combination = {k->state, y.dense, {terms[0], terms[1], terms[2]}}, .phi = phi,
                .older = krylov_domain(k, older).dense, .x = krylov_domain(k, DOMAIN_CORRECTION).dense);
}

static void minres_iterate(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), u = krylov_domain(k, U), z = krylov_domain(k, Z);
    Vector v = krylov_domain(k, V);
    Dense old_u = krylov_domain(k, OLD_U).dense, w = krylov_domain(k, W).dense, old_w = krylov_domain(k, OLD_W).dense;

    krylov_combine(k, &v, TERMS({FACTOR(minres.inverse_beta), z.dense}));
    krylov_multiply_dot(k, &v, &z, &v, THEN_minres_find_alpha);
    shift(k, U, OLD_U,
          TERMS({FACTOR(one), z.dense}, {-FACTOR(minres.old_u_factor), old_u}, {-FACTOR(minres.u_factor), u.dense}),
          FACTOR(zero));
    krylov_precondition(k, &u, &z);
    krylov_dot(k, &u, &z, THEN_minres_rotate);
    shift(
        k, W, OLD_W,
        TERMS({FACTOR(minres.v_factor), v.dense}, {-FACTOR(minres.w_factor), w}, {-FACTOR(minres.old_w_factor), old_w}),
        FACTOR(minres.phi));
    krylov_combine_measure(k, &r, TERMS({FACTOR(minres.r_factor), r.dense}, {-FACTOR(minres.r_u_factor), u.dense}),
                           NULL, THEN_test_residual);
}

const Method minres_method = {
    .name = "minres",
    .needs_hermitian = true,
    .shape = {.range_vectors = RANGE_FREE, .domain_vectors = VECTOR_COUNT},
    .start = minres_start,
    .iterate = minres_iterate,
};
