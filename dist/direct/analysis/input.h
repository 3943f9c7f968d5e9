/* What the analysis of the direct solver is given. */
#ifndef DIST_DIRECT_ANALYSIS_INPUT_H
#define DIST_DIRECT_ANALYSIS_INPUT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    /* A square pattern whose rows ascend, without repeats. The diagonal is optional. */
    int32_t rows;
    const int32_t *start, *column;
    bool symmetric; /* known to be; otherwise A + A' is ordered */

    /* Optional: which rows have a zero or tiny diagonal, and then the scaled magnitude of each entry.
     * Two weak rows whose shared entry is large in both become a pair: neighbours in one front, the first at an even
     * distance from its first pivot. Another weak row comes after a partner of its own, a neighbour that is not weak
     * and has a fair entry, or, if none can be had, after all its neighbours that are not weak. Where weak rows are
     * joined as pressures are by fluxes, no leading part of the order leaves a constant pressure undetermined. */
    const bool *weak;
    const float *magnitude;

    int64_t separator_limit; /* on the square of a separator's rows and its border's, or 0 for none */
    int64_t entry_limit;     /* on the entries of L, or 0 for none */
    bool for_gpu;            /* fewer and larger fronts, in a shallower tree */
    int threads;             /* never changes the result */
} AnalysisInput;

#endif
