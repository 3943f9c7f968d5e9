/* Tells how a solve went: as fields of the result, as prose, and as pictures. */
#ifndef CLIENT_CLI_REPORT_H
#define CLIENT_CLI_REPORT_H

#include "client/cli/session.h"

Status report_solve(Session *session, const sparsed_report *report, const char *title);

#endif
