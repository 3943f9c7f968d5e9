/* Reaches the daemon, or starts a private one. */
#include "client/cli/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "client/cli/output.h"

const char *session_endpoint(const Session *session)
{
    const char *endpoint = option_text(session, OPTION_ENDPOINT);

    endpoint = endpoint ? endpoint : getenv("SPARSED_ENDPOINT");
    return endpoint && *endpoint ? endpoint : NULL;
}

static sparsed_status connect_patiently(Session *session, const char *endpoint)
{
    double end = seconds_now() + option_number(session, OPTION_WAIT);
    sparsed_connect_options options = {.size = sizeof options,
                                       .timeout = option_number(session, OPTION_TIMEOUT),
                                       .key_file = option_text(session, OPTION_KEY_FILE),
                                       .durable = option_text(session, OPTION_DURABLE)};
    sparsed_status status = sparsed_connect(session->client, endpoint, &options);

    while (status == SPARSED_UNREACHABLE && seconds_now() < end) {
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
        status = sparsed_connect(session->client, endpoint, &options);
    }
    return status;
}

Status session_connect(Session *session)
{
    const char *endpoint = session_endpoint(session), *backend = option_text(session, OPTION_BACKEND);
    sparsed_start_options start = {
        .size = sizeof start, .ranks = (int32_t)option_number(session, OPTION_RANKS), .backend = backend};

    if (session->is_connected)
        return STATUS_OK;

    Status status = session_check(session, endpoint ? connect_patiently(session, endpoint)
                                                    : sparsed_start(session->client, &start));

    session->is_connected = status == STATUS_OK;
    if (session->is_connected && endpoint && (backend || start.ranks))
        remark("--backend and --ranks shape only a private daemon; the one at %s runs on %s", endpoint,
               sparsed_backend(session->client));
    return status;
}

Status session_check(Session *session, sparsed_status status)
{
    if (status == SPARSED_OK)
        return STATUS_OK;
    return fail(&session->error, (Status)status, "%s", sparsed_error(session->client));
}

Status session_allocate(Session *session, int64_t count, size_t size, void **out)
{
    *out = calloc((size_t)count + 1, size);
    return *out ? STATUS_OK : fail(&session->error, STATUS_NO_MEMORY, "no memory for %" PRId64 " values", count);
}

Status session_require_endpoint(Session *session, const char *purpose)
{
    if (session_endpoint(session))
        return STATUS_OK;
    return fail(&session->error, STATUS_INVALID, "%s needs a running daemon; give --endpoint or set SPARSED_ENDPOINT",
                purpose);
}
