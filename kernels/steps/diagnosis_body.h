/* The bodies of kernels/steps/diagnosis.h. */
#ifndef KERNELS_STEPS_DIAGNOSIS_BODY_H
#define KERNELS_STEPS_DIAGNOSIS_BODY_H

#include "kernels/steps/diagnosis.h"
#include "kernels/steps/element.h"

/* A few units of rounding error, relative to a row's norm. */
#define ROW_ROUNDING (IS_SINGLE ? 2.5e-7 : 2e-15)

STEP void take_magnitudes_step(const struct take_magnitudes *a, int64_t i, int column)
{
    column_of(a->y, column)[i] = from_real(magnitude(column_of(a->x, column)[i]));
}

STEP void mark_zeros_step(const struct mark_zeros *a, int64_t i)
{
    ((Scalar *)a->y)[i] = from_real(is_zero(((const Scalar *)a->x)[i]) ? a->value : 0);
}

STEP void fill_probes_step(const struct fill_probes *a, int64_t i, int column)
{
    double norm = real_part(((const Scalar *)a->norms)[i]);
    double random = hash_index((uint64_t)(a->first + i) * (PROBE_COUNT + 1) + column) / 2147483648.0 - 1;

    column_of(a->probes, column)[i] = from_real(column == 0 ? 1 : norm > 0 ? random / sqrt(norm) : random);
}

STEP void probe_products_step(const struct probe_products *a, int64_t i, int column, Wide *sums)
{
    double norm = real_part(((const Scalar *)a->norms)[i]);

    (void)column;
    for (int pair = 0; pair < PROBE_COUNT; pair++) {
        int j = 1 + pair, k = 1 + (pair + 1) % PROBE_COUNT;

        sums[2 * pair] += inner(column_of(a->probes, j)[i], column_of(a->images, k)[i]);
        sums[2 * pair + 1] += inner(column_of(a->probes, k)[i], column_of(a->images, j)[i]);
    }
    if (norm > 0)
        sums[2 * PROBE_COUNT] += make_wide(magnitude_squared(column_of(a->images, 1)[i]) / norm, 0);
}

STEP void tally_rows_step(const struct tally_rows *a, int64_t i, int column, Wide *sums)
{
    Scalar diagonal = a->rows.diagonal ? ((const Scalar *)a->rows.diagonal)[i] : from_real(0);
    double norm = real_part(((const Scalar *)a->rows.norms)[i]), size = magnitude(diagonal);
    double sum = a->rows.sums ? magnitude(((const Scalar *)a->rows.sums)[i]) : norm;
    bool is_complex = fabs((double)imaginary_part(diagonal)) > ROW_ROUNDING * size;

    (void)column;
    sums[TALLY_ZERO_DIAGONALS] += make_wide(size == 0, 0);
    sums[TALLY_NEGATIVE_DIAGONALS] += make_wide(!is_complex && real_part(diagonal) < 0, 0);
    sums[TALLY_COMPLEX_DIAGONALS] += make_wide(is_complex, 0);
    sums[TALLY_DOMINANT_ROWS] += make_wide(size > 0 && 2 * size >= norm * (1 - 4 * ROW_ROUNDING), 0);
    sums[TALLY_EMPTY_ROWS] += make_wide(norm == 0, 0);
    sums[TALLY_NONZERO_SUMS] += make_wide(sum > ROW_ROUNDING * norm, 0);
    sums[TALLY_SUM_OF_SUMS] += make_wide(sum, 0);
    sums[TALLY_SUM_OF_NORMS] += make_wide(norm, 0);
}

STEP void row_extremes_step(const struct row_extremes *a, int64_t i, int column, double *maxima)
{
    double norm = real_part(((const Scalar *)a->rows.norms)[i]);
    double size = a->rows.diagonal ? magnitude(((const Scalar *)a->rows.diagonal)[i]) : 0;

    (void)column;
    maxima[0] = fmax(maxima[0], norm);
    maxima[1] = fmax(maxima[1], norm > 0 ? 1 / norm : 0.0);
    maxima[2] = fmax(maxima[2], size > 0 ? norm / size - 1 : 0.0);
}

STEP void mark_seeds_step(const struct mark_seeds *a, int64_t i, int column)
{
    int64_t stretch = (a->first + i) / a->spacing;

    column_of(a->y, column)[i] =
        from_real(a->first + i == stretch * a->spacing + hash_index((uint64_t)stretch) % a->spacing);
}

STEP void mark_reached_step(const struct mark_reached *a, int64_t i, int column, Wide *sums)
{
    bool reached = !is_zero(column_of(a->reached, column)[i]) || !is_zero(column_of(a->image, column)[i]);

    if (reached)
        reached = a->starts[0][i + 1] - a->starts[0][i] + (a->starts[1] ? a->starts[1][i + 1] - a->starts[1][i] : 0)
                  <= a->longest;
    column_of(a->reached, column)[i] = from_real(reached);
    sums[0] += make_wide(reached, 0);
}

STEP void visit(const Flood *flood, int32_t index)
{
    if (flood->visits[index] == 0 && atomic_add(&flood->visits[index], 1) == 0 && index < flood->rows)
        flood->queue[atomic_add(flood->length, 1)] = index;
}

STEP void visit_neighbours_step(const struct visit_neighbours *a, int64_t i)
{
    int32_t row = a->flood.queue[a->first + i], begin = a->a.start[row], end = a->a.start[row + 1];

    for (int32_t p = begin; p < end && end - begin <= a->longest; p++)
        visit(&a->flood, a->a.column[p]);
}

STEP void visit_arrivals_step(const struct visit_arrivals *a, int64_t i)
{
    if (a->arrivals[i] != 0)
        visit(&a->flood, a->rows[i]);
}

#endif
