/* The bodies of kernels/steps/krylov.h. */
#ifndef KERNELS_STEPS_KRYLOV_BODY_H
#define KERNELS_STEPS_KRYLOV_BODY_H

#include "kernels/steps/element.h"
#include "kernels/steps/krylov.h"

STEP Scalar coefficient(const Coefficients *state, int column, int64_t factor)
{
    return from_number(*(const Number *)((const char *)&state[column] + factor));
}

STEP Scalar add_term(const Coefficients *state, Term term, int64_t i, int column, Scalar sum)
{
    Scalar factor = coefficient(state, column, term.factor < 0 ? -term.factor : term.factor);

    if (is_zero(factor))
        return sum;
    return multiply_add(term.factor < 0 ? from_real(0) - factor : factor, column_of(term.vector, column)[i], sum);
}

STEP Scalar combination(const struct sum_terms *a, int64_t i, int column)
{
    Scalar sum = add_term(a->state, a->terms[0], i, column, from_real(0));

    return add_term(a->state, a->terms[2], i, column, add_term(a->state, a->terms[1], i, column, sum));
}

STEP void sum_terms_step(const struct sum_terms *a, int64_t i, int column)
{
    column_of(a->y, column)[i] = combination(a, i, column);
}

STEP void sum_and_measure_step(const struct sum_and_measure *a, int64_t i, int column, Wide *sums)
{
    Scalar y = combination(&a->combination, i, column);

    sums[0] += wide_square(weighted(y, weight_at(a->weights, i)));
    if (a->other.data)
        sums[1] += inner(column_of(a->other, column)[i], y);
    column_of(a->combination.y, column)[i] = y;
}

STEP void square_and_dot_step(const struct square_and_dot *a, int64_t i, int column, Wide *sums)
{
    Scalar x = column_of(a->x, column)[i];
    double weight = weight_at(a->weights, i);

    sums[0] += wide_square(weighted(x, weight));
    sums[1] += weighted(conjugate(x), weight) * weighted(column_of(a->y, column)[i], weight);
}

/* Both CG steps load everything before they store, so that a GPU thread has all its loads in flight at once. */
STEP void cg_direction_step(const struct cg_direction *a, int64_t i, int column)
{
    Scalar alpha = from_number(a->state[column].cg.alpha), beta = from_number(a->state[column].cg.beta);
    Scalar x = column_of(a->x, column)[i], p = column_of(a->p, column)[i], z = column_of(a->z, column)[i];

    if (a->diagonal)
        z = ((const Scalar *)a->diagonal)[i] * z;
    column_of(a->x, column)[i] = multiply_add(alpha, p, x);
    column_of(a->p, column)[i] = multiply_add(beta, p, z);
}

STEP void cg_residual_step(const struct cg_residual *a, int64_t i, int column, Wide *sums)
{
    Scalar alpha = from_number(a->state[column].cg.alpha);
    Scalar r = column_of(a->r, column)[i] - alpha * column_of(a->q, column)[i];
    Scalar diagonal = a->diagonal ? ((const Scalar *)a->diagonal)[i] : from_real(1);
    double square = magnitude_squared(r), weight = weight_at(a->weights, i);

    column_of(a->r, column)[i] = r;
    sums[0] += wide_square(weighted(r, weight));
    sums[1] += widen(diagonal) * square;
}

STEP void shift_and_step_step(const struct shift_and_step *a, int64_t i, int column)
{
    Scalar *w = column_of(a->combination.y, column) + i, *x = column_of(a->x, column) + i;
    Scalar next = combination(&a->combination, i, column), phi = coefficient(a->combination.state, column, a->phi);

    column_of(a->older, column)[i] = *w;
    *w = next;
    if (!is_zero(phi))
        *x = multiply_add(phi, next, *x);
}

#endif
