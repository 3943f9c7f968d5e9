/* Jobs in a command's result. */
#ifndef DAEMON_HANDLERS_RESULTS_H
#define DAEMON_HANDLERS_RESULTS_H

#include "daemon/handlers/request.h"

void result_job(Request *request, const Job *job);

#endif
