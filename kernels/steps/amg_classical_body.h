/* The bodies of kernels/steps/amg_classical.h. */
#ifndef KERNELS_STEPS_AMG_CLASSICAL_BODY_H
#define KERNELS_STEPS_AMG_CLASSICAL_BODY_H

#include "kernels/steps/amg_classical.h"
#include "kernels/steps/team.h"

enum {
    KEYS_AT_ONCE = 4 /* that one pass over a row finds, in registers */
};

STEP void find_strong_step(const struct find_strong *a, int64_t element)
{
    Team team = team_of(element, a->s.shift);
    const double *values = (const double *)a->s.a.values;
    int32_t first = a->s.a.start[team.row] + team.member, end = a->s.a.start[team.row + 1];
    double diagonal = a->diagonal[team.row], sign = diagonal > 0 ? -1 : 1, largest = 0, sum = 0;

    for (int32_t p = first; p < end; p += team.size) {
        largest = sign * values[p] > largest ? sign * values[p] : largest;
        sum += values[p];
    }
    largest = team_largest(team, largest);
    sum = team_sum(team, sum);

    bool isolated = diagonal == 0 || largest == 0 || sum / diagonal > 0.9;
    double bound = isolated ? INFINITY : a->threshold * largest;

    for (int32_t p = first; p < end; p += team.size) {
        bool strong = sign * values[p] > bound;

        a->s.strong[p] = strong;
        if (strong)
            atomic_add(&a->influence[a->s.a.column[p]], 1);
    }
    if (team.member == 0)
        a->s.mark[team.row] = isolated ? POINT_ISOLATED : 0;
}

/* The mark of entry p's column if it is strong and before `end`; any other counts as isolated. */
STEP int32_t strong_mark(const Splitting *s, int32_t p, int32_t end)
{
    if (p >= end)
        return POINT_ISOLATED;

    int32_t mark = s->mark[s->a.column[p]];

    return s->strong[p] ? mark : POINT_ISOLATED;
}

/* Two neighbours with the same priority both become coarse, which is rare and harmless. */
STEP void pmis_start_step(const struct pmis_start *a, int64_t i)
{
    int32_t influence = a->influence[i] < 255 ? a->influence[i] : 255;

    if (a->mark[i] != POINT_ISOLATED)
        a->mark[i] = influence ? influence << 23 | (int32_t)(hash_index((uint64_t)(a->first + i)) >> 9) : POINT_FINE;
}

STEP Team listed_team(const Splitting *s, const int32_t *rows, int64_t element)
{
    Team team = team_of(element, s->shift);

    team.row = rows ? rows[team.row] : team.row;
    return team;
}

STEP void pmis_compete_step(const struct pmis_compete *a, int64_t element)
{
    Team team = listed_team(&a->s, a->rows, element);
    int32_t own = a->s.mark[team.row];
    bool lost = false;

    if (own <= 0)
        return;
    for (int32_t p = a->s.a.start[team.row] + team.member, end = a->s.a.start[team.row + 1]; p < end; p += team.size) {
        int32_t other = strong_mark(&a->s, p, end);

        lost |= other > own;
        if ((uint32_t)other < (uint32_t)own)
            a->beaten[a->s.a.column[p]] = 1;
    }
    if (lost)
        a->beaten[team.row] = 1;
}

STEP void pmis_select_step(const struct pmis_select *a, int64_t element)
{
    int64_t i = a->rows ? a->rows[element] : element;

    if (a->mark[i] <= 0)
        return;
    if (a->beaten[i])
        a->beaten[i] = 0;
    else
        a->mark[i] = POINT_COARSE;
}

