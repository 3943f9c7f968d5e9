/* A direct solve. A pass applies the LU factors once, so the rounds after the first are iterative refinement. */
#include "dist/krylov/krylov.h"

static const Parameter PARAMETERS[] = {
    {.key = "direct", .choices = "off|on"},
    {0},
};

static void direct_iterate(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), d = krylov_domain(k, DOMAIN_CORRECTION);
    Vector image = krylov_domain(k, DOMAIN_FREE);

    krylov_precondition(k, &r, &image);
    krylov_combine(k, &d, TERMS({FACTOR(one), image.dense}));
    matrix_apply(k->a, &d, &image);
    krylov_combine_measure(k, &r, TERMS({FACTOR(one), r.dense}, {-FACTOR(one), image.dense}), NULL, THEN_test_residual);
}

const Method direct_method = {
    .name = "direct",
    .parameters = PARAMETERS,
    .exact = true,
    .shape = {.range_vectors = RANGE_FREE, .domain_vectors = DOMAIN_FREE + 1, .cycle = 1},
    .iterate = direct_iterate,
};
