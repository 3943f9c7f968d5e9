/* The bodies of kernels/steps/gmres.h. */
#ifndef KERNELS_STEPS_GMRES_BODY_H
#define KERNELS_STEPS_GMRES_BODY_H

#include "kernels/steps/gmres.h"
#include "kernels/steps/krylov_body.h"
#include "kernels/steps/recurrences/stopping.h"

STEP Number *arnoldi_array(const Arnoldi *a, int column, int32_t array)
{
    return a->scalars + (int64_t)column * a->scalar_count + (int64_t)array * a->length;
}

STEP Scalar *arnoldi_entry(const Arnoldi *a, int column, int32_t vector, int64_t i)
{
    return column_of(a->basis, column) + vector * a->spacing + i;
}

STEP Scalar arnoldi_combination(const Arnoldi *a, int column, int32_t array, int32_t count, int64_t i)
{
    const Number *factors = arnoldi_array(a, column, array);
    Scalar sum = from_real(0);

    for (int32_t vector = 0; vector < count; vector++)
        sum = multiply_add(from_number(factors[vector]), *arnoldi_entry(a, column, vector, i), sum);
    return sum;
}

STEP void arnoldi_extend_step(const struct arnoldi_extend *a, int64_t i, int column)
{
    Scalar v = coefficient(a->arnoldi.state, column, a->factor) * column_of(a->w, column)[i];

    *arnoldi_entry(&a->arnoldi, column, a->arnoldi.state[column].iterations, i) = v;
    if (a->copy.data)
        column_of(a->copy, column)[i] = v;
}

STEP void arnoldi_dots_step(const struct arnoldi_dots *a, int64_t i, int column, Wide *sums)
{
    int32_t newest = a->arnoldi.state[column].iterations;
    double weight = weight_at(a->arnoldi.weights, i);
    Wide w = weighted(column_of(a->w, column)[i], weight) * weight;

    for (int s = 0; s < ARNOLDI_DOTS; s++)
        if (a->first + s <= newest)
            sums[s] += widen(conjugate(*arnoldi_entry(&a->arnoldi, column, a->first + s, i))) * w;
}

STEP void arnoldi_subtract_step(const struct arnoldi_subtract *a, int64_t i, int column, Wide *sums)
{
    int32_t count = a->arnoldi.state[column].iterations + 1;
    Scalar w = column_of(a->w, column)[i] - arnoldi_combination(&a->arnoldi, column, a->array, count, i);

    column_of(a->w, column)[i] = w;
    sums[0] += wide_square(weighted(w, weight_at(a->arnoldi.weights, i)));
}

STEP Number number_add_scaled(Number a, double factor, Number b)
{
    return number_of(a.re + factor * b.re, a.im + factor * b.im);
}

/* (x, y) = (conj(c) x + s y, c y - s x), where s is real. */
STEP void rotate_pair(Number c, double s, Number *x, Number *y)
{
    Number first = number_add_scaled(number_multiply(number_conjugate(c), *x), s, *y);

    *y = number_add_scaled(number_multiply(c, *y), -s, *x);
    *x = first;
}

/* Stores the new column of the Hessenberg matrix down to its diagonal, with the earlier rotations applied. */
STEP Number *arnoldi_new_column(const struct arnoldi_rotate *a, int column, int32_t newest)
{
    const Number *projections = arnoldi_array(&a->arnoldi, column, ARNOLDI_PROJECTIONS);
    const Number *corrections = arnoldi_array(&a->arnoldi, column, ARNOLDI_CORRECTIONS);
    const Number *cosines = arnoldi_array(&a->arnoldi, column, ARNOLDI_COSINES);
    const Number *sines = arnoldi_array(&a->arnoldi, column, ARNOLDI_SINES);
    Number *h = arnoldi_array(&a->arnoldi, column, ARNOLDI_TRIANGLE + newest);
    Number above = number_of(0, 0);

    for (int32_t row = 0; row <= newest; row++) {
        Number entry = a->corrected ? number_add_scaled(projections[row], 1, corrections[row]) : projections[row];

        if (row > 0) {
            rotate_pair(cosines[row - 1], sines[row - 1].re, &above, &entry);
            h[row - 1] = above;
        }
        above = entry;
    }
    h[newest] = above;
    return h;
}

STEP void arnoldi_rotate_step(const struct arnoldi_rotate *a, int64_t i, int column)
{
    Coefficients *state = &a->arnoldi.state[column];
    int32_t newest = state->iterations;
    Number *h = arnoldi_new_column(a, column, newest);
    Number *right = arnoldi_array(&a->arnoldi, column, ARNOLDI_RIGHT_SIDE) + newest;
    double below = sqrt(state->sums[0].re), length = hypot(number_magnitude(h[newest]), below);

    (void)i;
    if (!(length > 0 && length < INFINITY)) {
        state->stop = length == 0 ? STOP_BREAKDOWN : STOP_NOT_FINITE;
        return;
    }
    Number cosine = number_of(h[newest].re / length, h[newest].im / length);

    arnoldi_array(&a->arnoldi, column, ARNOLDI_COSINES)[newest] = cosine;
    arnoldi_array(&a->arnoldi, column, ARNOLDI_SINES)[newest] = number_of(below / length, 0);
    h[newest] = number_of(length, 0);
    if (newest == 0)
        right[0] = real_number(state->first_residual);
    right[1] = number_of(0, 0);
    rotate_pair(cosine, below / length, &right[0], &right[1]);
    state->gmres.inverse_norm = number_of(below > 0 ? 1 / below : 0, 0);
    end_iteration(state, number_magnitude(right[1]));
}

STEP void arnoldi_solve_step(const struct arnoldi_solve *a, int64_t i, int column)
{
    Number *y = arnoldi_array(&a->arnoldi, column, ARNOLDI_RIGHT_SIDE);

    (void)i;
    for (int32_t last = a->arnoldi.state[column].iterations - 1; last >= 0; last--) {
        const Number *h = arnoldi_array(&a->arnoldi, column, ARNOLDI_TRIANGLE + last);

        y[last] = number_divide(y[last], h[last]);
        for (int32_t row = 0; row < last; row++)
            y[row] = number_add_scaled(y[row], -1, number_multiply(h[row], y[last]));
    }
}

STEP void arnoldi_assemble_step(const struct arnoldi_assemble *a, int64_t i, int column)
{
    int32_t count = a->arnoldi.state[column].iterations;

    column_of(a->y, column)[i] = arnoldi_combination(&a->arnoldi, column, ARNOLDI_RIGHT_SIDE, count, i);
}

#endif
