/* The bodies of kernels/steps/amg_aggregation.h. */
#ifndef KERNELS_STEPS_AMG_AGGREGATION_BODY_H
#define KERNELS_STEPS_AMG_AGGREGATION_BODY_H

#include "kernels/steps/amg_aggregation.h"
#include "kernels/steps/element.h"

STEP void entry_sizes_step(const struct entry_sizes *a, int64_t p)
{
    a->sizes[p] = magnitude(((const Scalar *)a->values)[p]);
}

STEP void node_indicator_step(const struct node_indicator *a, int64_t row)
{
    a->e.column[row] = (int32_t)row / a->block;
    ((double *)a->e.values)[row] = 1;
}

STEP void node_diagonal_step(const struct node_diagonal *a, int64_t node)
{
    int32_t place = find_sorted(a->sizes.column, a->sizes.start[node], a->sizes.start[node + 1], (int32_t)node);

    a->diagonal[node] = place < 0 ? 0 : sqrt(((const double *)a->sizes.values)[place]);
}

STEP double scaled_coupling(const struct node_strength *a, int64_t node, int32_t p)
{
    int32_t other = a->graph.sizes.column[p];
    double scale = a->diagonal[node] * a->diagonal[other];

    return other != node && scale > 0 ? ((const double *)a->graph.sizes.values)[p] / scale : 0;
}

STEP void node_strength_step(const struct node_strength *a, int64_t node)
{
    int32_t begin = a->graph.sizes.start[node], end = a->graph.sizes.start[node + 1];
    double largest = 0, sum = 0;

    for (int32_t p = begin; p < end; p++) {
        double coupling = scaled_coupling(a, node, p);

        largest = coupling > largest ? coupling : largest;
        sum += coupling;
    }

    /* The smoother alone deals with a node that is hardly coupled. */
    bool isolated = sum < 1e-3;

    for (int32_t p = begin; p < end; p++)
        a->graph.strong[p] = !isolated && scaled_coupling(a, node, p) > a->threshold * largest;
    a->mark[node] = isolated ? NODE_ISOLATED : 1 + (int32_t)(hash_index((uint64_t)(a->first + node)) >> 2);
}

STEP void spread_largest_step(const struct spread_largest *a, int64_t node)
{
    const Csr *sizes = &a->graph.sizes;
    int32_t best = a->from[node];

    for (int32_t p = sizes->start[node], end = sizes->start[node + 1]; p < end && best != NODE_ROOT; p++)
        if (a->graph.strong[p] && a->from[sizes->column[p]] > best)
            best = a->from[sizes->column[p]];
    a->to[node] = best;
}

STEP void choose_roots_step(const struct choose_roots *a, int64_t node)
{
    int32_t own = a->mark[node];

    if (own <= NODE_MEMBER || own == NODE_ROOT)
        return;
    if (a->best[node] == NODE_ROOT || a->best[node] == own)
        a->mark[node] = a->best[node] == own ? NODE_ROOT : NODE_MEMBER;
    else
        *a->undecided = 1;
}

STEP void number_roots_step(const struct number_roots *a, int64_t node)
{
    a->aggregate[node] = a->mark[node] == NODE_ROOT ? a->first + a->number[node] : -1;
}

STEP void join_aggregate_step(const struct join_aggregate *a, int64_t node)
{
    const Csr *sizes = &a->graph.sizes;
    int64_t chosen = a->from[node];
    double best = 0;

    for (int32_t p = sizes->start[node], end = chosen < 0 ? sizes->start[node + 1] : 0; p < end; p++) {
        if (a->graph.strong[p] && a->from[sizes->column[p]] >= 0 && ((const double *)sizes->values)[p] > best) {
            best = ((const double *)sizes->values)[p];
            chosen = a->from[sizes->column[p]];
        }
    }
    a->to[node] = chosen;
}

STEP void tentative_lengths_step(const struct tentative_lengths *a, int64_t row)
{
    a->lengths[row] = a->aggregate[(int32_t)row / a->block] < 0 ? 0 : a->count;
}

