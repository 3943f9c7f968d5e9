/* Gives the rows with weak diagonals something to pivot with. */
#ifndef DIST_DIRECT_ANALYSIS_WEAK_ROWS_H
#define DIST_DIRECT_ANALYSIS_WEAK_ROWS_H

#include "dist/direct/analysis/graph.h"

static inline float largest_of_row(const AnalysisInput *a, int32_t i)
{
    float largest = 0;

    for (int32_t k = a->start[i]; k < a->start[i + 1]; k++)
        largest = a->magnitude[k] > largest ? a->magnitude[k] : largest;
    return largest;
}

static inline bool is_large(float magnitude, float share, float largest)
{
    return magnitude > 0 && magnitude >= share * largest;
}

/* For each row, the weak row that it is paired with, or -1. It is on the worker's stack. */
int32_t *pair_weak_rows(Worker *worker, const AnalysisInput *input);

/* The weak rows without mates are singles. They are delayed by moving them to later fronts, which are numbered in
 * postorder. A neighbour's front, if later, is an ancestor, so the tree holds for the new order. */
typedef struct {
    const AnalysisInput *input;
    int32_t fronts, *front_of;
    int32_t count, *row; /* by their fronts, before any delay */
    int32_t *single_of;  /* for each row, or -1 */
} Singles;

/* The result is on the worker's stack. */
Singles list_singles(Worker *worker, const AnalysisInput *input, const int32_t *mate, int32_t fronts,
                     int32_t *front_of);
void delay_to_partners(Worker *worker, const Singles *singles);
void delay_closed_sets(Worker *worker, const Singles *singles);

#endif
