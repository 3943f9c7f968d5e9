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
enum {
    ALPHA = REGISTER_FREE,
    BETA,
    INVERSE_BETA,
    U_FACTOR,
    OLD_U_FACTOR,
    COSINE,
    SINE,
    DELTA,
    DELTA_BAR,
    EPSILON,
    GAMMA,
    GAMMA_BAR,
    PHI,
    PHI_BAR,
    V_FACTOR,
    W_FACTOR,
    OLD_W_FACTOR,
    R_FACTOR,
    R_U_FACTOR,
    SCRATCH,
    SQUARE /* and the register after it */
};

static const Program FIRST_VECTOR = {{
    REQUIRE_POSITIVE(BETA, STOP_INDEFINITE_PRECONDITIONER),
    APPLY(DO_ROOT, BETA, BETA),
    {DO_DIVIDE, INVERSE_BETA, REGISTER_ONE, BETA},
    APPLY(DO_COPY, PHI_BAR, BETA),
    APPLY(DO_NEGATE, COSINE, REGISTER_ONE),
}};

static const Program LANCZOS = {{
    APPLY(DO_REAL, ALPHA, ALPHA),
    {DO_MULTIPLY, U_FACTOR, ALPHA, INVERSE_BETA},
}};

static const Program ROTATE = {{
    REFUSE_NEGATIVE(BETA, STOP_INDEFINITE_PRECONDITIONER),
    APPLY(DO_ROOT, BETA, BETA),
    {DO_MULTIPLY, OLD_U_FACTOR, BETA, INVERSE_BETA},
    {DO_DIVIDE, INVERSE_BETA, REGISTER_ONE, BETA},
    /* The last rotation: delta = c dbar + s alpha, gbar = s dbar - c alpha */
    {DO_MULTIPLY, DELTA, COSINE, DELTA_BAR},
    {DO_MULTIPLY, SCRATCH, SINE, ALPHA},
    {DO_ADD, DELTA, DELTA, SCRATCH},
    {DO_MULTIPLY, GAMMA_BAR, SINE, DELTA_BAR},
    {DO_MULTIPLY, SCRATCH, COSINE, ALPHA},
    {DO_SUBTRACT, GAMMA_BAR, GAMMA_BAR, SCRATCH},
    {DO_HYPOTENUSE, GAMMA, GAMMA_BAR, BETA},
    REQUIRE_NONZERO(GAMMA),
    /* w = (v - delta w - epsilon old w) / gamma */
    {DO_DIVIDE, V_FACTOR, REGISTER_ONE, GAMMA},
    {DO_MULTIPLY, W_FACTOR, DELTA, V_FACTOR},
    {DO_MULTIPLY, OLD_W_FACTOR, EPSILON, V_FACTOR},
    {DO_MULTIPLY, EPSILON, SINE, BETA},
    {DO_MULTIPLY, DELTA_BAR, COSINE, BETA},
    APPLY(DO_NEGATE, DELTA_BAR, DELTA_BAR),
    /* The next rotation */
    {DO_MULTIPLY, COSINE, GAMMA_BAR, V_FACTOR},
    {DO_MULTIPLY, SINE, BETA, V_FACTOR},
    {DO_MULTIPLY, PHI, COSINE, PHI_BAR},
    {DO_MULTIPLY, PHI_BAR, SINE, PHI_BAR},
    {DO_MULTIPLY, R_FACTOR, SINE, SINE},
    {DO_MULTIPLY, R_U_FACTOR, PHI, V_FACTOR},
}};

static const Program TEST = {{END_ITERATION_WITH_SQUARE(SQUARE)}};

static void minres_start(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), u = krylov_domain(k, U), z = krylov_domain(k, Z);
    Vector w = krylov_domain(k, W);

    vector_fill(&w, (Number){0, 0});
    vector_copy(&u, &r);
    krylov_precondition(k, &u, &z);
    krylov_dot(k, &u, &z, BETA, &FIRST_VECTOR);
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

    krylov_combine(k, &v, TERMS({INVERSE_BETA, z.dense}));
    krylov_multiply_dot(k, &v, &z, &v, ALPHA, &LANCZOS);
    shift(k, U, OLD_U, TERMS({REGISTER_ONE, z.dense}, {-OLD_U_FACTOR, old_u}, {-U_FACTOR, u.dense}), REGISTER_ZERO);
    krylov_precondition(k, &u, &z);
    krylov_dot(k, &u, &z, BETA, &ROTATE);
    shift(k, W, OLD_W, TERMS({V_FACTOR, v.dense}, {-W_FACTOR, w}, {-OLD_W_FACTOR, old_w}), PHI);
    krylov_combine_measure(k, &r, TERMS({R_FACTOR, r.dense}, {-R_U_FACTOR, u.dense}), NULL, SQUARE, &TEST);
}

const Method minres_method = {
    .name = "minres",
    .needs_hermitian = true,
    .shape = {.range_vectors = RANGE_FREE, .domain_vectors = VECTOR_COUNT},
    .start = minres_start,
    .iterate = minres_iterate,
};
