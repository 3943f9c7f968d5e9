/* A solve's report and a matrix's diagnosis, in the forms that clients read. */
#ifndef DAEMON_STATE_REPORT_H
#define DAEMON_STATE_REPORT_H

#include "dist/ops/diagnosis.h"
#include "dist/solver/report.h"

/* Local. The packed report, from malloc(), and the diagnosis as JSON, from malloc(); NULL without memory. */
uint8_t *report_pack(const SolveReport *report, const char *backend, size_t *size);
char *diagnosis_text(const Diagnosis *diagnosis);

#endif
