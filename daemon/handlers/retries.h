/* Submissions whose key a job already has. */
#ifndef DAEMON_HANDLERS_RETRIES_H
#define DAEMON_HANDLERS_RETRIES_H

#include "daemon/handlers/request.h"

/* The caller's job with this key; NULL if there is none, or the key is empty. */
Job *job_with_key(Request *request, const char *key);
/* Gives `job` if the draft `retry`, whose inputs have been digested, asks for the same, and refuses it if not. */
Job *accept_retry(Request *request, Job *job, const Job *retry);

#endif
