/* The commands that watch and run the service. */
#include "client/cli/commands/commands.h"

Status run_status(Invocation *invocation, Operands *operands)
{
    const char *text = NULL;
    Status status = invocation_connect(invocation);

    (void)operands;
    if (status != STATUS_OK
        || (status = invocation_check(invocation, sparsed_daemon_status(invocation->client, &text))))
        return status;
    if (json_object_update_new(invocation->result, json_loads(text, 0, NULL)) != 0)
        return fail(&invocation->error, STATUS_INTERNAL, "the daemon's status is no JSON object");
    say_fields(invocation, invocation->result);
    return STATUS_OK;
}

Status run_ping(Invocation *invocation, Operands *operands)
{
    Status status = invocation_connect(invocation);
    double start = seconds_now();

    (void)operands;
    if (status != STATUS_OK || (status = invocation_check(invocation, sparsed_ping(invocation->client))))
        return status;

    double seconds = seconds_now() - start;

    set_text(invocation->result, "endpoint", sparsed_endpoint(invocation->client));
    set_text(invocation->result, "backend", sparsed_backend(invocation->client));
    set_real(invocation->result, "seconds", seconds);
    say(invocation, "%s answered in %.2f ms\n", sparsed_endpoint(invocation->client), 1e3 * seconds);
    return STATUS_OK;
}

Status run_metrics(Invocation *invocation, Operands *operands)
{
    const char *text = NULL;
    Status status = invocation_connect(invocation);

    (void)operands;
    if (status != STATUS_OK
        || (status = invocation_check(invocation, sparsed_daemon_metrics(invocation->client, &text))))
        return status;
    set_text(invocation->result, "metrics", text);
    say(invocation, "%s", text);
    return STATUS_OK;
}

Status run_save(Invocation *invocation, Operands *operands)
{
    Status status = invocation_require_endpoint(invocation, "saving");

    (void)operands;
    return status == STATUS_OK ? invocation_check(invocation, sparsed_daemon_save(invocation->client)) : status;
}

static void say_discarded(const Invocation *invocation, json_t *item)
{
    const char *kind = "", *owner = "", *name = NULL, *key = "";
    json_int_t job = 0, count = 0;
    int done = 0;

    json_unpack(item, "{s?s s?s s?s s?s s?I s?I s?b}", "kind", &kind, "owner", &owner, "name", &name, "key", &key,
                "job", &job, "count", &count, "done", &done);
    if (name)
        say(invocation, "  %s %s/%s\n", kind, owner, name);
    else if (job)
        say(invocation, "  %s job %lld of %s%s%s\n", done ? "finished" : "unfinished", job, owner,
            key[0] ? ", with the key " : "", key);
    else
        say(invocation, "  and %lld more, which are in the daemon's log\n", count);
}

Status run_shutdown(Invocation *invocation, Operands *operands)
{
    const char *text = NULL;
    Status status = invocation_require_endpoint(invocation, "shutdown");

    (void)operands;
    if (status != STATUS_OK
        || (status = invocation_check(invocation, sparsed_daemon_shutdown_with_list(invocation->client, &text))))
        return status;

    json_t *discarded = json_loads(text, 0, NULL);
    if (json_array_size(discarded))
        say(invocation, "The daemon had no state directory, so it has discarded:\n");
    for (size_t i = 0; i < json_array_size(discarded); i++)
        say_discarded(invocation, json_array_get(discarded, i));
    json_object_set_new(invocation->result, "discarded", discarded);
    return STATUS_OK;
}
