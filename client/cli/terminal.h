/* Standard error: remarks, and on a terminal a line of progress. Also Ctrl-C while a job runs. */
#ifndef CLIENT_CLI_TERMINAL_H
#define CLIENT_CLI_TERMINAL_H

#include "client/sparsed.h"

__attribute__((format(printf, 1, 2))) void remark(const char *format, ...);

void progress_of_file(const char *path, int64_t done, int64_t total);

/* A sparsed_progress that cancels the job after an interrupt. */
bool progress_of_job(const sparsed_job_info *info, void *user_data);

void progress_clear(void);

/* From now on the first SIGINT or SIGTERM cancels the job, and the second ends the program. */
void progress_catch_interrupts(void);

#endif
