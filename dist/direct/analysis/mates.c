/* Pairs rows with weak diagonals that make a good pivot of order 2 together. */
#include "dist/direct/analysis/weak_rows.h"

static const float MATE_SHARE = 0.5f;

typedef struct {
    const AnalysisInput *input;
    float *largest;
    bool *beside_weak;
} RowScan;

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
