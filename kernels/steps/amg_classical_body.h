/* The bodies of kernels/steps/amg_classical.h. */
#ifndef KERNELS_STEPS_AMG_CLASSICAL_BODY_H
#define KERNELS_STEPS_AMG_CLASSICAL_BODY_H

#include "kernels/steps/amg_classical.h"
#include "kernels/steps/element.h"

STEP void find_strong_step(const struct find_strong *a, int64_t row)
{
    const double *values = (const double *)a->s.a.values;
    int32_t begin = a->s.a.start[row], end = a->s.a.start[row + 1];
    double diagonal = a->diagonal[row], sign = diagonal > 0 ? -1 : 1, largest = 0, sum = 0;

    for (int32_t p = begin; p < end; p++) {
        largest = sign * values[p] > largest ? sign * values[p] : largest;
        sum += values[p];
    }

    bool isolated = diagonal == 0 || largest == 0 || sum / diagonal > 0.9;
    double bound = isolated ? INFINITY : a->threshold * largest;

    for (int32_t p = begin; p < end; p++) {
        bool strong = sign * values[p] > bound;

        a->s.strong[p] = strong;
        if (strong)
            atomic_add(&a->influence[a->s.a.column[p]], 1);
    }
    a->s.mark[row] = isolated ? POINT_ISOLATED : 0;
}

/* Two neighbours with the same priority both become coarse, which is rare and harmless. */
STEP void pmis_start_step(const struct pmis_start *a, int64_t i)
{
    int32_t influence = a->influence[i] < 255 ? a->influence[i] : 255;

    if (a->mark[i] != POINT_ISOLATED)
        a->mark[i] = influence ? influence << 23 | (int32_t)(hash_index((uint64_t)(a->first + i)) >> 9) : POINT_FINE;
}

STEP void pmis_compete_step(const struct pmis_compete *a, int64_t row)
{
    int32_t own = a->s.mark[row];
    bool lost = false;

    if (own <= 0)
        return;
    for (int32_t p = a->s.a.start[row], end = a->s.a.start[row + 1]; p < end; p++) {
        int32_t other = a->s.strong[p] ? a->s.mark[a->s.a.column[p]] : 0;

        lost |= other > own;
        if (other > 0 && other < own)
            a->beaten[a->s.a.column[p]] = 1;
    }
    if (lost)
        a->beaten[row] = 1;
}

STEP void pmis_select_step(const struct pmis_select *a, int64_t i)
{
    if (a->mark[i] <= 0)
        return;
    if (a->beaten[i])
        a->beaten[i] = 0;
    else
        a->mark[i] = POINT_COARSE;
}

STEP void pmis_follow_step(const struct pmis_follow *a, int64_t row)
{
    if (a->s.mark[row] <= 0)
        return;
    for (int32_t p = a->s.a.start[row], end = a->s.a.start[row + 1]; p < end; p++) {
        if (a->s.strong[p] && a->s.mark[a->s.a.column[p]] == POINT_COARSE) {
            a->s.mark[row] = POINT_FINE;
            return;
        }
    }
    *a->undecided = 1;
}

STEP void flag_marked_step(const struct flag_marked *a, int64_t i)
{
    a->flags[i] = a->mark[i] == a->wanted;
}

/* The mark of a strong neighbour; a weak one counts as isolated. */
STEP int32_t strong_mark(const Splitting *s, int32_t p)
{
    return s->strong[p] ? s->mark[s->a.column[p]] : POINT_ISOLATED;
}

/* The end of a fine point's entries; any other point has none to look at. */
STEP int32_t fine_end(const Splitting *s, int64_t row)
{
    return s->mark[row] == POINT_FINE ? s->a.start[row + 1] : 0;
}

STEP void factor_lengths_step(const struct factor_lengths *a, int64_t row)
{
    int32_t in_m = a->s.mark[row] == POINT_COARSE, in_q = in_m;

    for (int32_t p = a->s.a.start[row], end = fine_end(&a->s, row); p < end; p++) {
        int32_t mark = strong_mark(&a->s, p);

        in_m += mark != POINT_ISOLATED;
        in_q += mark == POINT_COARSE;
    }
    a->m_lengths[row] = in_m;
    a->q_lengths[row] = in_q;
}

