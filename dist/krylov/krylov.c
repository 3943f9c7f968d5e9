/* The table of methods, and the operations that they share. */
#include "dist/krylov/krylov.h"

#include <string.h>

static const Method *const METHODS[] = {
    &cg_method,   &minres_method,   &gmres_method, &fgmres_method,
    &bicg_method, &bicgstab_method, &lsqr_method,  &direct_method,
};

const Method *method_at(size_t index)
{
    return index < COUNT_OF(METHODS) ? METHODS[index] : NULL;
}

const Method *method_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(METHODS); i++)
        if (strcmp(METHODS[i]->name, name) == 0)
            return METHODS[i];
    return NULL;
}

Krylov krylov_columns(const Krylov *k, int32_t first, int32_t count)
{
    Krylov view = *k;

    view.columns = count;
    view.range = vector_columns(&k->range, first, count);
    view.domain = vector_columns(&k->domain, first, count);
    view.gate = view.state = k->state + first;
    view.scalars += (size_t)first * (size_t)k->shape.scalars;
    return view;
}

Vector krylov_range(const Krylov *k, int32_t index)
{
    return vector_columns(&k->range, index * k->capacity, k->columns);
}

Vector krylov_domain(const Krylov *k, int32_t index)
{
    return vector_columns(&k->domain, index * k->capacity, k->columns);
}

static Reduction into_sums(const Krylov *k, Recurrence then)
{
    Reduction reduction = reduction_into(k->state, then);

    reduction.state = k->gate;
    return reduction;
}

void krylov_dot(const Krylov *k, const Vector *x, const Vector *y, Recurrence then)
{
    REDUCE(k->reducing, y->type, dot, y->layout->count, k->columns, into_sums(k, then), .x = x->dense, .y = y->dense);
}

void krylov_multiply_dot(const Krylov *k, const Vector *x, const Vector *y, const Vector *other, Recurrence then)
{
    Reduction reduction = into_sums(k, then);
    Multiply multiply = {.columns = k->columns, .y = y->dense, .x = x->dense, .alpha = {1, 0}, .dot = other->dense};

    matrix_apply_fused(k->a, &multiply, &reduction);
}

void krylov_combine(const Krylov *k, const Vector *y, const Term terms[3])
{
    RUN_COLUMNS(k->group->device, y->type, sum_terms, y->layout->count, k->columns, k->gate, .state = k->state,
                .y = y->dense, .terms = {terms[0], terms[1], terms[2]});
}

void krylov_combine_measure(const Krylov *k, const Vector *y, const Term terms[3], const Vector *other, Recurrence then)
{
    REDUCE(k->reducing, y->type, sum_and_measure, y->layout->count, k->columns, into_sums(k, then),
           .combination = {k->state, y->dense, {terms[0], terms[1], terms[2]}},
           .other = other ? other->dense : (Dense){0}, .weights = k->weights);
}

void krylov_project(const Krylov *k, const Vector *x)
{
    for (int32_t i = 0; k->null_space && i < k->null_space->columns; i++) {
        Vector direction = vector_columns(k->null_space, i, 1);

        direction.dense.stride = 0; /* the same for every column of x */
        krylov_dot(k, &direction, x, THEN_NOTHING);
        krylov_combine(k, x, TERMS({FACTOR(one), x->dense}, {-FACTOR(sums[0]), direction.dense}));
    }
}

void krylov_precondition(const Krylov *k, const Vector *r, Vector *z)
{
    k->precond.apply(k->precond.state, r, z);
    krylov_project(k, z);
}
