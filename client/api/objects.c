/* Names, listings and the running of the service. */
#include <string.h>

#include "client/calls/sinks.h"

sparsed_status sparsed_name(sparsed_client *client, sparsed_handle object, const char *name)
{
    Sparsed__Name command = SPARSED__NAME__INIT;
    Call call;

    call_begin(&call, client);
    command.handle = call_handle(&call, object);
    command.name = call_text(&call, name);
    return call_finish(&call, KIND(NAME), &command, sink_named(command.handle, name));
}

static sparsed_status open_object(sparsed_client *client, const char *name, sparsed_kind kind, void *typed_handle)
{
    Sparsed__Open command = SPARSED__OPEN__INIT;
    Call call;

    call_begin(&call, client);
    call_require(&call, typed_handle, "the place for the handle");
    command.name = call_text(&call, name);
    command.kind = (Sparsed__Kind)kind;
    return call_finish(&call, KIND(OPEN), &command, sink_opened(typed_handle, name));
}

sparsed_status sparsed_matrix_open(sparsed_client *client, const char *name, sparsed_matrix *a)
{
    return open_object(client, name, SPARSED_KIND_MATRIX, a);
}

sparsed_status sparsed_vector_open(sparsed_client *client, const char *name, sparsed_vector *v)
{
    return open_object(client, name, SPARSED_KIND_VECTOR, v);
}

sparsed_status sparsed_solver_open(sparsed_client *client, const char *name, sparsed_solver *solver)
{
    return open_object(client, name, SPARSED_KIND_SOLVER, solver);
}

sparsed_status sparsed_assembly_open(sparsed_client *client, const char *name, sparsed_assembly *assembly)
{
    return open_object(client, name, SPARSED_KIND_ASSEMBLY, assembly);
}

sparsed_status sparsed_destroy(sparsed_client *client, sparsed_handle object)
{
    Sparsed__Target command = SPARSED__TARGET__INIT;
    Call call;

    call_begin(&call, client);
    command.handle = call_handle(&call, object);
    return call_finish(&call, KIND(DESTROY), &command, sink_ended(command.handle, NULL));
}

sparsed_status sparsed_remove(sparsed_client *client, const char *name)
{
    Sparsed__Remove command = SPARSED__REMOVE__INIT;
    Call call;

    call_begin(&call, client);
    command.name = call_text(&call, name);
    return call_finish(&call, KIND(REMOVE), &command, sink_ended(0, name));
}

static Status info_read(sparsed_client *client, const Sparsed__ObjectInfo *from, Arena *arena, sparsed_info *info)
{
    const char **readers = from->n_shared_with ? arena_alloc(arena, from->n_shared_with * sizeof *readers) : NULL;

    for (size_t i = 0; i < from->n_shared_with; i++)
        if (!readers || !(readers[i] = arena_text(arena, from->shared_with[i])))
            return fail(&client->err, STATUS_NO_MEMORY, "no memory for the reply");
    *info = (sparsed_info){.handle = {client->instance, from->handle},
                           .kind = (sparsed_kind)from->kind,
                           .type = (sparsed_type)from->type,
                           .shared = from->shared,
                           .shared_with = readers,
                           .shared_with_count = (int64_t)from->n_shared_with,
                           .rows = from->rows,
                           .cols = from->cols,
                           .nnz = from->nnz,
                           .bytes = from->bytes,
                           .format = (sparsed_format)from->format,
                           .offdiag_format = (sparsed_format)from->offdiag_format,
                           .ranks_used = from->ranks_used,
                           .parts = from->parts,
                           .offdiag_nnz = from->offdiag_nnz,
                           .halo = from->halo,
                           .padding = from->padding,
                           .plan_bytes = from->plan_bytes,
                           .entries = from->entries,
                           .sent_entries = from->sent_entries,
                           .pattern_version = from->pattern_version,
                           .value_version = from->value_version};
    text_copy(info->name, sizeof info->name, from->name);
    text_copy(info->owner, sizeof info->owner, from->owner);
    return STATUS_OK;
}

static Status take_info(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    (void)reply;
    if (result->n_objects != 1)
        return exchange_malformed(client);
    arena_free(&client->description);
    return info_read(client, result->objects[0], &client->description, sink->to);
}

sparsed_status sparsed_describe(sparsed_client *client, sparsed_handle object, sparsed_info *info)
{
    return call_target(client, KIND(DESCRIBE), object, (Sink){.take = take_info, .to = info});
}

