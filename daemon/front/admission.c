/* The checks that a request passes on the network thread. */
#include "daemon/front/admission.h"

#include "daemon/front/answers.h"
#include "daemon/handlers/dispatch.h"

static Status check_header(const Desk *desk, Envelope *envelope)
{
    const Sparsed__Request *request = envelope->request;
    bool hello = request->commands[0]->kind_case == SPARSED__COMMAND__KIND_HELLO;

    if (request->instance != desk->instance && !(hello && !request->instance))
        return fail(
            &envelope->err, STATUS_STALE,
            "the connection and its handles are stale: they belong to another run of the daemon; connect again");
    if (!request->session)
        return fail(&envelope->err, STATUS_INVALID, "the request has no session");
    if (request->durable && request->scratch)
        return fail(&envelope->err, STATUS_INVALID, "a connection is either durable or for scratch work, not both");
    if (request->durable && !desk->config->state_dir)
        return fail(&envelope->err, STATUS_INVALID, "nothing can be made durable: the daemon runs without --state-dir");
    return STATUS_OK;
}

static Status check_command(Envelope *envelope, Sparsed__Command__KindCase kind)
{
    const AnswerRow *answer = answer_row(kind);
    const HandlerRow *handler = handler_row(kind);
    unsigned flags = handler ? handler->flags : 0;

    if (!answer && !handler)
        return fail(&envelope->err, STATUS_UNSUPPORTED, "sparsed %s does not serve %s", SPARSED_VERSION,
                    command_name(kind));
    if ((answer || flags & ALONE) && envelope->request->n_commands > 1)
        return fail(&envelope->err, STATUS_INVALID, "%s must be the only command of its request", command_name(kind));
    if ((answer ? answer->for_administrators : flags & ADMINISTRATOR) && !envelope->caller.administrator)
        return fail(&envelope->err, STATUS_DENIED, "%s is for administrators, and %s is not one", command_name(kind),
                    envelope->caller.tenant);
    return STATUS_OK;
}

Status admission_check(Desk *desk, Envelope *envelope, Session **session)
{
    const Sparsed__Request *request = envelope->request;
    Status status = check_header(desk, envelope);

    for (size_t i = 0; status == STATUS_OK && i < request->n_commands; i++)
        status = check_command(envelope, request->commands[i]->kind_case);
    if (status != STATUS_OK)
        return status;
    envelope->caller.credentials = credentials_of(&envelope->peer, request->session);
    return session_admit(&desk->sessions, envelope, answer_row(request->commands[0]->kind_case) != NULL, session);
}
