/* One run of sparsectl: its arguments, its connection and its result. */
#ifndef CLIENT_CLI_SESSION_H
#define CLIENT_CLI_SESSION_H

#include <jansson.h>

#include "client/cli/options.h"
#include "client/sparsed.h"
#include "proto/units.h"

typedef struct {
    Arguments arguments;
    sparsed_client *client;
    bool is_connected;
    json_t *result; /* printed with --json */
    FILE *prose;    /* what a person reads: NULL with --json, and standard error if a result takes standard output */
    Error error;
} Session;

static inline const char *option_text(const Session *session, OptionId id)
{
    return session->arguments.text[id];
}

static inline double option_number(const Session *session, OptionId id)
{
    return session->arguments.number[id].re;
}

/* 1 if it is not given. */
static inline sparsed_number option_factor(const Session *session, OptionId id)
{
    Number number = session->arguments.number[id];

    return option_text(session, id) ? (sparsed_number){number.re, number.im} : sparsed_real(1);
}

/* NULL where the daemon is to be a private one. */
const char *session_endpoint(const Session *session);

/* Connects, or starts a private daemon, unless that is done. */
Status session_connect(Session *session);

/* Passes on the status of a libsparsed call, and records its cause. */
Status session_check(Session *session, sparsed_status status);

/* Zeroed memory for free(), or a failure with its cause. */
Status session_allocate(Session *session, int64_t count, size_t size, void **out);

/* Refuses to go on without a daemon that outlives this run. */
Status session_require_endpoint(Session *session, const char *purpose);

#endif
