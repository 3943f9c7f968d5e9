/* The bodies of kernels/steps/amg_adapt.h. */
#ifndef KERNELS_STEPS_AMG_ADAPT_BODY_H
#define KERNELS_STEPS_AMG_ADAPT_BODY_H

#include "kernels/steps/amg_adapt.h"
#include "kernels/steps/team.h"

STEP double *real_column(Dense dense, int column)
{
    return (double *)dense.data + column * dense.stride;
}

STEP void survey_rows_step(const struct survey_rows *a, int64_t row, int column, Wide *sums)
{
    double diagonal = 0, sum = 0, above = 0, below = 0;

    (void)column;
    for (int32_t p = a->a.start[row], end = a->a.start[row + 1]; p < end; p++) {
        int32_t other = a->a.column[p];
        double value = ((const double *)a->a.values)[p];

        if (!a->unknown || a->unknown[other] == a->unknown[row])
            sum += value;
        diagonal = other == row ? value : diagonal;
        above += other != row && value > 0 ? value : 0;
        below -= other != row && value < 0 ? value : 0;
    }
    if (diagonal == 0 || above + below == 0)
        return;
    sums[SURVEY_ROWS] += make_wide(1, 0);
    sums[SURVEY_NEGATIVE] += make_wide(sum / diagonal < -0.01, 0);
    sums[SURVEY_FAR_NEGATIVE] += make_wide(sum / diagonal < -4, 0);
    sums[SURVEY_POSITIVE] += make_wide((diagonal > 0 ? above : below) / (above + below), 0);
}

STEP void start_relaxing_step(const struct start_relaxing *a, int64_t row)
{
    double sum = 0;

    for (int32_t p = a->a.start[row], end = a->a.start[row + 1]; p < end; p++)
        sum += fabs(((const double *)a->a.values)[p]) * a->unit_scale[a->a.column[p]];
    a->weights[row] = sum > 0 ? copysign(a->unit_scale[row] / sum, a->diagonal[row]) : 0;
    for (int32_t kind = 0; kind < a->kinds; kind++)
        real_column(a->x, kind)[row] = !a->unknown || a->unknown[row] == kind ? a->unit_scale[row] : 0;
}

STEP void finish_relaxing_step(const struct finish_relaxing *a, int64_t row)
{
    double relaxed = real_column(a->x, a->unknown ? a->unknown[row] : 0)[row];

    a->scale[row] = a->unit_scale[row] > 0 ? fmax(relaxed, 1e-2 * a->unit_scale[row]) : 1;
}

STEP void scale_both_sides_step(const struct scale_both_sides *a, int64_t element)
{
    Team team = team_of(element, a->shift);

    for (int32_t p = a->a.start[team.row] + team.member, end = a->a.start[team.row + 1]; p < end; p += team.size)
        a->values[p] = ((const double *)a->a.values)[p] * (a->scale[team.row] * a->scale[a->a.column[p]]);
}

STEP void random_loads_step(const struct random_loads *a, int64_t i, int column)
{
    double random = hash_index((uint64_t)(a->first + i) * SEARCH_WIDTH + (uint64_t)column) / 2147483648.0 - 1;

    real_column(a->y, column)[i] = random * sqrt(fabs(a->diagonal[i]));
}

STEP void eigen_residuals_step(const struct eigen_residuals *a, int64_t i, int column)
{
    double load = a->diagonal[i] * real_column(a->x, column)[i];

    real_column(a->y, column)[i] =
        a->product.data ? real_column(a->product, column)[i] - a->values[column] * load : load;
}

STEP void gram_matrices_step(const struct gram_matrices *a, int64_t row, int column, Wide *sums)
{
    int i = column / GRAM_RUNS, first = column % GRAM_RUNS * GRAM_RUN;

    if (first > i)
        return;

    double own = real_column(a->basis, i)[row], weighted_own = own * a->diagonal[row];

    for (int k = 0; k < GRAM_RUN; k++) {
        int j = first + k < i ? first + k : i;

        sums[k] += make_wide(own * real_column(a->product, j)[row], 0);
        sums[GRAM_RUN + k] += make_wide(weighted_own * real_column(a->basis, j)[row], 0);
    }
}

/* The loops over the results have a fixed length, so that those stay in registers. */
STEP void combine_basis_step(const struct combine_basis *a, int64_t row)
{
    double kept[SEARCH_WIDTH] = {0}, step[SEARCH_WIDTH] = {0};
    int32_t width = a->width;

    for (int32_t j = 0; j < width; j++) {
        double mode = real_column(a->basis, j)[row], correction = real_column(a->basis, width + j)[row];
        double last_step = real_column(a->basis, 2 * width + j)[row];

        for (int32_t i = 0; i < SEARCH_WIDTH; i++) {
            const double *factors = a->factors + (int64_t)3 * width * (i < width ? i : 0);

            kept[i] += factors[j] * mode;
            step[i] += factors[width + j] * correction + factors[2 * width + j] * last_step;
        }
    }
    for (int32_t i = 0; i < SEARCH_WIDTH; i++) {
        if (i < width) {
            real_column(a->basis, i)[row] = kept[i] + step[i];
            real_column(a->basis, 2 * width + i)[row] = step[i];
        }
    }
}

STEP void unscale_vectors_step(const struct unscale_vectors *a, int64_t i, int column)
{
    real_column(a->y, column)[i] = a->factors[column] * real_column(a->x, column)[i] / (a->scale ? a->scale[i] : 1);
}

#endif
