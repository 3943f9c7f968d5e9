/* The analysis of the direct solver: from a pattern to an order of elimination and its tree of fronts. */
#ifndef DIST_DIRECT_ANALYSIS_ANALYSIS_H
#define DIST_DIRECT_ANALYSIS_ANALYSIS_H

#include "dist/direct/tree.h"
#include "dist/host/task.h"

typedef struct {
    /* A square pattern whose rows ascend, without repeats. The diagonal is optional. */
    int32_t rows;
    const int32_t *start, *column;
    bool symmetric; /* known to be; otherwise A + A' is ordered */

    /* Optional: which rows have a zero or tiny diagonal, and then the scaled magnitude of each entry.
     * Two weak rows whose shared entry is large in both become a pair: neighbours in one front, the first at an even
     * distance from its first pivot. Another weak row comes after a partner of its own, a neighbour that is not weak
     * and has a fair entry, or, if none is free, after all its neighbours that are not weak. */
    const bool *weak;
    const float *magnitude;

    int64_t entry_limit; /* on the entries of L, or 0 for none */
    bool for_gpu;        /* fewer and larger fronts, in a shallower tree */
    int threads;         /* never changes the result */
} AnalysisInput;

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
