/* A picture of a solve's residuals, on a logarithmic scale against the iterations. */
#ifndef CLIENT_CLI_PICTURES_CONVERGENCE_H
#define CLIENT_CLI_PICTURES_CONVERGENCE_H

#include "client/sparsed.h"
#include "proto/types.h"

void convergence_print(const sparsed_report *report, FILE *out);
Status convergence_write_svg(const sparsed_report *report, const char *title, const char *path, Error *err);

#endif
