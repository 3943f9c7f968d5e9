/* The commands that watch and run the service. */
#include "client/cli/commands/commands.h"

Status run_status(Session *session, Operands *operands)
{
    const char *text = NULL;
    Status status = session_connect(session);

    (void)operands;
    if (status != STATUS_OK || (status = session_check(session, sparsed_daemon_status(session->client, &text))))
        return status;
    if (json_object_update_new(session->result, json_loads(text, 0, NULL)) != 0)
        return fail(&session->error, STATUS_INTERNAL, "the daemon's status is no JSON object");
    say_fields(session, session->result);
    return STATUS_OK;
}

Status run_ping(Session *session, Operands *operands)
{
    Status status = session_connect(session);
    double start = seconds_now();

    (void)operands;
    if (status != STATUS_OK || (status = session_check(session, sparsed_ping(session->client))))
        return status;

    double seconds = seconds_now() - start;

    set_text(session->result, "endpoint", sparsed_endpoint(session->client));
    set_text(session->result, "backend", sparsed_backend(session->client));
    set_real(session->result, "seconds", seconds);
    say(session, "%s answered in %.2f ms\n", sparsed_endpoint(session->client), 1e3 * seconds);
    return STATUS_OK;
}

Status run_metrics(Session *session, Operands *operands)
{
    const char *text = NULL;
    Status status = session_connect(session);

    (void)operands;
    if (status != STATUS_OK || (status = session_check(session, sparsed_daemon_metrics(session->client, &text))))
        return status;
    set_text(session->result, "metrics", text);
    say(session, "%s", text);
    return STATUS_OK;
}

Status run_save(Session *session, Operands *operands)
{
    Status status = session_require_endpoint(session, "saving");

    (void)operands;
    return status == STATUS_OK ? session_check(session, sparsed_daemon_save(session->client)) : status;
}

Status run_shutdown(Session *session, Operands *operands)
{
    Status status = session_require_endpoint(session, "shutdown");

    (void)operands;
    return status == STATUS_OK ? session_check(session, sparsed_daemon_shutdown(session->client)) : status;
}