static Status take_objects(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    sparsed_info *objects = listing_new(client, sink, result->n_objects, sizeof *objects);

    (void)reply;
    for (size_t i = 0; objects && i < result->n_objects; i++)
        if (info_read(client, result->objects[i], &client->listing, &objects[i]) != STATUS_OK)
            return STATUS_NO_MEMORY;
    return objects ? STATUS_OK : STATUS_NO_MEMORY;
}

sparsed_status sparsed_list(sparsed_client *client, const sparsed_info **objects, size_t *count)
{
    return call_listing(client, KIND(LIST), take_objects, objects, count);
}

static Status take_warning(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    (void)sink;
    (void)reply;
    text_copy(client->share_warning, sizeof client->share_warning, result->text);
    return STATUS_OK;
}

const char *sparsed_share_warning(const sparsed_client *client)
{
    return client ? client->share_warning : "";
}

sparsed_status sparsed_share(sparsed_client *client, sparsed_matrix a, const char *tenant, bool allowed)
{
    Sparsed__Share command = SPARSED__SHARE__INIT;
    Call call;

    call_begin(&call, client);
    command.matrix = call_handle(&call, a.handle);
    command.tenant = call_text(&call, tenant);
    command.withdraw = !allowed;
    if (client)
        client->share_warning[0] = '\0';
    return call_finish(&call, KIND(SHARE), &command, (Sink){.take = take_warning});
}

sparsed_status sparsed_daemon_status(sparsed_client *client, const char **json)
{
    return call_empty(client, KIND(STATUS), sink_text(json));
}

sparsed_status sparsed_daemon_metrics(sparsed_client *client, const char **text)
{
    return call_empty(client, KIND(METRICS), sink_text(text));
}

sparsed_status sparsed_daemon_save(sparsed_client *client)
{
    return call_empty(client, KIND(SAVE), NO_SINK);
}

sparsed_status sparsed_daemon_shutdown(sparsed_client *client)
{
    return call_empty(client, KIND(SHUTDOWN), NO_SINK);
}

sparsed_status sparsed_daemon_shutdown_with_list(sparsed_client *client, const char **discarded)
{
    return call_empty(client, KIND(SHUTDOWN), sink_text(discarded));
}

sparsed_status sparsed_key_new(sparsed_client *client, const char *path, char public_key[SPARSED_KEY_SIZE])
{
    Address address = {0};

    if (!client)
        return SPARSED_NO_MEMORY;
    if (!path || !public_key)
        return client_fail(client, STATUS_INVALID, "the path or the place for the key is a null pointer");

    Status status = key_pair_new(&address.keys, &client->err);
    if (status == STATUS_OK)
        status = address_write(path, &address, 0600, false, &client->err);
    if (status == STATUS_OK)
        memcpy(public_key, address.keys.public_key, KEY_SIZE);
    return (sparsed_status)status;
}

sparsed_status sparsed_key_admit(sparsed_client *client, const char *public_key, const char *tenant, bool administrator)
{
    Sparsed__KeyAdmit command = SPARSED__KEY_ADMIT__INIT;
    Call call;

    call_begin(&call, client);
    command.public_key = call_text(&call, public_key);
    command.tenant = call_text(&call, tenant);
    command.administrator = administrator;
    return call_finish(&call, KIND(KEY_ADMIT), &command, NO_SINK);
}

sparsed_status sparsed_key_revoke(sparsed_client *client, const char *key_or_tenant)
{
    Sparsed__KeyRevoke command = SPARSED__KEY_REVOKE__INIT;
    Call call;

    call_begin(&call, client);
    command.key_or_tenant = call_text(&call, key_or_tenant);
    return call_finish(&call, KIND(KEY_REVOKE), &command, NO_SINK);
}

sparsed_status sparsed_invitation_write(sparsed_client *client, const char *path)
{
    Address address = {0};
    Call call;

    call_begin(&call, client);
    if (!call_require(&call, path, "the path"))
        return call_end(&call);
    if (!client->welcome->public_key[0])
        return client_fail(client, STATUS_INVALID,
                           "the daemon takes no keys: start it with --listen tcp://ADDRESS:PORT");
    text_copy(address.endpoint, sizeof address.endpoint, client->welcome->endpoint);
    text_copy(address.server_key, sizeof address.server_key, client->welcome->public_key);
    return (sparsed_status)address_write(path, &address, 0644, true, &client->err);
}
