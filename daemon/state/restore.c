/* Reads the manifest, and has each entry's kind restore it. */
#include "daemon/state/restore.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/base/text_file.h"
#include "daemon/objects/kinds.h"
#include "daemon/objects/unloaded.h"
#include "rpc/text.h"

enum {
    MANIFEST_BYTES = 1 << 30
};

static Status restore_readers(const json_t *readers, Object *object, Error *err)
{
    Status status = STATUS_OK;

    for (size_t i = 0; status == STATUS_OK && i < json_array_size(readers) && i < READER_LIMIT; i++) {
        const char *reader = json_string_value(json_array_get(readers, i));

        if ((status = object_make_reader_room(object, err)) == STATUS_OK)
            snprintf(object->readers[object->reader_count++], TENANT_SIZE, "%s", reader ? reader : "");
    }
    return comm_agree(object->registry->group, status, err);
}

static Status restore_content(const StateDirectory *directory, const json_t *entry, Object *object, Error *err)
{
    StoreReader reader = {.group = directory->registry->group, .folder = directory->data, .log = directory->log};

    reader.group->device->account = &object->owner->account;
    if (object->type->kind == OBJECT_MATRIX
        && restore_readers(json_object_get(entry, "readers"), object, err) != STATUS_OK)
        return err->status;
    if (object->type->restore(object, entry, &reader, err) != STATUS_OK)
        return err->status;
    object->saved = json_incref(json_object_get(entry, "content"));
    object->saved_version = object->version;
    return STATUS_OK;
}

/* `type` is what the entry says it was, or NULL. */
static Object *keep_unloaded(const StateDirectory *directory, json_t *entry, const ObjectType *type, Tenant *owner,
                             const Error *cause, Error *err)
{
    UnloadedObject *unloaded = as_unloaded(object_create(directory->registry, &UNLOADED_OBJECT, owner, 0, err));

    if (!unloaded)
        return NULL;
    error_set(&unloaded->cause, STATUS_IO, "%s/%s could not be restored, and its files are kept: %s", owner->name,
              text_at(entry, "name"), cause->message);
    text_clean(unloaded->cause.message);
    log_event(directory->log, LOG_ERROR, "%s", unloaded->cause.message);
    json_object_set_new(entry, "unloaded", json_string(unloaded->cause.message));
    unloaded->entry = json_incref(entry);
    unloaded->was = type ? type->kind : OBJECT_UNLOADED;
    return &unloaded->base;
}

/* The object, or an unloaded one in its place; NULL if there is no room even for that. */
static Object *restore_object(const StateDirectory *directory, json_t *entry, Tenant *owner, Error *err)
{
    const ObjectType *type = object_type_saved_as(text_at(entry, "kind"));
    Error cause;

    if (!type) {
        manifest_lacks(&cause, "kind");
        return keep_unloaded(directory, entry, NULL, owner, &cause, err);
    }

    Object *object = object_create(directory->registry, type, owner, 0, err);
    if (!object || restore_content(directory, entry, object, &cause) == STATUS_OK)
        return object;
    object_destroy(object);
    return keep_unloaded(directory, entry, type, owner, &cause, err);
}

static Status restore_entry(const StateDirectory *directory, Tenants *tenants, json_t *entry, Error *err)
{
    const char *name = text_at(entry, "name"), *tenant = text_at(entry, "owner");
    Error cause;

    if (tenant_check_name(tenant, &cause) || text_check_name("name", name, WIRE_NAME_BYTES, &cause)
        || object_named(directory->registry, tenant, name))
        return fail(err, STATUS_IO, "%.400s is damaged: an object has no valid owner or name", directory->manifest);

    Tenant *owner = tenant_named(tenants, tenant, err);
    Object *object = owner ? restore_object(directory, entry, owner, err) : NULL;
    if (!object)
        return err->status;
    snprintf(object->name, sizeof object->name, "%s", name);
    return STATUS_OK;
}

/* Solvers come last, after their matrices. */
static Status restore_entries(const StateDirectory *directory, Tenants *tenants, const json_t *manifest, Error *err)
{
    const json_t *entries = json_object_get(manifest, "objects");
    Status status = json_is_array(entries) ? STATUS_OK : manifest_lacks(err, "list of objects");

    for (int solvers = 0; solvers < 2; solvers++)
        for (size_t i = 0; status == STATUS_OK && i < json_array_size(entries); i++)
            if (solvers == !strcmp(text_at(json_array_get(entries, i), "kind"), "solver"))
                status = restore_entry(directory, tenants, json_array_get(entries, i), err);
    return status;
}

/* Rank 0 reads it for all. */
static Status fetch_manifest(const StateDirectory *directory, char **text, size_t *size, Error *err)
{
    Group *group = directory->registry->group;
    Status status = group->rank ? STATUS_OK : text_file_read(directory->manifest, MANIFEST_BYTES, text, size, err);

    if ((status = comm_agree(group, status, err)) != STATUS_OK)
        return status;
    comm_broadcast(group, size, sizeof *size);
    if (group->rank)
        *text = malloc(*size + 1);
    status = comm_agree(group, *text ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for the manifest"), err);
    if (status == STATUS_OK)
        comm_broadcast(group, *text, *size + 1);
    return status;
}

Status restore_objects(StateDirectory *directory, Tenants *tenants, Error *err)
{
    json_t *manifest = NULL;
    char *text = NULL;
    size_t size = 0;
    double started = seconds_now();

    if (!directory)
        return STATUS_OK;

    Status status = fetch_manifest(directory, &text, &size, err);
    if (status == STATUS_OK && text)
        status = comm_agree(directory->registry->group, manifest_parse(directory->manifest, text, size, &manifest, err),
                            err);
    if (status == STATUS_OK)
        status = restore_entries(directory, tenants, manifest, err);
    if (status == STATUS_OK && directory->registry->group->rank == 0) {
        directory_sweep(directory, manifest);
        log_event(directory->log, LOG_INFO, "read %zu saved objects in %.3f s", directory->registry->count,
                  seconds_now() - started);
    }
    json_decref(manifest);
    free(text);
    return status;
}
