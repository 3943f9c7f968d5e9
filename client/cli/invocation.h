/* One run of sparsectl: its arguments, its connection and its result. */
#ifndef CLIENT_CLI_INVOCATION_H
#define CLIENT_CLI_INVOCATION_H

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
} Invocation;

static inline const char *option_text(const Invocation *invocation, OptionId id)
{
    return invocation->arguments.text[id];
}

static inline double option_number(const Invocation *invocation, OptionId id)
{
    return invocation->arguments.number[id].re;
}

/* 1 if it is not given. */
static inline sparsed_number option_factor(const Invocation *invocation, OptionId id)
{
    Number number = invocation->arguments.number[id];

    return option_text(invocation, id) ? (sparsed_number){number.re, number.im} : sparsed_real(1);
}

/* NULL where the daemon is to be a private one. */
const char *invocation_endpoint(const Invocation *invocation);

/* Connects, or starts a private daemon, unless that is done. */
Status invocation_connect(Invocation *invocation);

/* Passes on the status of a libsparsed call, and records its cause. */
Status invocation_check(Invocation *invocation, sparsed_status status);

/* Zeroed memory for free(), or a failure with its cause. */
Status invocation_allocate(Invocation *invocation, int64_t count, size_t size, void **out);

/* Refuses to go on without a daemon that outlives this run. */
Status invocation_require_endpoint(Invocation *invocation, const char *purpose);

#endif
