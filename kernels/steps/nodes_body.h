/* The bodies of kernels/steps/nodes.h. */
#ifndef KERNELS_STEPS_NODES_BODY_H
#define KERNELS_STEPS_NODES_BODY_H

#include "kernels/steps/nodes.h"
#include "kernels/steps/rows_body.h"
#include "kernels/steps/team.h"

/* The terms are integers of 32 bits, so the sum is exact in any order. */
STEP void sign_patterns_step(const struct sign_patterns *a, int64_t element)
{
    Team team = team_of(element, a->shift);
    uint64_t sum = 0;

    for (int32_t p = a->a.start[team.row] + team.member, end = a->a.start[team.row + 1]; p < end; p += team.size)
        sum += hash_index((uint64_t)numbering_global(&a->numbering, a->a.column[p]));

    double signature = team_sum(team, (double)sum);

    if (team.member == 0)
        a->signature[team.row] = signature;
}

STEP void find_twins_step(const struct find_twins *a, int64_t element)
{
    Team team = team_of(element, a->shift);
    int32_t begin = a->a.start[team.row], end = a->a.start[team.row + 1];
    double own = (double)(a->numbering.first + team.row), signature = a->signature[team.row];
    double earlier = 0, later = 0, back = 0, ahead = 0;

    for (int32_t p = begin + team.member; p < end; p += team.size) {
        if (a->signature[a->a.column[p]] == signature) {
            double offset = (double)numbering_global(&a->numbering, a->a.column[p]) - own;

            earlier += offset < 0;
            later += offset > 0;
            back = fmax(back, -offset);
            ahead = fmax(ahead, offset);
        }
    }
    earlier = team_sum(team, earlier);
    later = team_sum(team, later);
    back = team_largest(team, back);
    ahead = team_largest(team, ahead);

    Twins twins = {(int64_t)(own - back), end - begin > 1 ? (int32_t)(earlier + later) + 1 : 0, (int32_t)earlier,
                   back + ahead == earlier + later};

    if (team.member == 0)
        a->twins[team.row] = twins;
}

STEP void count_twins_step(const struct count_twins *a, int64_t row, int column, Wide *sums)
{
    int32_t own = a->twins[row].size < TWIN_SIZES ? a->twins[row].size : TWIN_SIZES;

    (void)column;
    for (int32_t size = 1; size <= TWIN_SIZES; size++)
        sums[size - 1] += make_wide(size == own, 0);
}

STEP void label_whole_step(const struct label_whole *a, int64_t row)
{
    Twins twins = a->twins[row];
    bool is_whole = twins.size == a->block || (twins.consecutive && twins.size > 0 && twins.size % a->block == 0);

    a->unknown[row] = is_whole && a->block > 1 ? twins.position % a->block : -1;
}

STEP int32_t likeliest_unknown(const struct label_partial *a, int64_t row)
{
    const double *values = (const double *)a->a.values;
    Twins twins = a->twins[row];
    int32_t begin = a->a.start[row], end = a->a.start[row + 1];
    bool is_partial = twins.size > 0 && twins.size < a->block;
    int32_t best = is_partial ? twins.position : 0, last = is_partial ? best + a->block - twins.size : a->block - 1;
    double sums[TWIN_SIZES] = {0}, sign = 1;

    for (int32_t p = begin; p < end && end - begin <= LONGEST_NODE_ROW; p++) {
        if (a->a.column[p] == row)
            sign = values[p] < 0 ? -1 : 1;
        else if (a->of_whole[a->a.column[p]] >= 0)
            sums[a->of_whole[a->a.column[p]]] += values[p];
    }
    for (int32_t unknown = best + 1; unknown <= last; unknown++)
        best = sign * sums[unknown] < sign * sums[best] ? unknown : best;
    return best;
}

STEP void label_partial_step(const struct label_partial *a, int64_t row)
{
    a->unknown[row] = a->of_whole[row] >= 0 ? a->of_whole[row] : likeliest_unknown(a, row);
    a->leader[row] = a->twins[row].first;
}

STEP int32_t regular_unknown(NodeOrder order, int64_t global)
{
    return (int32_t)(order.field_rows ? global / order.field_rows : global % order.block);
}

STEP void label_regular_step(const struct label_regular *a, int64_t i)
{
    int64_t global = numbering_global(&a->numbering, (int32_t)i);
    int32_t unknown = regular_unknown(a->order, global);

    a->unknown[i] = unknown;
    if (i < a->numbering.owned)
        a->leader[i] = global - unknown * (a->order.field_rows ? a->order.field_rows : 1);
}

STEP int32_t guessed_unknown(const struct try_nodes *a, NodeOrder order, int guess, int32_t local)
{
    return guess == 0 ? a->of_twins[local] : regular_unknown(order, numbering_global(&a->numbering, local));
}

/* Sums are zero to the six digits that a file may have. */
STEP void try_nodes_step(const struct try_nodes *a, int64_t sample, int guess, Wide *sums)
{
    int32_t spacing = a->a.rows / a->samples;
    int32_t row = (int32_t)(sample * a->a.rows / a->samples) + (int32_t)(hash_index((uint64_t)sample) % spacing);
    NodeOrder order = a->orders[guess];
    int32_t begin = a->a.start[row], end = a->a.start[row + 1], own = guessed_unknown(a, order, guess, row);
    double of_kind[TWIN_SIZES] = {0}, whole = 0, all = 0, others = 0, excess = 0;

    if (own < 0 || end - begin < 2 || end - begin > LONGEST_NODE_ROW)
        return;
    for (int32_t p = begin; p < end; p++) {
        int32_t unknown = guessed_unknown(a, order, guess, a->a.column[p]);
        double value = ((const double *)a->a.values)[p];

        whole += value;
        all += fabs(value);
        if (unknown != own) {
            of_kind[unknown] += value;
            others += fabs(value);
        }
    }
    for (int32_t unknown = 0; unknown < order.block; unknown++)
        excess += fabs(of_kind[unknown]);

    bool coupled = others > 0.02 * all;

    sums[TRIAL_ROWS] += make_wide(1, 0);
    sums[TRIAL_COUPLED] += make_wide(coupled, 0);
    sums[TRIAL_BALANCED] += make_wide(coupled && excess < 1e-4 * others, 0);
    sums[TRIAL_ZERO_SUM] += make_wide(fabs(whole) < 1e-4 * all, 0);
    sums[TRIAL_CONFLICTS] += make_wide(a->of_whole[row] >= 0 && a->of_whole[row] != own, 0);
}

#endif
