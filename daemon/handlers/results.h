/* Jobs in a command's result. */
#ifndef DAEMON_HANDLERS_RESULTS_H
#define DAEMON_HANDLERS_RESULTS_H

#include "daemon/handlers/request.h"

void result_job(Request *request, const Job *job);
/* Collective. The x of a job that is done, or NULL if it has none. One that is on disk is read, and lasts until the
 * handler returns. */
Vector *job_solution(Request *request, const Job *job);

#endif
