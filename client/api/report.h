/* Turns the daemon's reports into the public structs. */
#ifndef CLIENT_API_REPORT_H
#define CLIENT_API_REPORT_H

#include "client/calls/sinks.h"

/* Empties the caller's report, which may be NULL, and frees the one before. */
void report_clear(sparsed_client *client, sparsed_report *report);

/* Either part may be left out: a NULL report, or sparsed_none_out(). */
Sink sink_report(sparsed_report *report, sparsed_output x);
Sink sink_job_info(sparsed_job_info *info);
Sink sink_job(sparsed_job *job);
Take take_jobs;

#endif
