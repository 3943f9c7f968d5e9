/* What the callers of a method share. */
#include "dist/krylov/pass.h"

#include <math.h>

#include "dist/ops/diagnosis.h"

void krylov_configure(Krylov *k, const Method *method, const Matrix *a, Parameters parameters, int32_t restart)
{
    k->group = a->pattern->group;
    k->reducing = layouts_reducing_group(a->pattern->row_layout, a->pattern->column_layout);
    k->a = a;
    k->reorthogonalize = parameter_switch(parameters, "reorthogonalize", scalar_is_single(a->type));
    restart = restart ? restart : (int32_t)parameter_number(parameters, "restart", 30);
    k->shape = method->shape_for ? method->shape_for(restart) : method->shape;
}

void krylov_allocate(Work *work, Holdings *holdings, Krylov *k, int32_t capacity)
{
    const Pattern *pattern = k->a->pattern;

    k->capacity = capacity;
    k->range = vector_temporary(work, pattern->row_layout, k->a->type, capacity * k->shape.range_vectors);
    k->domain = vector_temporary(work, pattern->column_layout, k->a->type, capacity * k->shape.domain_vectors);
    vector_keep(work, holdings, k->range);
    vector_keep(work, holdings, k->domain);
    k->gate = k->state = work_keep(work, holdings, work_alloc(work, capacity, sizeof *k->state));
    k->scalars = work_keep(work, holdings, work_alloc(work, (int64_t)capacity * k->shape.scalars, sizeof(Number)));
}

/* The scale is a power of two, which keeps squares in range and rounds nothing. */
double krylov_load_pass(const Krylov *k, Coefficients *state, double norm, PassLimits limits)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), d = krylov_domain(k, DOMAIN_CORRECTION);
    int64_t longest = k->shape.cycle > 0 ? k->shape.cycle : INT32_MAX;
    double scale = norm > 0 && norm < INFINITY ? ldexp(1, (int)fmax(ilogb(norm), -1000)) : 1;

    *state = (Coefficients){.one = {1, 0}};
    state->max_iterations = (int32_t)(limits.iterations < longest ? limits.iterations : longest);
    state->patience = limits.patience;
    state->ceiling = limits.ceiling / scale;
    state->pace = limits.pace;
    state->tolerance = fmax(limits.target, scalar_epsilon(r.type) * norm) / scale;
    state->best = state->residual = state->history[0] = state->first_residual = norm / scale;
    state->threshold = limits.threshold;
    device_upload(k->group->device, k->state, state, sizeof *state);
    vector_axpby(&r, (Number){1 / scale, 0}, &r, (Number){0, 0});
    vector_fill(&d, (Number){0, 0});
    return scale;
}

void krylov_look(const Krylov *k, Coefficients *states)
{
    int sole_rank = layouts_sole_rank(k->range.layout, k->domain.layout);
    size_t bytes = (size_t)k->columns * sizeof *states;

    if (sole_rank < 0 || sole_rank == k->group->rank)
        device_download(k->group->device, states, k->state, bytes);
    if (sole_rank >= 0)
        comm_broadcast_from(k->group, sole_rank, states, bytes);
}
