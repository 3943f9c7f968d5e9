/* The analysis of the direct solver: from a pattern to an order of elimination and its tree of fronts. */
#ifndef DIST_DIRECT_ANALYSIS_ANALYSIS_H
#define DIST_DIRECT_ANALYSIS_ANALYSIS_H

#include "dist/direct/analysis/input.h"
#include "dist/direct/tree.h"
#include "dist/host/task.h"

typedef enum {
    ANALYSIS_SYMMETRISE,
    ANALYSIS_MERGE_ROWS,
    ANALYSIS_RENUMBER,
    ANALYSIS_DISSECT,
    ANALYSIS_FRONTS,
    ANALYSIS_BORDERS,
    ANALYSIS_PHASES
} AnalysisPhase;

/* A front of p pivots and b border rows has p (p + 1) / 2 + p b entries of L. The flops are Cholesky's; LU has twice
 * as many. */
typedef struct {
    int64_t entries;
    double flops;
    bool over_limit; /* then `entries` is a lower bound, and the task has failed with STATUS_NO_MEMORY */
    double seconds[ANALYSIS_PHASES];
} AnalysisReport;

/* Runs on the task's thread. The tree's arrays are the task's memory, and all that it leaves there. On a failure it
 * returns false, with the cause in the task. usable_cores() of dist/host/threads.h gives a thread count. */
bool analyse_pattern(Task *task, const AnalysisInput *input, FrontTree *tree, AnalysisReport *report);

#endif
