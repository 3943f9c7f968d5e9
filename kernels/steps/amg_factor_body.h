/* The bodies of kernels/steps/amg_factor.h. */
#ifndef KERNELS_STEPS_AMG_FACTOR_BODY_H
#define KERNELS_STEPS_AMG_FACTOR_BODY_H

#include "kernels/steps/amg_factor.h"
#include "kernels/steps/rows_body.h"

STEP bool ranks_lower(const struct choose_couplings *a, int32_t other, int32_t row)
{
    int32_t longer = a->lengths[row] - a->lengths[other];

    return longer ? longer > 0 : numbering_global(&a->numbering, other) < a->numbering.first + row;
}

/* The list stays in the order of the columns, and a newcomer to a full one pushes out the smallest. Of a dense row,
 * only the start is looked at. */
STEP void choose_couplings_step(const struct choose_couplings *a, int64_t row)
{
    int32_t columns[FACTOR_ENTRIES], count = 0, smallest = 0, begin = a->a.start[row];
    int32_t end = a->lengths[row] < 2048 ? a->a.start[row + 1] : begin + 2048;
    float sizes[FACTOR_ENTRIES], bound = 0.02f;

    for (int32_t p = begin; p < end; p++) {
        int32_t other = a->a.column[p];
        float size = (float)(fabs(((const double *)a->a.values)[p]) * a->unit_scale[row] * a->unit_scale[other]);

        if (!(size > bound) || !ranks_lower(a, other, (int32_t)row))
            continue;
        if (count == FACTOR_ENTRIES) {
            for (count--; smallest < count; smallest++) {
                columns[smallest] = columns[smallest + 1];
                sizes[smallest] = sizes[smallest + 1];
            }
        }
        columns[count] = other;
        sizes[count++] = size;
        if (count == FACTOR_ENTRIES) {
            for (int32_t j = smallest = 0; j < count; j++)
                smallest = sizes[j] < sizes[smallest] ? j : smallest;
            bound = sizes[smallest];
        }
    }

    int32_t before = 0;

    for (int32_t j = 0; j < count; j++) {
        before += columns[j] < row;
        a->chosen[(int64_t)(j + (columns[j] > row)) * a->a.rows + row] = columns[j];
    }
    a->chosen[(int64_t)before * a->a.rows + row] = (int32_t)row;
    a->chosen_lengths[row] = count + 1;
}

STEP void place_couplings_step(const struct place_couplings *a, int64_t row)
{
    for (int32_t p = a->g.start[row], j = 0; p < a->g.start[row + 1]; p++, j++)
        a->g.column[p] = a->chosen[(int64_t)j * a->g.rows + row];
}

/* a(i, j) with a unit diagonal, from the row i. *from is a place in that row before which no later j will lie. */
STEP double unit_entry(const struct factor_rows *a, int32_t i, int32_t j, int32_t *from)
{
    int32_t end = a->extended.start[i + 1], column = a->renumbered ? a->renumbered[j] : j;

    *from = lower_bound(a->extended.column, *from, end, column);
    if (*from == end || a->extended.column[*from] != column)
        return 0;
    return ((const double *)a->extended.values)[*from] * a->sign * a->unit_scale[i] * a->unit_scale[j];
}

/* Coupling i of a row of G, whose entries start at `begin`. The diagonal is skipped. */
STEP int32_t coupling_of(const Csr *g, int32_t row, int32_t begin, int32_t i)
{
    return g->column[begin + i + (g->column[begin + i] >= row)];
}

/* Cholesky by rows, into a packed triangle whose diagonal holds inverses. A row that nearly depends on earlier ones is
 * left out, and the last pivot is kept from zero, so that single precision can apply G. */
STEP void factor_rows_step(const struct factor_rows *a, int64_t element)
{
    int32_t row = a->first + (int32_t)element, begin = a->g.start[row], end = a->g.start[row + 1];
    int32_t last = end - begin - 1;
    int64_t stride = a->stride;
    double *triangle = a->triangles + element, *own = triangle, pivot = 1;

    for (int32_t i = 0; i <= last; i++) {
        const double *earlier = triangle;
        int32_t member = i < last ? coupling_of(&a->g, row, begin, i) : row, from = a->extended.start[member];

        own += i * stride;
        pivot = 1;
        for (int32_t j = 0; j < i; earlier += ++j * stride) {
            double value = unit_entry(a, member, coupling_of(&a->g, row, begin, j), &from);

            for (int32_t k = 0; k < j; k++)
                value -= own[k * stride] * earlier[k * stride];
            value *= earlier[j * stride];
            own[j * stride] = value;
            pivot -= value * value;
        }
        own[i * stride] = pivot > 1e-6 ? 1 / sqrt(pivot) : 0;
    }

    /* The last row becomes the couplings' multipliers. A pivot below zero means that A is not definite here. */
    bool is_definite = pivot > -1e-6;
    double scale = is_definite ? 1 / sqrt(fmax(pivot, 1e-5)) : 1;
    const double *earlier = own;

    for (int32_t j = last - 1; j >= 0; j--) {
        earlier -= (j + 1) * stride;

        double multiplier = is_definite ? own[j * stride] * earlier[j * stride] : 0;

        own[j * stride] = multiplier;
        for (int32_t k = 0; k < j; k++)
            own[k * stride] -= multiplier * earlier[k * stride];
    }
    for (int32_t p = begin, j = 0; p < end; p++) {
        int32_t column = a->g.column[p];

        ((double *)a->g.values)[p] = (column == row ? scale : -scale * own[j++ * stride]) * a->unit_scale[column];
    }
}

#endif
