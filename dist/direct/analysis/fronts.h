/* The steps from blocks to a tree of fronts. */
#ifndef DIST_DIRECT_ANALYSIS_FRONTS_H
#define DIST_DIRECT_ANALYSIS_FRONTS_H

#include "dist/direct/analysis/blocks.h"
#include "dist/direct/tree.h"

/* Fills in all of the tree but its borders. `forest` has the block of each row, and is overwritten. */
void make_fronts(Worker *worker, const AnalysisInput *input, const int32_t *mate, BlockForest *forest, FrontTree *tree);
/* Adds the borders, and counts the entries that they give. */
void find_borders(Worker *worker, const Graph *pattern, const int32_t *twin, EntryCount *count, FrontTree *tree);

#endif
