/* A direct solve. A pass applies the LU factors once, so the rounds after the first are iterative refinement. */
#include "dist/krylov/krylov.h"

enum {
    SQUARE = REGISTER_FREE /* and the register after it */
};

static const Parameter PARAMETERS[] = {
    {.key = "direct", .choices = "off|on"},
    {0},
};

static const Program TEST = {{END_ITERATION_WITH_SQUARE(SQUARE)}};

static void direct_iterate(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), d = krylov_domain(k, DOMAIN_CORRECTION);
    Vector image = krylov_domain(k, DOMAIN_FREE);

    krylov_precondition(k, &r, &image);
    krylov_combine(k, &d, TERMS({REGISTER_ONE, image.dense}));
    matrix_apply(k->a, &d, &image);
    krylov_combine_measure(k, &r, TERMS({REGISTER_ONE, r.dense}, {-REGISTER_ONE, image.dense}), NULL, SQUARE, &TEST);
}

const Method direct_method = {
    .name = "direct",
    .parameters = PARAMETERS,
    .exact = true,
    .shape = {.range_vectors = RANGE_FREE, .domain_vectors = DOMAIN_FREE + 1, .cycle = 1},
    .iterate = direct_iterate,
};
