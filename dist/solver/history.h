/* Keeps a column's report up to date while it iterates. All of it is local. */
#ifndef DIST_SOLVER_HISTORY_H
#define DIST_SOLVER_HISTORY_H

#include "dist/solver/report.h"

typedef struct {
    ColumnReport *report;
    HistoryPoint *points; /* room for HISTORY_LIMIT */
    int64_t stride;       /* iterations from one point to the next */
    double b_norm;
} History;

/* Counts an iteration that left this relative residual. */
void history_add(History *history, double relative_residual);

void history_set_residual(History *history, double residual);

/* Adds the reported residual as a point, whatever the thinning. */
void history_close(History *history);

#endif