STEP void tentative_entries_step(const struct tentative_entries *a, int64_t row)
{
    for (int32_t p = a->t.start[row], j = 0; p < a->t.start[row + 1]; p++, j++) {
        a->global_column[p] = a->aggregate[(int32_t)row / a->block] * a->count + j;
        ((Scalar *)a->t.values)[p] = column_of(a->modes, j)[row];
    }
}

STEP Scalar short_dot(const Scalar *x, const Scalar *y, int32_t length)
{
    Wide sum = make_wide(0, 0);

    for (int32_t i = 0; i < length; i++)
        sum += inner(x[i], y[i]);
    return from_wide(sum);
}

/* Gram-Schmidt, twice over, because a rotation far from the origin is nearly a translation. */
STEP void orthonormalize_aggregate_step(const struct orthonormalize_aggregate *a, int64_t aggregate)
{
    int64_t first = aggregate * a->count;
    int32_t length = a->transposed.start[first + 1] - a->transposed.start[first];
    Scalar *rows = (Scalar *)a->transposed.values + a->transposed.start[first];

    for (int32_t j = 0; j < a->count; j++) {
        Scalar *own = rows + (int64_t)j * length, *factors = column_of(a->coarse_modes, j) + first;
        double before = real_part(short_dot(own, own, length));

        for (int32_t turn = 0; turn < 2 * j; turn++) {
            const Scalar *earlier = rows + (int64_t)(turn % j) * length;
            Scalar overlap = short_dot(earlier, own, length);

            factors[turn % j] += overlap;
            for (int32_t i = 0; i < length; i++)
                own[i] -= overlap * earlier[i];
        }

        double after = real_part(short_dot(own, own, length)), norm = after > 1e-20 * before ? sqrt(after) : 0;

        factors[j] = from_real(norm);
        for (int32_t i = 0; i < length; i++)
            own[i] = norm > 0 ? own[i] / (Real)norm : from_real(0);
    }
}

STEP bool jacobi_keeps(const Csr *a, const uint8_t *strong, int64_t row, int32_t p)
{
    return !strong || strong[p] || a->column[p] == row;
}

STEP void jacobi_lengths_step(const struct jacobi_lengths *a, int64_t row)
{
    int32_t length = 0;

    for (int32_t p = a->a.start[row], end = a->a.start[row + 1]; p < end; p++)
        length += jacobi_keeps(&a->a, a->strong, row, p);
    a->lengths[row] = length;
}

STEP void jacobi_entries_step(const struct jacobi_entries *a, int64_t row)
{
    Scalar diagonal = ((const Scalar *)a->diagonal)[row], *values = (Scalar *)a->m.values, identity = from_real(1);
    Scalar factor = is_zero(diagonal) ? from_real(0) : from_real(-a->weight) / diagonal;
    int32_t place = a->m.start[row], own = -1;

    for (int32_t p = a->a.start[row], end = a->a.start[row + 1]; p < end; p++) {
        Scalar value = factor * ((const Scalar *)a->a.values)[p];

        if (!jacobi_keeps(&a->a, a->strong, row, p)) {
            identity += value;
            continue;
        }
        own = a->a.column[p] == row ? place : own;
        a->m.column[place] = a->a.column[p];
        values[place++] = value;
    }
    if (own >= 0)
        values[own] += identity;
}

/* Rotation r turns axis r towards the next one. */
STEP void rigid_modes_step(const struct rigid_modes *a, int64_t row, int column)
{
    int32_t unknown = (a->first_unknown + (int32_t)row) % a->block, from = column - a->block,
            towards = (from + 1) % a->block;
    double value = column == unknown;

    if (from >= 0 && (unknown == from || unknown == towards)) {
        int32_t axis = unknown == from ? towards : from;

        value = wide_real(load_any(a->coordinates.data, a->coordinate_type, axis * a->coordinates.stride + row));
        value = unknown == from ? -value : value;
    }
    column_of(a->modes, column)[row] = from_real(value);
}

#endif
