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

static void bicgstab_start(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), shadow = krylov_domain(k, SHADOW);

    vector_copy(&shadow, &r);
    for (int twice = 0; k->weights && twice < 2; twice++) /* so that shadow' r is the weighted |r|^2 */
        RUN_COLUMNS(k->group->device, r.type, scale_rows, r.layout->count, k->columns, NULL, .y = shadow.dense,
                    .x = shadow.dense, .factors = k->weights);
    reduce_run_recurrence(k->reducing, k->state, k->columns, THEN_bicgstab_begin);
}

static void bicgstab_iterate(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), d = krylov_domain(k, DOMAIN_CORRECTION);
    Vector shadow = krylov_domain(k, SHADOW), p = krylov_domain(k, P), y = krylov_domain(k, Y);
    Vector v = krylov_domain(k, V), z = krylov_domain(k, Z), t = krylov_domain(k, T);

    krylov_combine(
        k, &p,
        TERMS({FACTOR(one), r.dense}, {FACTOR(bicgstab.beta), p.dense}, {-FACTOR(bicgstab.beta_omega), v.dense}));
    krylov_precondition(k, &p, &y);
    krylov_multiply_dot(k, &y, &v, &shadow, THEN_bicgstab_find_alpha);
    krylov_combine(k, &r, TERMS({FACTOR(one), r.dense}, {-FACTOR(bicgstab.alpha), v.dense}));
    krylov_precondition(k, &r, &z);
    matrix_apply(k->a, &z, &t);
    REDUCE(k->reducing, t.type, square_and_dot, t.layout->count, k->columns,
           reduction_into(k->state, THEN_bicgstab_find_omega), .x = t.dense, .y = r.dense, .weights = k->weights);
    krylov_combine(k, &d,
                   TERMS({FACTOR(one), d.dense}, {FACTOR(bicgstab.alpha), y.dense}, {FACTOR(bicgstab.omega), z.dense}));
    krylov_combine_measure(k, &r, TERMS({FACTOR(one), r.dense}, {-FACTOR(bicgstab.omega), t.dense}), &shadow,
                           THEN_bicgstab_test_and_find_beta);
}

const Method bicgstab_method = {
    .name = "bicgstab",
    .shape = {.range_vectors = RANGE_FREE, .domain_vectors = VECTOR_COUNT},
    .start = bicgstab_start,
    .iterate = bicgstab_iterate,
};
