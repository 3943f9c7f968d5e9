/* The bodies of kernels/steps/amg_aggregation.h. */
#ifndef KERNELS_STEPS_AMG_AGGREGATION_BODY_H
#define KERNELS_STEPS_AMG_AGGREGATION_BODY_H

#include "kernels/steps/amg_aggregation.h"
#include "kernels/steps/team.h"

STEP void entry_sizes_step(const struct entry_sizes *a, int64_t element)
{
    Team team = team_of(element, a->shift);
    int32_t begin = a->a.start[team.row], end = a->a.start[team.row + 1];
    double own = end - begin > a->longest ? 0 : a->unit_scale[team.row], sum = 0;

    for (int32_t p = begin + team.member; p < end; p += team.size)
        sum += a->sizes[p] = magnitude(((const Scalar *)a->a.values)[p]) * own * a->unit_scale[a->a.column[p]];
    sum = team_sum(team, sum);
    if (team.member == 0)
        a->held[team.row] = sum < 1.03;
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

    for (int32_t p = sizes->start[node], end = a->mark[node] == NODE_ISOLATED ? 0 : sizes->start[node + 1];
         p < end && best != NODE_ROOT; p++)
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
    a->lengths[row] = a->aggregate[row] < 0 || a->held[row] ? 0 : a->count;
}

STEP void tentative_entries_step(const struct tentative_entries *a, int64_t row)
{
    for (int32_t p = a->t.start[row], j = 0; p < a->t.start[row + 1]; p++, j++) {
        a->global_column[p] = a->aggregate[row] * a->count + j;
        ((Scalar *)a->t.values)[p] = column_of(a->modes, j)[row];
        if (a->spare)
            ((Scalar *)a->spare)[p] =
                a->count + j < a->mode_count ? column_of(a->modes, a->count + j)[row] : from_real(0);
    }
}

/* One aggregate's part of each mode. Every member of the team works on its own elements. */
typedef struct {
    Team team;
    Scalar *kept, *spare;
    int32_t count, length;
} LocalModes;

STEP Scalar *local_mode(const LocalModes *m, int32_t j)
{
    return j < m->count ? m->kept + (int64_t)j * m->length : m->spare + (int64_t)(j - m->count) * m->length;
}

STEP Scalar local_dot(const LocalModes *m, int32_t j, int32_t k)
{
    const Scalar *x = local_mode(m, j), *y = local_mode(m, k);
    Wide sum = make_wide(0, 0);

    for (int32_t i = m->team.member; i < m->length; i += m->team.size)
        sum += inner(x[i], y[i]);

    double re = team_sum(m->team, wide_real(sum)), im = IS_COMPLEX ? team_sum(m->team, wide_imaginary(sum)) : 0;

    return from_wide(make_wide(re, im));
}

/* Takes the unit vector j out of mode k, and returns its factor. */
STEP Scalar take_out(const LocalModes *m, int32_t j, int32_t k)
{
    Scalar overlap = local_dot(m, j, k), *unit = local_mode(m, j), *mode = local_mode(m, k);

    for (int32_t i = m->team.member; i < m->length; i += m->team.size)
        mode[i] -= overlap * unit[i];
    return overlap;
}

/* Swaps the longest of the modes from j on into place j, and returns where it was. */
STEP int32_t bring_longest(const LocalModes *m, int32_t j, int32_t mode_count)
{
    int32_t longest = j;
    double most = 0;

    for (int32_t k = j; k < mode_count; k++) {
        double square = real_part(local_dot(m, k, k));

        longest = square > most ? k : longest;
        most = fmax(most, square);
    }

    Scalar *x = local_mode(m, j), *y = local_mode(m, longest);

    for (int32_t i = m->team.member; i < m->length; i += m->team.size) {
        Scalar old = x[i];

        x[i] = y[i];
        y[i] = old;
    }
    return longest;
}

/* Gram-Schmidt, twice over, because a rotation far from the origin is nearly a translation. The team's first member
 * alone keeps the origins and writes the factors. */
STEP void orthonormalize_aggregate_step(const struct orthonormalize_aggregate *a, int64_t element)
{
    Team team = team_of(element, a->shift);
    int32_t first = team.row * a->count, begin = a->transposed.start[first];
    LocalModes m = {team, (Scalar *)a->transposed.values + begin, a->spare ? (Scalar *)a->spare + begin : NULL,
                    a->count, a->transposed.start[first + 1] - begin};
    ModeOrigin *origins = a->origins + (int64_t)team.row * a->mode_count;
    bool leads = team.member == 0;

    for (int32_t j = 0; j < a->mode_count; j++) {
        ModeOrigin origin = {real_part(local_dot(&m, j, j)), j};

        if (leads)
            origins[j] = origin;
    }
    for (int32_t j = 0; j < a->count; j++) {
        int32_t from = j < a->fixed ? j : bring_longest(&m, j, a->mode_count);
        ModeOrigin origin = {0, 0};

        if (leads) {
            origin = origins[from];
            origins[from] = origins[j];
        }

        Scalar *own = local_mode(&m, j), *factors = column_of(a->coarse_modes, origin.mode) + first;

        for (int32_t k = 0; k < j; k++) {
            Scalar factor = take_out(&m, k, j);

            if (leads)
                factors[k] += factor;
        }

        double before = team_sum(team, origin.square), after = real_part(local_dot(&m, j, j));
        double norm = after > 1e-20 * before ? sqrt(after) : 0;

        if (leads)
            factors[j] = from_real(norm);
        for (int32_t i = team.member; i < m.length; i += team.size)
            own[i] = norm > 0 ? own[i] / (Real)norm : from_real(0);
        for (int32_t k = j + 1; k < a->mode_count; k++) {
            Scalar factor = take_out(&m, j, k);

            if (leads)
                column_of(a->coarse_modes, origins[k].mode)[first + j] += factor;
        }
    }
}

STEP bool jacobi_keeps(const Csr *a, const uint8_t *strong, bool is_held, int64_t row, int32_t p)
{
    return (strong ? strong[p] : !is_held) || a->column[p] == row;
}

STEP void jacobi_lengths_step(const struct jacobi_lengths *a, int64_t row)
{
    int32_t length = 0;

    for (int32_t p = a->a.start[row], end = a->a.start[row + 1]; p < end; p++)
        length += jacobi_keeps(&a->a, a->strong, a->held[row], row, p);
    a->lengths[row] = length;
}

STEP void jacobi_entries_step(const struct jacobi_entries *a, int64_t row)
{
    Scalar diagonal = ((const Scalar *)a->diagonal)[row], *values = (Scalar *)a->m.values, identity = from_real(1);
    Scalar factor = is_zero(diagonal) ? from_real(0) : from_real(-a->weight) / diagonal;
    int32_t place = a->m.start[row], own = -1;

    for (int32_t p = a->a.start[row], end = a->a.start[row + 1]; p < end; p++) {
        Scalar value = factor * ((const Scalar *)a->a.values)[p];

        if (!jacobi_keeps(&a->a, a->strong, a->held[row], row, p)) {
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
    int32_t unknown = a->unknown ? a->unknown[row] : 0, from = column - a->block, towards = (from + 1) % a->block;
    double value = column == unknown;

    if (from >= 0 && (unknown == from || unknown == towards)) {
        int32_t axis = unknown == from ? towards : from;

        value = wide_real(load_any(a->coordinates.data, a->coordinate_type, axis * a->coordinates.stride + row));
        value = unknown == from ? -value : value;
    }
    column_of(a->modes, column)[row] = from_real(value);
}

#endif
