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

/* Refuses to go on without a daemon that outlives this run. */
Status session_require_endpoint(Session *session, const char *purpose);

/* Prose for a person, and a remark on standard error. */
__attribute__((format(printf, 2, 3))) void say(const Session *session, const char *format, ...);
__attribute__((format(printf, 1, 2))) void remark(const char *format, ...);

/* Set a field of a JSON object. A number that is not finite becomes null, and bytes that are no UTF-8 become '?'. */
void set_text(json_t *object, const char *key, const char *text);
void set_integer(json_t *object, const char *key, int64_t value);
void set_real(json_t *object, const char *key, double value);
void set_flag(json_t *object, const char *key, bool value);
json_t *real_or_null(double value);

/* Says an object as indented lines of "key: value". */
void say_fields(const Session *session, json_t *object);

#endif
