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

static bool is_fused(const Krylov *k)
{
    return k->precond.diagonal && !k->null_space;
}

static const void *fused_diagonal(const Krylov *k)
{
    return is_fused(k) ? k->precond.diagonal(k->precond.state) : NULL;
}

static void update_residual(const Krylov *k, int vector, Recurrence then)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL);

    REDUCE(k->reducing, r.type, cg_residual, r.layout->count, k->columns, reduction_into(k->state, then),
           .state = k->state, .r = r.dense, .q = krylov_domain(k, vector).dense, .diagonal = fused_diagonal(k),
           .weights = k->weights);
}

static void cg_start(const Krylov *k)
{
    Vector p = krylov_domain(k, P);

    vector_fill(&p, (Number){0, 0});
    if (is_fused(k))
        update_residual(k, P, THEN_cg_begin_fused); /* alpha and p are zero, so this only measures r */
}

static void cg_iterate(const Krylov *k)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), p = krylov_domain(k, P), q = krylov_domain(k, Q);

    if (!is_fused(k)) {
        krylov_precondition(k, &r, &q);
        krylov_dot(k, &r, &q, THEN_cg_find_beta);
    }
    RUN_COLUMNS(k->group->device, p.type, cg_direction, p.layout->count, k->columns, k->gate, .state = k->state,
                .x = krylov_domain(k, DOMAIN_CORRECTION).dense, .p = p.dense, .z = is_fused(k) ? r.dense : q.dense,
                .diagonal = fused_diagonal(k));
    krylov_multiply_dot(k, &p, &q, &p, THEN_cg_find_alpha);
    update_residual(k, Q, is_fused(k) ? THEN_cg_test_fused : THEN_test_residual);
}

static void cg_finish(const Krylov *k)
{
    Vector d = krylov_domain(k, DOMAIN_CORRECTION);

    krylov_combine(k, &d, TERMS({FACTOR(one), d.dense}, {FACTOR(cg.alpha), krylov_domain(k, P).dense}));
}

const Method cg_method = {
    .name = "cg",
    .needs_hermitian = true,
    .shape = {.range_vectors = RANGE_FREE, .domain_vectors = VECTOR_COUNT},
    .start = cg_start,
    .iterate = cg_iterate,
    .finish = cg_finish,
};
