/* Keeps a column's report up to date while it iterates. */
#include "dist/solver/history.h"

#include <math.h>

/* Drops every other point, and takes half as many from then on. */
static void thin(History *history)
{
    int32_t kept = 0;

    history->stride *= 2;
    for (int32_t i = 0; i < history->report->history_count; i++)
        if (history->points[i].iteration % history->stride == 0)
            history->points[kept++] = history->points[i];
    history->report->history_count = kept;
}

void history_add(History *history, double relative_residual)
{
    ColumnReport *report = history->report;

    report->iterations++;
    if (!isfinite(relative_residual))
        return;
    history_set_residual(history, relative_residual * history->b_norm);
    if (report->history_count == HISTORY_LIMIT - 1) /* the last place is for the end */
        thin(history);
    if (report->iterations % history->stride == 0)
        history->points[report->history_count++] = (HistoryPoint){report->iterations, report->relative_residual};
}

void history_set_residual(History *history, double residual)
{
    history->report->residual = residual;
    history->report->relative_residual = history->b_norm > 0 ? residual / history->b_norm : residual;
}

void history_close(History *history)
{
    ColumnReport *report = history->report;

    if (report->history_count > 0 && history->points[report->history_count - 1].iteration == report->iterations)
        report->history_count--;
    history->points[report->history_count++] = (HistoryPoint){report->iterations, report->relative_residual};
}
