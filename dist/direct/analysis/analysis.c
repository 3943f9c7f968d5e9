/* Runs the phases of the analysis on a team of threads. */
#include "dist/direct/analysis/analysis.h"

#include "dist/direct/analysis/fronts.h"
#include "dist/direct/analysis/weak_rows.h"

/* A thread is worth starting for about so many rows and entries. */
enum {
    WORK_FOR_A_THREAD = 20000
};

typedef struct {
    const AnalysisInput *input;
    FrontTree *tree;
    AnalysisReport *report;
    EntryCount count;
    double phase_start;
} Analysis;

static void end_phase(Analysis *a, AnalysisPhase phase)
{
    double now = seconds_now();

    a->report->seconds[phase] = now - a->phase_start;
    a->phase_start = now;
}

static void run_phases(Worker *worker, void *argument)
{
    Analysis *a = argument;
    const AnalysisInput *input = a->input;
    Graph pattern = symmetric_pattern(worker, input);
    end_phase(a, ANALYSIS_SYMMETRISE);

    int32_t *mate = input->weak ? pair_weak_rows(worker, input) : NULL;
    int32_t *twin = find_twins(worker, &pattern, mate);
    int32_t *place = SCRATCH_ARRAY(worker, int32_t, input->rows); /* each row's vertex, and in the end its block */
    ScratchMark mark = team_mark(worker);
    Graph merged = merge_rows(worker, &pattern, twin, mate, place);
    end_phase(a, ANALYSIS_MERGE_ROWS);

    int32_t dense_degree = find_dense_degree(worker, &merged);
    int32_t *new_number = SCRATCH_ARRAY(worker, int32_t, merged.vertices);
    Graph graph = renumber_by_locality(worker, &merged, dense_degree, new_number);
    map_indices(worker, place, input->rows, new_number);
    end_phase(a, ANALYSIS_RENUMBER);

    BlockForest forest = dissect(worker, &graph, dense_degree, input->for_gpu, &a->count);
    map_indices(worker, place, input->rows, forest.block_of);
    forest.block_of = place;
    end_phase(a, ANALYSIS_DISSECT);

    make_fronts(worker, input, mate, &forest, a->tree);
    team_release(worker, mark);
    end_phase(a, ANALYSIS_FRONTS);

    atomic_store(&a->count.entries, 0);
    find_borders(worker, &pattern, twin, &a->count, a->tree);
}

/* A pivot with m - 1 rows after it in its front takes m^2 flops. */
static double flops_of(const FrontTree *tree)
{
    double flops = 0;

    for (int32_t f = 0; f < tree->fronts; f++) {
        double border = (double)(tree->border_start[f + 1] - tree->border_start[f]);
        double size = border + tree->first_pivot[f + 1] - tree->first_pivot[f];

        flops += (size * (size + 1) * (2 * size + 1) - border * (border + 1) * (2 * border + 1)) / 6;
    }
    return flops;
}

bool analyse_pattern(Task *task, const AnalysisInput *input, FrontTree *tree, AnalysisReport *report)
{
    int64_t limit = input->entry_limit > 0 ? input->entry_limit : INT64_MAX;
    int32_t useful_threads = 1 + input->rows / WORK_FOR_A_THREAD + input->start[input->rows] / WORK_FOR_A_THREAD;
    Analysis a = {input, tree, report, {.limit = limit, .separator_limit = input->separator_limit}, seconds_now()};

    *report = (AnalysisReport){0};
    bool ok = team_run(task, smaller(input->threads, useful_threads), run_phases, &a);
    report->entries = atomic_load(&a.count.entries);
    report->over_limit = report->entries > limit;
    if (!ok) {
        *tree = (FrontTree){0};
        return false;
    }
    report->flops = flops_of(tree);
    end_phase(&a, ANALYSIS_BORDERS);
    return true;
}
