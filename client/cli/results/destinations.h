/* Checks where a command's results will go before any work is done, so that neither the work nor data is lost. */
#ifndef CLIENT_CLI_RESULTS_DESTINATIONS_H
#define CLIENT_CLI_RESULTS_DESTINATIONS_H

#include "client/cli/invocation.h"

/* What a result is made from. It may replace none of these matrices, which are words of the command line. */
typedef struct {
    const char *matrices[OPERAND_LIMIT + 1]; /* NULL where there is none */
    sparsed_kind kind;                       /* of the result */
} Origin;

/* The files of --out, --best and --svg. Sends the prose to standard error if one of them is standard output. */
Status destinations_check_files(Invocation *invocation, const Origin *origin);

/* The name of --name. Needs a connection. */
Status destinations_check_name(Invocation *invocation, const Origin *origin);

#endif