STEP void pmis_follow_step(const struct pmis_follow *a, int64_t element)
{
    Team team = listed_team(&a->s, a->rows, element);
    bool is_open = a->s.mark[team.row] > 0, follows = false;
    int32_t end = is_open ? a->s.a.start[team.row + 1] : 0;

    for (int32_t p = (is_open ? a->s.a.start[team.row] : 0) + team.member; p < end; p += team.size)
        follows |= strong_mark(&a->s, p, end) == POINT_COARSE;
    follows = team_any(team, follows);
    if (team.member != 0)
        return;
    a->flags[team_of(element, a->s.shift).row] = is_open && !follows;
    if (follows)
        a->s.mark[team.row] = POINT_FINE;
    else if (is_open && !*a->any)
        *a->any = 1;
}

STEP void flag_marked_step(const struct flag_marked *a, int64_t i)
{
    a->flags[i] = a->mark[i] == a->wanted;
}

/* The end of a fine point's entries; any other point has none to look at. */
STEP int32_t fine_end(const Splitting *s, int64_t row)
{
    return s->mark[row] == POINT_FINE ? s->a.start[row + 1] : 0;
}

STEP void factor_lengths_step(const struct factor_lengths *a, int64_t element)
{
    Team team = team_of(element, a->s.shift);
    int32_t in_m = a->s.mark[team.row] == POINT_COARSE, in_q = in_m;

    for (int32_t base = a->s.a.start[team.row], end = fine_end(&a->s, team.row); base < end; base += team.size) {
        int32_t mark = strong_mark(&a->s, base + team.member, end);

        team_place(team, mark != POINT_ISOLATED, &in_m);
        team_place(team, mark == POINT_COARSE, &in_q);
    }
    if (team.member == 0) {
        a->m_lengths[team.row] = in_m;
        a->q_lengths[team.row] = in_q;
    }
}

STEP void factor_columns_step(const struct factor_columns *a, int64_t element)
{
    Team team = team_of(element, a->s.shift);
    int32_t m_next = a->m.start[team.row], q_next = a->q.start[team.row];

    if (a->s.mark[team.row] == POINT_COARSE && team.member == 0) {
        a->m.column[m_next] = team.row;
        a->q.column[q_next] = a->coarse_number[team.row];
    }
    for (int32_t base = a->s.a.start[team.row], end = fine_end(&a->s, team.row); base < end; base += team.size) {
        int32_t p = base + team.member, mark = strong_mark(&a->s, p, end);
        int32_t m = team_place(team, mark != POINT_ISOLATED, &m_next),
                q = team_place(team, mark == POINT_COARSE, &q_next);

        if (mark != POINT_ISOLATED)
            a->m.column[m] = a->s.a.column[p];
        if (mark == POINT_COARSE)
            a->q.column[q] = a->coarse_number[a->s.a.column[p]];
    }
}

STEP void q_values_step(const struct q_values *a, int64_t element)
{
    Team team = team_of(element, a->s.shift);
    int32_t next = a->q.start[team.row];
    double *q = (double *)a->q.values, sum = 0;

    if (a->s.mark[team.row] == POINT_COARSE && team.member == 0)
        q[next] = 1;
    for (int32_t base = a->s.a.start[team.row], end = fine_end(&a->s, team.row); base < end; base += team.size) {
        bool wanted = strong_mark(&a->s, base + team.member, end) == POINT_COARSE;
        int32_t place = team_place(team, wanted, &next);

        if (wanted)
            sum += q[place] = ((const double *)a->s.a.values)[base + team.member];
    }
    sum = team_sum(team, sum);
    if (team.member == 0)
        a->beta[team.row] = sum;
}

/* Entry p's factor in M before it is divided by d, and its part of d. The error at an isolated point is left to the
 * smoother, so such an entry has neither. */
STEP double m_share(const struct m_values *a, int32_t row, int32_t p, double *lumped)
{
    int32_t k = a->s.a.column[p], mark = a->s.mark[k];
    double value = ((const double *)a->s.a.values)[p];

    if (k == row || mark == POINT_ISOLATED)
        return 0;
    if (a->s.strong[p] && mark == POINT_COARSE)
        return value;

    bool spreads = a->s.strong[p] && a->beta[k] != 0 && (a->beta[k] < 0) == (value < 0);
    double share = spreads ? value / (a->beta[k] + value) : 0;

    *lumped += spreads ? share * value : value;
    return share;
}

