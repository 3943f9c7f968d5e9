/* The bodies of kernels/steps/amg_symmetry.h. */
#ifndef KERNELS_STEPS_AMG_SYMMETRY_BODY_H
#define KERNELS_STEPS_AMG_SYMMETRY_BODY_H

#include "kernels/steps/amg_symmetry.h"
#include "kernels/steps/team.h"

STEP void start_trees_step(const struct start_trees *a, int64_t row)
{
    double diagonal = 0, others = 0;
    TreeLink own = {a->first + row, 1};

    for (int32_t p = a->a.start[row], end = a->a.start[row + 1]; p < end; p++) {
        double value = ((const double *)a->a.values)[p];

        diagonal = a->a.column[p] == row ? value : diagonal;
        others += a->a.column[p] == row ? 0 : fabs(value);
    }
    a->links[row] = own;
    a->inverse[row] = diagonal != 0 ? 1 / diagonal : 0;
    a->held[row] = others <= 1e-10 * fabs(diagonal) ? a->inverse[row] : 0;
}

STEP void mirror_ratios_step(const struct mirror_ratios *a, int64_t element)
{
    Team team = team_of(element, a->shift);
    const Csr *all = &a->extended;
    int32_t own = a->renumbered ? a->renumbered[team.row] : team.row;

    for (int32_t p = a->a.start[team.row] + team.member, end = a->a.start[team.row + 1]; p < end; p += team.size) {
        int32_t other = a->a.column[p];

        a->ratios[p] = 0;
        if (other == team.row || a->held[team.row] != 0 || a->held[other] != 0)
            continue;

        int32_t place = find_sorted(all->column, all->start[other], all->start[other + 1], own);
        double there = ((const double *)a->a.values)[p] * a->inverse[team.row],
               back = place < 0 ? 0 : ((const double *)all->values)[place] * a->inverse[other];

        if (there * back > a->noise)
            a->ratios[p] = there / back;
        else if (fabs(there) > 1e-3 && there * back <= 0)
            *a->refuted = 1;
    }
}

/* In a random order, so that the chains of roots stay short. */
STEP bool tree_is_lower(int64_t root, int64_t other)
{
    uint32_t rank = hash_index((uint64_t)root), other_rank = hash_index((uint64_t)other);

    return rank != other_rank ? rank < other_rank : root < other;
}

/* Of a dense row, only the start is looked at. */
STEP void offer_links_step(const struct offer_links *a, int64_t row)
{
    TreeLink own = a->links[row], offer = own;
    int32_t begin = a->a.start[row], end = a->a.start[row + 1] - begin < 2048 ? a->a.start[row + 1] : begin + 2048;
    bool refuted = !(own.factor > 1e-20 && own.factor < 1e20);

    for (int32_t p = begin; p < end; p++) {
        TreeLink other = a->links[a->a.column[p]];
        double expected = a->ratios[p] * own.factor;

        if (expected == 0)
            continue;
        if (other.root == own.root) {
            refuted |= fabs(other.factor - expected) > 1e-3 * expected;
        } else if (tree_is_lower(other.root, offer.root)) {
            offer.root = other.root;
            offer.factor = other.factor / expected;
        }
    }
    a->offers[row] = offer;
    if (refuted)
        *a->refuted = 1;
    if (offer.root != own.root && (uint64_t)(a->first + row) < a->winners[a->root_place[row]]) {
        atomic_minimum64(&a->winners[a->root_place[row]], (uint64_t)(a->first + row));
        *a->offered = 1;
    }
}

STEP void lower_winners_step(const struct lower_winners *a, int64_t i)
{
    atomic_minimum64(&a->winners[a->index[i]], a->from[i]);
}

STEP void name_winners_step(const struct name_winners *a, int64_t row)
{
    a->sources[row] = a->winners[row] == UINT64_MAX ? a->first + row : (int64_t)a->winners[row];
}

STEP void accept_offers_step(const struct accept_offers *a, int64_t row)
{
    if (a->winners[row] != UINT64_MAX)
        a->links[row] = a->won[row];
}

STEP void link_roots_step(const struct link_roots *a, int64_t row)
{
    a->roots[row] = a->links[row].root;
}

STEP void shorten_links_step(const struct shorten_links *a, int64_t row)
{
    if (a->of_roots[row].root == a->links[row].root)
        return;
    a->links[row].root = a->of_roots[row].root;
    a->links[row].factor *= a->of_roots[row].factor;
    *a->moved = 1;
}

STEP void symmetric_values_step(const struct symmetric_values *a, int64_t element)
{
    Team team = team_of(element, a->shift);
    double weight = a->links[team.row].factor * a->inverse[team.row];
    bool is_held = a->held[team.row] != 0;

    for (int32_t p = a->a.start[team.row] + team.member, end = a->a.start[team.row + 1]; p < end; p += team.size) {
        int32_t other = a->a.column[p];

        a->values[p] =
            other != team.row && (is_held || a->held[other] != 0) ? 0 : weight * ((const double *)a->a.values)[p];
    }
    if (team.member == 0)
        a->weights[team.row] = is_held ? 0 : weight;
}

STEP void add_scaled_rows_step(const struct add_scaled_rows *a, int64_t i, int column)
{
    column_of(a->y, column)[i] += ((const Scalar *)a->factors)[i] * column_of(a->x, column)[i];
}

#endif
