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
enum {
    ALPHA = REGISTER_FREE,
    BETA,
    INVERSE_ALPHA,
    INVERSE_BETA,
    U_FACTOR,
    V_FACTOR,
    W_FACTOR,
    STEP,
    RHO,
    RHO_BAR,
    PHI_BAR,
    COSINE,
    SINE,
    MARGIN,
    SQUARE /* and the register after it */
};

/* |A'r| / |r| = alpha |c| = |rho bar| */
#define TEST_NORMAL_RESIDUAL \
    {DO_HYPOTENUSE, MARGIN, RHO_BAR, REGISTER_ZERO}, {DO_SUBTRACT, MARGIN, MARGIN, REGISTER_THRESHOLD}, \
        REQUIRE_POSITIVE(MARGIN, STOP_LEAST_SQUARES)

/* The next u = A v / alpha - (alpha / beta) u */
#define FIND_ALPHA \
    APPLY(DO_ROOT, ALPHA, SQUARE), {DO_DIVIDE, INVERSE_ALPHA, REGISTER_ONE, ALPHA}, \
    { \
        DO_MULTIPLY, U_FACTOR, ALPHA, INVERSE_BETA \
    }

static const Program FIRST_U = {{
    APPLY(DO_COPY, PHI_BAR, REGISTER_NORM),
    {DO_DIVIDE, INVERSE_BETA, REGISTER_ONE, REGISTER_NORM},
}};

static const Program FIRST_V = {{FIND_ALPHA, APPLY(DO_COPY, RHO_BAR, ALPHA), TEST_NORMAL_RESIDUAL}};

/* The next v = A^H u / beta - (beta / alpha) v, and the rotation that removes beta */
static const Program NEXT_U = {{
    APPLY(DO_ROOT, BETA, SQUARE),
    {DO_DIVIDE, INVERSE_BETA, REGISTER_ONE, BETA},
    {DO_MULTIPLY, V_FACTOR, BETA, INVERSE_ALPHA},
    {DO_HYPOTENUSE, RHO, RHO_BAR, BETA},
    REQUIRE_NONZERO(RHO),
    {DO_DIVIDE, COSINE, RHO_BAR, RHO},
    {DO_DIVIDE, SINE, BETA, RHO},
    {DO_MULTIPLY, STEP, COSINE, PHI_BAR},
    {DO_DIVIDE, STEP, STEP, RHO},
    {DO_MULTIPLY, PHI_BAR, SINE, PHI_BAR},
}};

/* The next w = M^-1 v / alpha - (s alpha / rho) w */
static const Program NEXT_V = {{
    FIND_ALPHA,
    {DO_MULTIPLY, W_FACTOR, SINE, ALPHA},
    {DO_DIVIDE, W_FACTOR, W_FACTOR, RHO},
    {DO_MULTIPLY, RHO_BAR, COSINE, ALPHA},
    APPLY(DO_NEGATE, RHO_BAR, RHO_BAR),
    END_ITERATION(PHI_BAR),
    TEST_NORMAL_RESIDUAL,
}};

static void find_v(const Krylov *k, const Program *program)
{
    Vector u = krylov_range(k, U), v = krylov_domain(k, V), z = krylov_domain(k, Z), t = krylov_domain(k, T);

    matrix_apply(k->adjoint, &u, &z);
    k->precond.apply_adjoint(k->precond.state, &z, &t);
    krylov_combine_measure(k, &v, TERMS({INVERSE_BETA, t.dense}, {-V_FACTOR, v.dense}), NULL, SQUARE, program);
}

static void lsqr_start(const Krylov *k)
{
    reduce_run_program(k->reducing, k->state, k->columns, &FIRST_U);
    find_v(k, &FIRST_V);
}

static void lsqr_iterate(const Krylov *k)
{
    Vector u = krylov_range(k, U), image = krylov_range(k, IMAGE), d = krylov_domain(k, DOMAIN_CORRECTION);
    Vector v = krylov_domain(k, V), w = krylov_domain(k, W), z = krylov_domain(k, Z);

    krylov_precondition(k, &v, &z);
    krylov_combine(k, &w, TERMS({INVERSE_ALPHA, z.dense}, {-W_FACTOR, w.dense}));
    matrix_apply(k->a, &z, &image);
    krylov_combine_measure(k, &u, TERMS({INVERSE_ALPHA, image.dense}, {-U_FACTOR, u.dense}), NULL, SQUARE, &NEXT_U);
    krylov_combine(k, &d, TERMS({REGISTER_ONE, d.dense}, {STEP, w.dense}));
    find_v(k, &NEXT_V);
}

const Method lsqr_method = {
    .name = "lsqr",
    .needs_adjoint = true,
    .least_squares = true,
    .shape = {.range_vectors = RANGE_COUNT, .domain_vectors = DOMAIN_COUNT},
    .start = lsqr_start,
    .iterate = lsqr_iterate,
};