/* The row of M is written undivided, and W's row is divided instead, when it is truncated. */
STEP void m_values_step(const struct m_values *a, int64_t element)
{
    Team team = team_of(element, a->s.shift);
    int32_t next = a->m.start[team.row];
    bool is_coarse = a->s.mark[team.row] == POINT_COARSE;
    double *m = (double *)a->m.values, diagonal = a->diagonal[team.row], lumped = 0;

    if (is_coarse && team.member == 0)
        m[next] = 1;
    for (int32_t base = a->s.a.start[team.row], end = fine_end(&a->s, team.row); base < end; base += team.size) {
        int32_t p = base + team.member;
        bool wanted = strong_mark(&a->s, p, end) != POINT_ISOLATED;
        double share = p < end ? m_share(a, team.row, p, &lumped) : 0;
        int32_t place = team_place(team, wanted, &next);

        if (wanted)
            m[place] = share;
    }

    double total = diagonal + team_sum(team, lumped);

    if (team.member == 0)
        a->factors[team.row] = is_coarse ? 1 : diagonal == 0 ? 0 : -1 / (total / diagonal > 1e-6 ? total : diagonal);
}

STEP void truncated_lengths_step(const struct truncated_lengths *a, int64_t row)
{
    int32_t length = a->start[row + 1] - a->start[row];

    a->lengths[row] = length < a->most ? length : a->most;
}

/* Orders a row's entries by size. Those that differ only by rounding go by their place, so no two keys are equal. */
STEP uint64_t truncation_key(const struct truncated_columns *a, int32_t p)
{
    uint64_t bits;

    memcpy(&bits, (const double *)a->w.values + p, sizeof bits);
    return ((bits << 1 >> 1) + ((uint64_t)1 << 32)) >> 33 << 33 | (uint32_t)p;
}

/* The key of rank `wanted`, from 1 and at most KEYS_AT_ONCE, among the row's keys that are below `bound`. */
STEP uint64_t ranked_key(const struct truncated_columns *a, int32_t begin, int32_t end, uint64_t bound, int32_t wanted)
{
    uint64_t best[KEYS_AT_ONCE] = {0}, found = 0;

    for (int32_t p = begin; p < end; p++) {
        uint64_t key = truncation_key(a, p);

        key = key < bound ? key : 0;
        for (int32_t j = 0; j < KEYS_AT_ONCE; j++) {
            uint64_t held = best[j];

            best[j] = key > held ? key : held;
            key = key > held ? held : key;
        }
    }
    for (int32_t j = 0; j < KEYS_AT_ONCE; j++)
        found = j < wanted ? best[j] : found;
    return found;
}

STEP void truncated_columns_step(const struct truncated_columns *a, int64_t row)
{
    int32_t begin = a->w.start[row], end = a->w.start[row + 1], place = a->p.start[row],
            kept = a->p.start[row + 1] - place;
    uint64_t bound = kept < end - begin ? UINT64_MAX : 0;

    for (int32_t left = kept; bound && left > 0; left -= KEYS_AT_ONCE)
        bound = ranked_key(a, begin, end, bound, left);
    for (int32_t p = begin; p < end; p++)
        if (truncation_key(a, p) >= bound)
            a->p.column[place++] = a->w.column[p];
}

STEP void truncated_values_step(const struct truncated_values *a, int64_t row)
{
    int32_t first = a->p.start[row], place = first, last = a->p.start[row + 1];
    double *values = (double *)a->p.values, whole = 0, kept = 0;

    for (int32_t p = a->w.start[row], end = a->w.start[row + 1]; p < end; p++) {
        double value = ((const double *)a->w.values)[p];

        whole += value;
        if (place < last && a->w.column[p] == a->p.column[place])
            kept += values[place++] = value;
    }

    double factor = a->factors[row] * (kept != 0 ? whole / kept : 1);

    for (place = first; place < last; place++)
        values[place] *= factor;
}

#endif