STEP void factor_columns_step(const struct factor_columns *a, int64_t row)
{
    int32_t *m = a->m.column + a->m.start[row], *q = a->q.column + a->q.start[row];

    if (a->s.mark[row] == POINT_COARSE) {
        *m = (int32_t)row;
        *q = a->coarse_number[row];
    }
    for (int32_t p = a->s.a.start[row], end = fine_end(&a->s, row); p < end; p++) {
        int32_t mark = strong_mark(&a->s, p);

        if (mark != POINT_ISOLATED)
            *m++ = a->s.a.column[p];
        if (mark == POINT_COARSE)
            *q++ = a->coarse_number[a->s.a.column[p]];
    }
}

STEP void q_values_step(const struct q_values *a, int64_t row)
{
    double *q = (double *)a->q.values + a->q.start[row], sum = 0;

    if (a->s.mark[row] == POINT_COARSE)
        *q = 1;
    for (int32_t p = a->s.a.start[row], end = fine_end(&a->s, row); p < end; p++)
        if (strong_mark(&a->s, p) == POINT_COARSE)
            sum += *q++ = ((const double *)a->s.a.values)[p];
    a->beta[row] = sum;
}

/* The error at an isolated point is left to the smoother, so its entry is neither spread nor added to the diagonal. */
STEP void m_values_step(const struct m_values *a, int64_t row)
{
    double *m = (double *)a->m.values + a->m.start[row], diagonal = 0, lumped = 0;
    int32_t count = 0;

    if (a->s.mark[row] == POINT_COARSE)
        *m = 1;
    for (int32_t p = a->s.a.start[row], end = fine_end(&a->s, row); p < end; p++) {
        int32_t k = a->s.a.column[p], mark = a->s.mark[k];
        double value = ((const double *)a->s.a.values)[p];

        if (k == row) {
            diagonal = value;
        } else if (mark != POINT_ISOLATED && !a->s.strong[p]) {
            lumped += value;
        } else if (mark == POINT_COARSE) {
            m[count++] = value;
        } else if (mark == POINT_FINE) {
            bool spreads = a->beta[k] != 0 && (a->beta[k] < 0) == (value < 0);
            double share = spreads ? value / (a->beta[k] + value) : 0;

            m[count++] = share;
            lumped += spreads ? share * value : value;
        }
    }

    double total = (diagonal + lumped) / diagonal > 1e-6 ? diagonal + lumped : diagonal,
           factor = total != 0 ? -1 / total : 0;

    for (int32_t j = 0; j < count; j++)
        m[j] *= factor;
}

STEP void truncated_lengths_step(const struct truncated_lengths *a, int64_t row)
{
    int32_t length = a->start[row + 1] - a->start[row];

    a->lengths[row] = length < a->most ? length : a->most;
}

/* Orders a row's entries by size. Those that differ only by rounding go by their place, so no two keys are equal. */
STEP uint64_t truncation_key(const struct truncated_columns *a, int64_t row, int32_t p)
{
    uint64_t bits;

    (void)row;
    memcpy(&bits, (const double *)a->w.values + p, sizeof bits);
    return ((bits << 1 >> 1) + ((uint64_t)1 << 32)) >> 33 << 33 | (uint32_t)p;
}

STEP void truncated_columns_step(const struct truncated_columns *a, int64_t row)
{
    int32_t begin = a->w.start[row], end = a->w.start[row + 1], place = a->p.start[row],
            kept = a->p.start[row + 1] - place;
    uint64_t bound = kept < end - begin ? UINT64_MAX : 0;

    for (int32_t j = 0; bound && j < kept; j++) {
        uint64_t best = 0;

        for (int32_t p = begin; p < end; p++) {
            uint64_t key = truncation_key(a, row, p);

            best = key < bound && key > best ? key : best;
        }
        bound = best;
    }
    for (int32_t p = begin; p < end; p++)
        if (truncation_key(a, row, p) >= bound)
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
    for (place = first; kept != whole && kept != 0 && place < last; place++)
        values[place] *= whole / kept;
}

#endif
