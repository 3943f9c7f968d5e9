/* Reaches the daemon, or starts a private one. */
#include "client/cli/invocation.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/terminal.h"

const char *invocation_endpoint(const Invocation *invocation)
{
    const char *endpoint = option_text(invocation, OPTION_ENDPOINT);

    endpoint = endpoint ? endpoint : getenv("SPARSED_ENDPOINT");
    return endpoint && *endpoint ? endpoint : NULL;
}

static sparsed_status connect_patiently(Invocation *invocation, const char *endpoint)
{
    double wait = option_number(invocation, OPTION_WAIT);
    sparsed_connect_options options = {.size = sizeof options,
                                       .timeout = option_number(invocation, OPTION_TIMEOUT),
                                       .key_file = option_text(invocation, OPTION_KEY_FILE),
                                       .durable = option_text(invocation, OPTION_DURABLE),
                                       .scratch = option_text(invocation, OPTION_SCRATCH),
                                       .wait = option_text(invocation, OPTION_WAIT) && wait == 0 ? -1 : wait};

    return sparsed_connect(invocation->client, endpoint, &options);
}

Status invocation_connect(Invocation *invocation)
{
    const char *endpoint = invocation_endpoint(invocation), *backend = option_text(invocation, OPTION_BACKEND);
    sparsed_start_options start = {
        .size = sizeof start, .ranks = (int32_t)option_number(invocation, OPTION_RANKS), .backend = backend};

    if (invocation->is_connected)
        return STATUS_OK;

    Status status = invocation_check(invocation, endpoint ? connect_patiently(invocation, endpoint)
                                                          : sparsed_start(invocation->client, &start));

    invocation->is_connected = status == STATUS_OK;
    if (invocation->is_connected && endpoint && (backend || start.ranks))
        remark("--backend and --ranks shape only a private daemon; the one at %s runs on %s", endpoint,
               sparsed_backend(invocation->client));
    if (invocation->is_connected && !endpoint && sparsed_backend_warning(invocation->client)[0])
        remark("running on the CPU, because %s", sparsed_backend_warning(invocation->client));
    return status;
}

Status invocation_check(Invocation *invocation, sparsed_status status)
{
    if (status == SPARSED_OK)
        return STATUS_OK;
    return fail(&invocation->error, (Status)status, "%s", sparsed_error(invocation->client));
}

Status invocation_allocate(Invocation *invocation, int64_t count, size_t size, void **out)
{
    *out = calloc((size_t)count + 1, size);
    return *out ? STATUS_OK : fail(&invocation->error, STATUS_NO_MEMORY, "no memory for %" PRId64 " values", count);
}

Status invocation_require_endpoint(Invocation *invocation, const char *purpose)
{
    if (invocation_endpoint(invocation))
        return STATUS_OK;
    return fail(&invocation->error, STATUS_INVALID,
                "%s needs a running daemon; give --endpoint or set SPARSED_ENDPOINT", purpose);
}
