/* Biconjugate gradients. The shadow vectors follow the same recurrence with A^H, M^-H and conjugate coefficients. */
#include "dist/krylov/krylov.h"

enum {
    P = DOMAIN_FREE,
    SHADOW_R,
    SHADOW_P,
    Q, /* each product with a matrix or a preconditioner in turn */
    VECTOR_COUNT
};
enum {
    ALPHA = REGISTER_FREE,
    SHADOW_ALPHA,
    BETA,
    SHADOW_BETA,
    RHO,
    DOT,
    SQUARE /* and the register after it */
};

/* beta = shadow r' z / its last value, or 0 at first */
static const Program DIRECTION = {{
    REQUIRE_NONZERO(DOT),
    {DO_DIVIDE, BETA, DOT, RHO},
    APPLY(DO_CONJUGATE, SHADOW_BETA, BETA),
    APPLY(DO_COPY, RHO, DOT),
}};

/* alpha = rho / shadow p' A p */
static const Program STEP_LENGTH = {{
    REQUIRE_NONZERO(DOT),
    {DO_DIVIDE, ALPHA, RHO, DOT},
    APPLY(DO_CONJUGATE, SHADOW_ALPHA, ALPHA),
}};

static const Program TEST = {{END_ITERATION_WITH_SQUARE(SQUARE)}};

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
    krylov_dot(k, &shadow_r, &q, DOT, &DIRECTION);
    krylov_combine(k, &p, TERMS({REGISTER_ONE, q.dense}, {BETA, p.dense}));
    k->precond.apply_adjoint(k->precond.state, &shadow_r, &q);
    krylov_combine(k, &shadow_p, TERMS({REGISTER_ONE, q.dense}, {SHADOW_BETA, shadow_p.dense}));
    krylov_multiply_dot(k, &p, &q, &shadow_p, DOT, &STEP_LENGTH);
    krylov_combine(k, &d, TERMS({REGISTER_ONE, d.dense}, {ALPHA, p.dense}));
    krylov_combine_measure(k, &r, TERMS({REGISTER_ONE, r.dense}, {-ALPHA, q.dense}), NULL, SQUARE, &TEST);
    matrix_apply(k->adjoint, &shadow_p, &q);
    krylov_combine(k, &shadow_r, TERMS({REGISTER_ONE, shadow_r.dense}, {-SHADOW_ALPHA, q.dense}));
}

const Method bicg_method = {
    .name = "bicg",
    .needs_adjoint = true,
    .shape = {.range_vectors = RANGE_FREE, .domain_vectors = VECTOR_COUNT},
    .start = bicg_start,
    .iterate = bicg_iterate,
};
