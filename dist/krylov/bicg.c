/* Biconjugate gradients. The shadow vectors follow the same recurrence with A^H, M^-H and conjugate coefficients. */
#include "dist/krylov/krylov.h"

enum {
    P = DOMAIN_FREE,
    SHADOW_R,
    SHADOW_P,
    Q, /* each product with a matrix or a preconditioner in turn */
    VECTOR_COUNT
};

static void bicg_start(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), shadow_r = krylov_domain(k, SHADOW_R);

    vector_copy(&shadow_r, &r);
}

static void bicg_iterate(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), d = krylov_domain(k, DOMAIN_CORRECTION);
    Vector p = krylov_domain(k, P), q = krylov_domain(k, Q);
    Vector shadow_r = krylov_domain(k, SHADOW_R), shadow_p = krylov_domain(k, SHADOW_P);

    /* The null space is not projected out of z: M^-H would need the same, and A p does not see it. */
    k->precond.apply(k->precond.state, &r, &q);
    krylov_dot(k, &shadow_r, &q, THEN_bicg_find_beta);
    krylov_combine(k, &p, TERMS({FACTOR(one), q.dense}, {FACTOR(bicg.beta), p.dense}));
    k->precond.apply_adjoint(k->precond.state, &shadow_r, &q);
    krylov_combine(k, &shadow_p, TERMS({FACTOR(one), q.dense}, {FACTOR(bicg.shadow_beta), shadow_p.dense}));
    krylov_multiply_dot(k, &p, &q, &shadow_p, THEN_bicg_find_alpha);
    krylov_combine(k, &d, TERMS({FACTOR(one), d.dense}, {FACTOR(bicg.alpha), p.dense}));
    krylov_combine_measure(k, &r, TERMS({FACTOR(one), r.dense}, {-FACTOR(bicg.alpha), q.dense}), NULL,
                           THEN_test_residual);
    matrix_apply(k->adjoint, &shadow_p, &q);
    krylov_combine(k, &shadow_r, TERMS({FACTOR(one), shadow_r.dense}, {-FACTOR(bicg.shadow_alpha), q.dense}));
}

const Method bicg_method = {
    .name = "bicg",
    .needs_adjoint = true,
    .shape = {.range_vectors = RANGE_FREE, .domain_vectors = VECTOR_COUNT},
    .start = bicg_start,
    .iterate = bicg_iterate,
};
