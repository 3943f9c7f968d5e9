/* The commands that make keys, and let them in or shut them out. */
#include "client/cli/commands/commands.h"

Status run_keygen(Invocation *invocation, Operands *operands)
{
    char key[SPARSED_KEY_SIZE];
    Status status =
        invocation_check(invocation, sparsed_key_new(invocation->client, invocation->arguments.operands[0], key));

    (void)operands;
    if (status == STATUS_OK) {
        set_text(invocation->result, "public_key", key);
        say(invocation, "%s\n", key);
    }
    return status;
}

Status run_admit(Invocation *invocation, Operands *operands)
{
    const char *tenant = invocation->arguments.operands[0], *key = invocation->arguments.operands[1];
    Status status = invocation_require_endpoint(invocation, "admitting a key");

    (void)operands;
    if (status != STATUS_OK)
        return status;
    return invocation_check(invocation,
                            sparsed_key_admit(invocation->client, key, tenant, option_text(invocation, OPTION_ADMIN)));
}

Status run_revoke(Invocation *invocation, Operands *operands)
{
    Status status = invocation_require_endpoint(invocation, "revoking a key");

    (void)operands;
    return status == STATUS_OK
               ? invocation_check(invocation, sparsed_key_revoke(invocation->client, invocation->arguments.operands[0]))
               : status;
}

Status run_invite(Invocation *invocation, Operands *operands)
{
    Status status = invocation_require_endpoint(invocation, "an invitation");

    (void)operands;
    return status == STATUS_OK ? invocation_check(
               invocation, sparsed_invitation_write(invocation->client, invocation->arguments.operands[0]))
                               : status;
}
