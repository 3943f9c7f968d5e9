/* The steps from blocks to a tree of fronts, and the care of weak rows. */
#ifndef DIST_DIRECT_ANALYSIS_FRONTS_H
#define DIST_DIRECT_ANALYSIS_FRONTS_H

#include "dist/direct/analysis/blocks.h"
#include "dist/direct/tree.h"

/* For each row, the weak row that it is paired with, or -1. It is on the worker's stack. */
int32_t *pair_weak_rows(Worker *worker, const AnalysisInput *input);
/* Moves each weak row without a mate up to the front of its partner, if that comes later. Fronts are in postorder. */
void delay_weak_rows(Worker *worker, const AnalysisInput *input, const int32_t *mate, int32_t fronts,
                     int32_t *front_of);

/* Fills in all of the tree but its borders. `forest` has the block of each row, and is overwritten. */
void make_fronts(Worker *worker, const AnalysisInput *input, const int32_t *mate, BlockForest *forest, FrontTree *tree);
/* Adds the borders, and counts the entries that they give. */
void find_borders(Worker *worker, const Graph *pattern, const int32_t *twin, EntryCount *count, FrontTree *tree);

#endif
