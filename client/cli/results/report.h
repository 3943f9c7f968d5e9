/* What the commands that solve, or wait for a solve, have in common. */
#ifndef CLIENT_CLI_RESULTS_REPORT_H
#define CLIENT_CLI_RESULTS_REPORT_H

#include "client/cli/invocation.h"

/* Presents the report and delivers x. A solve that fails has a report and a best iterate, and keeps its own cause. */
Status report_solve(Invocation *invocation, sparsed_status solved, const sparsed_report *report, const char *title,
                    sparsed_output x, int64_t rows);

/* Whether x is to be written or named. */
bool wants_solution(const Invocation *invocation);

/* Text, because a script's JSON reader may round a number of 64 bits. */
typedef struct {
    char text[24];
} JobName;
JobName job_name(sparsed_job job);

#endif
