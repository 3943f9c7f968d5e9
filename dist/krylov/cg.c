/* Conjugate gradients, for Hermitian positive definite A and M.
 *
 * The update of d is put off until the next direction is formed, so that p is read once. A diagonal M is applied
 * inside the two vector passes, and z is then never stored: an iteration is three launches. */
#include "dist/krylov/krylov.h"

enum {
    P = DOMAIN_FREE,
    Q, /* A p, and before that M^-1 r */
    VECTOR_COUNT
};
enum {
    ALPHA = REGISTER_FREE,
    BETA,
    RHO,
    CURVATURE,
    SQUARE,
    NEW_RHO
};

/* beta = r'z / the last r'z, or 0 at first */
#define FIND_BETA \
    REQUIRE_POSITIVE(NEW_RHO, STOP_INDEFINITE_PRECONDITIONER), {DO_DIVIDE, BETA, NEW_RHO, RHO}, \
        APPLY(DO_COPY, RHO, NEW_RHO)

/* alpha = r'z / p'Ap. A stop here leaves no update pending. */
static const Program STEP_LENGTH = {{
    APPLY(DO_COPY, ALPHA, REGISTER_ZERO),
    REQUIRE_POSITIVE(CURVATURE, STOP_INDEFINITE_MATRIX),
    {DO_DIVIDE, ALPHA, RHO, CURVATURE},
}};
static const Program DIRECTION = {{FIND_BETA}};
static const Program TEST = {{END_ITERATION_WITH_SQUARE(SQUARE)}};
static const Program TEST_AND_DIRECTION = {{END_ITERATION_WITH_SQUARE(SQUARE), FIND_BETA}};

static bool is_fused(const Krylov *k)
{
    return k->precond.diagonal && !k->null_space;
}

static const void *fused_diagonal(const Krylov *k)
{
    return is_fused(k) ? k->precond.diagonal(k->precond.state) : NULL;
}

static void update_residual(const Krylov *k, int vector, const Program *program)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL);

    REDUCE(k->reducing, r.type, cg_residual, r.layout->count, k->columns, reduction_into(k->state, SQUARE, program),
           .state = k->state, .alpha = ALPHA, .r = r.dense, .q = krylov_domain(k, vector).dense,
           .diagonal = fused_diagonal(k), .weights = k->weights);
}

static void cg_start(const Krylov *k)
{
    Vector p = krylov_domain(k, P);

    vector_fill(&p, (Number){0, 0});
    if (is_fused(k))
        update_residual(k, P, &DIRECTION); /* alpha and p are zero, so this only measures r */
}

static void cg_iterate(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), p = krylov_domain(k, P), q = krylov_domain(k, Q);

    if (!is_fused(k)) {
        krylov_precondition(k, &r, &q);
        krylov_dot(k, &r, &q, NEW_RHO, &DIRECTION);
    }
    RUN_COLUMNS(k->group->device, p.type, cg_direction, p.layout->count, k->columns, k->gate, .state = k->state,
                .alpha = ALPHA, .beta = BETA, .x = krylov_domain(k, DOMAIN_CORRECTION).dense, .p = p.dense,
                .z = is_fused(k) ? r.dense : q.dense, .diagonal = fused_diagonal(k));
    krylov_multiply_dot(k, &p, &q, &p, CURVATURE, &STEP_LENGTH);
    update_residual(k, Q, is_fused(k) ? &TEST_AND_DIRECTION : &TEST);
}

static void cg_finish(const Krylov *k)
{
    Vector d = krylov_domain(k, DOMAIN_CORRECTION);

    krylov_combine(k, &d, TERMS({REGISTER_ONE, d.dense}, {ALPHA, krylov_domain(k, P).dense}));
}

const Method cg_method = {
    .name = "cg",
    .needs_hermitian = true,
    .shape = {.range_vectors = RANGE_FREE, .domain_vectors = VECTOR_COUNT},
    .start = cg_start,
    .iterate = cg_iterate,
    .finish = cg_finish,
};
