/* Finds each row with a weak diagonal something to pivot with: a weak mate, or a partner that goes before it. */
#include "dist/direct/analysis/fronts.h"

#include <string.h>

/* Shares of the largest entry of a row. */
static const float MATE_SHARE = 0.5f, PARTNER_SHARE = 0.1f;

typedef struct {
    const AnalysisInput *input;
    float *largest;
    bool *beside_weak;
} RowScan;

static float largest_of_row(const AnalysisInput *a, int32_t i)
{
    float largest = 0;

    for (int32_t k = a->start[i]; k < a->start[i + 1]; k++)
        largest = a->magnitude[k] > largest ? a->magnitude[k] : largest;
    return largest;
}

static bool is_large(float magnitude, float share, float largest)
{
    return magnitude > 0 && magnitude >= share * largest;
}

static void scan_weak_rows(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const RowScan *scan = argument;
    const AnalysisInput *a = scan->input;

    (void)worker;
    for (int32_t i = first; i < end; i++) {
        scan->beside_weak[i] = false;
        if (!a->weak[i])
            continue;
        scan->largest[i] = largest_of_row(a, i);
        for (int32_t k = a->start[i]; k < a->start[i + 1]; k++)
            scan->beside_weak[i] |= a->column[k] > i && a->weak[a->column[k]];
    }
}

static int32_t best_mate(const RowScan *scan, const int32_t *mate, int32_t i)
{
    const AnalysisInput *a = scan->input;
    int32_t best = -1;

    for (int32_t k = a->start[i]; k < a->start[i + 1]; k++) {
        int32_t j = a->column[k];

        if (j <= i || !a->weak[j] || mate[j] >= 0 || !is_large(a->magnitude[k], MATE_SHARE, scan->largest[i])
            || (best >= 0 && a->magnitude[k] <= a->magnitude[best]))
            continue;
        int32_t mirror = find_entry(a, j, i);
        if (mirror >= 0 && is_large(a->magnitude[mirror], MATE_SHARE, scan->largest[j]))
            best = k;
    }
    return best < 0 ? -1 : a->column[best];
}

int32_t *pair_weak_rows(Worker *worker, const AnalysisInput *input)
{
    int32_t rows = input->rows, *mate = filled_array(worker, rows, -1);
    ScratchMark mark = team_mark(worker);
    RowScan scan = {input, SCRATCH_ARRAY(worker, float, rows), SCRATCH_ARRAY(worker, bool, rows)};

    team_for(worker, rows, grain_for(rows, input->start[rows]), scan_weak_rows, &scan);
    for (int32_t i = 0; i < rows; i++) {
        if (i % GRAIN == 0)
            team_check(worker);
        if (scan.beside_weak[i] && mate[i] < 0 && (mate[i] = best_mate(&scan, mate, i)) >= 0)
            mate[mate[i]] = i;
    }
    team_release(worker, mark);
    return mate;
}

/* The weak rows without mates, by their fronts, and the rows that each could have as its partner. */
typedef struct {
    const AnalysisInput *input;
    const int32_t *mate, *front_of;
    int32_t *key, *row;
    int32_t *start, *end, *candidate; /* earliest first */
} Partners;

static void key_single_rows(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Partners *p = argument;

    (void)worker;
    for (int32_t i = first; i < end; i++)
        p->key[i] = p->input->weak[i] && p->mate[i] < 0 ? p->front_of[i] : -1;
}

/* The earliest partner that is free, or -1. Of those in one front, the one with the largest entry. */
static int32_t earliest_partner(const Partners *p, const bool *taken, int32_t i)
{
    const AnalysisInput *a = p->input;
    float largest = largest_of_row(a, i), strongest = 0;
    int32_t best = -1, earliest = INT32_MAX;

    for (int32_t k = a->start[i]; k < a->start[i + 1]; k++) {
        int32_t j = a->column[k];

        if (!is_large(a->magnitude[k], PARTNER_SHARE, largest) || taken[j])
            continue;
        if (p->front_of[j] < earliest || (p->front_of[j] == earliest && a->magnitude[k] > strongest)) {
            best = j;
            earliest = p->front_of[j];
            strongest = a->magnitude[k];
        }
    }
    return best;
}

static int32_t last_strong_front(const Partners *p, int32_t i)
{
    const AnalysisInput *a = p->input;
    int32_t last = -1;

    for (int32_t k = a->start[i]; k < a->start[i + 1]; k++)
        if (!a->weak[a->column[k]])
            last = larger(last, p->front_of[a->column[k]]);
    return last;
}

void delay_weak_rows(Worker *worker, const AnalysisInput *input, const int32_t *mate, int32_t fronts, int32_t *front_of)
{
    ScratchMark mark = team_mark(worker);
    Partners p = {
        .input = input, .mate = mate, .front_of = front_of, .key = SCRATCH_ARRAY(worker, int32_t, input->rows)};
    bool *taken = memcpy(SCRATCH_ARRAY(worker, bool, input->rows), input->weak, input->rows);

    team_for(worker, input->rows, 8 * GRAIN, key_single_rows, &p);
    Buckets singles = bucket_by_key(worker, input->rows, p.key, fronts);
    for (int32_t s = 0; s < singles.start[fronts]; s++) {
        int32_t i = singles.item[s], partner = earliest_partner(&p, taken, i);

        if (s % GRAIN == 0)
            team_check(worker);
        if (partner >= 0)
            taken[partner] = true;
        /* A neighbour's front, if later, is an ancestor. So the tree holds for the new order. */
        front_of[i] = larger(front_of[i], partner >= 0 ? front_of[partner] : last_strong_front(&p, i));
    }
    team_release(worker, mark);
}
