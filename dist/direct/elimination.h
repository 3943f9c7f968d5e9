/* What the direct solver finds for a pattern, and uses for all its values: the order, the fronts, the calls that factor
 * them, and the place of each entry. Everything here is local to a rank. */
#ifndef DIST_DIRECT_ELIMINATION_H
#define DIST_DIRECT_ELIMINATION_H

#include "dist/direct/schedule.h"
#include "kernels/steps.h"

typedef enum {
    MATCHING_OFF,
    MATCHING_ON,
    MATCHING_AUTO, /* where the diagonal is weak, unless pairs of rows can make up for that */
} Matching;

typedef struct {
    bool general; /* otherwise the values are symmetric or Hermitian, and there is no matching */
    Matching matching;
    size_t entry_size; /* of the factors, so that hopeless ones are refused early */
} EliminationOptions;

typedef struct AnalysisJob AnalysisJob;

typedef struct {
    Device *device;
    int references;
    EliminationOptions options;
    AnalysisJob *job;            /* until the host has finished */
    int32_t rows, matching_sign; /* the determinant of the matching's permutation */
    Schedule schedule;           /* its fronts and shares are in device memory */

    /* Device memory */
    int32_t *row;                      /* of each entry */
    int32_t *row_order, *column_order; /* the row and the column at each position */
    int32_t *column_exponents;         /* of the matching's scaling, or NULL */
    int32_t *border, *place;
    int64_t *target; /* of each entry, in the panels */
    Holdings holdings;
} Elimination;

/* Starts the analysis on the host. The values only show where the diagonal is weak. NULL after a failure. */
Elimination *elimination_begin(Work *work, const Csr *a, ScalarType type, const EliminationOptions *options);

/* Whether the host has finished, waiting for it no longer than `seconds`. */
bool elimination_poll(Elimination *elimination, double seconds);

/* Brings the host's results to the device. */
void elimination_finish(Work *work, Elimination *elimination, const Csr *pattern);

Elimination *elimination_share(Elimination *elimination);
void elimination_release(Elimination *elimination); /* takes NULL */

#endif
