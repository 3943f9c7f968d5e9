/* The commands that make keys, and let them in or shut them out. */
#include "client/cli/commands/commands.h"

Status run_keygen(Session *session, Operands *operands)
{
    char key[SPARSED_KEY_SIZE];
    Status status = session_check(session, sparsed_key_new(session->client, session->arguments.operands[0], key));

    (void)operands;
    if (status == STATUS_OK) {
        set_text(session->result, "public_key", key);
        say(session, "%s\n", key);
    }
    return status;
}

Status run_admit(Session *session, Operands *operands)
{
    const char *tenant = session->arguments.operands[0], *key = session->arguments.operands[1];
    Status status = session_require_endpoint(session, "admitting a key");

    (void)operands;
    if (status != STATUS_OK)
        return status;
    return session_check(session, sparsed_key_admit(session->client, key, tenant, option_text(session, OPTION_ADMIN)));
}

Status run_revoke(Session *session, Operands *operands)
{
    Status status = session_require_endpoint(session, "revoking a key");

    (void)operands;
    return status == STATUS_OK
               ? session_check(session, sparsed_key_revoke(session->client, session->arguments.operands[0]))
               : status;
}

Status run_invite(Session *session, Operands *operands)
{
    Status status = session_require_endpoint(session, "an invitation");

    (void)operands;
    return status == STATUS_OK
               ? session_check(session, sparsed_invitation_write(session->client, session->arguments.operands[0]))
               : status;
}
