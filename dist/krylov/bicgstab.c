/* BiCGStab (van der Vorst): a BiCG step, then a step of least residual. */
#include "dist/krylov/krylov.h"

enum {
    SHADOW = DOMAIN_FREE,
    P,
    Y, /* M^-1 p */
    V, /* A y */
    Z, /* M^-1 s, where s is r after the first half */
    T, /* A z */
    VECTOR_COUNT
};
enum {
    ALPHA = REGISTER_FREE,
    BETA,
    BETA_OMEGA,
    OMEGA,
    RHO,
    SQUARE,
    DOT
};

static const Program FIRST_RHO = {{{DO_MULTIPLY, RHO, REGISTER_NORM, REGISTER_NORM}}};

/* alpha = rho / shadow' v */
static const Program STEP_LENGTH = {{REQUIRE_NONZERO(DOT), {DO_DIVIDE, ALPHA, RHO, DOT}}};

/* omega = t's / t't, or 0 where the first half has solved the system */
static const Program SMOOTHING = {{{DO_DIVIDE, OMEGA, DOT, SQUARE}}};

/* beta = (shadow' r / rho) (alpha / omega) */
static const Program TEST_AND_DIRECTION = {{
    END_ITERATION_WITH_SQUARE(SQUARE),
    REQUIRE_NONZERO(DOT),
    REQUIRE_NONZERO(OMEGA),
    {DO_DIVIDE, BETA_OMEGA, DOT, RHO},
    {DO_MULTIPLY, BETA_OMEGA, BETA_OMEGA, ALPHA},
    {DO_DIVIDE, BETA, BETA_OMEGA, OMEGA},
    APPLY(DO_COPY, RHO, DOT),
}};

static void bicgstab_start(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), shadow = krylov_domain(k, SHADOW);

    vector_copy(&shadow, &r);
    for (int twice = 0; k->weights && twice < 2; twice++) /* so that shadow' r is the weighted |r|^2 */
        RUN_COLUMNS(k->group->device, r.type, scale_rows, r.layout->count, k->columns, NULL, .y = shadow.dense,
                    .x = shadow.dense, .factors = k->weights);
    reduce_run_program(k->reducing, k->state, k->columns, &FIRST_RHO);
}

static void bicgstab_iterate(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), d = krylov_domain(k, DOMAIN_CORRECTION);
    Vector shadow = krylov_domain(k, SHADOW), p = krylov_domain(k, P), y = krylov_domain(k, Y);
    Vector v = krylov_domain(k, V), z = krylov_domain(k, Z), t = krylov_domain(k, T);

    krylov_combine(k, &p, TERMS({REGISTER_ONE, r.dense}, {BETA, p.dense}, {-BETA_OMEGA, v.dense}));
    krylov_precondition(k, &p, &y);
    krylov_multiply_dot(k, &y, &v, &shadow, DOT, &STEP_LENGTH);
    krylov_combine(k, &r, TERMS({REGISTER_ONE, r.dense}, {-ALPHA, v.dense}));
    krylov_precondition(k, &r, &z);
    matrix_apply(k->a, &z, &t);
    REDUCE(k->reducing, t.type, square_and_dot, t.layout->count, k->columns,
           reduction_into(k->state, SQUARE, &SMOOTHING), .x = t.dense, .y = r.dense, .weights = k->weights);
    krylov_combine(k, &d, TERMS({REGISTER_ONE, d.dense}, {ALPHA, y.dense}, {OMEGA, z.dense}));
    krylov_combine_measure(k, &r, TERMS({REGISTER_ONE, r.dense}, {-OMEGA, t.dense}), &shadow, SQUARE,
                           &TEST_AND_DIRECTION);
}

const Method bicgstab_method = {
    .name = "bicgstab",
    .shape = {.range_vectors = RANGE_FREE, .domain_vectors = VECTOR_COUNT},
    .start = bicgstab_start,
    .iterate = bicgstab_iterate,
};
