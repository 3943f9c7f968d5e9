/* Reads the manifest, and has each entry's kind restore it. */
#include "daemon/state/restore.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/text_file.h"
#include "daemon/objects/kinds.h"
#include "daemon/objects/unloaded.h"
#include "daemon/state/placement.h"
#include "daemon/state/transfer.h"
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
    return status;
}

/* A guess from the sizes of its series. */
static int64_t saved_bytes(const json_t *holder)
{
    const json_t *data = json_object_get(holder, "data"), *parts = json_object_get(holder, "parts");
    const json_t *pieces = json_object_get(data, "pieces");
    double bytes = 0, element = 2 * (double)number_at(data, "index_bytes") + (double)number_at(data, "value_bytes");

    for (size_t i = 0; i < json_array_size(pieces); i++)
        bytes += json_number_value(json_array_get(pieces, i)) * element;
    for (size_t i = 0; i < json_array_size(parts); i++)
        bytes += (double)saved_bytes(json_array_get(parts, i));
    return (int64_t)fmin(fmax(bytes, 0), 0x1p50);
}

/* On rank 0. Places the object, and gives it all that the catalog keeps. */
static Status make_record(Replica *replica, const json_t *entry, ObjectKind kind, Tenant *owner, Record **out,
                          Error *err)
{
    const json_t *content = json_object_get(entry, "content");
    const Record *matrix = as_record(object_as(
        object_named(&replica->catalog.registry, text_at(entry, "matrix_owner"), text_at(entry, "matrix_name")),
        OBJECT_MATRIX));
    Summary shape = {.kind = kind, .rows = number_at(content, "rows"), .columns = number_at(content, "cols")};
    int64_t bytes = saved_bytes(content);

    if (kind == OBJECT_SOLVER && !matrix)
        return fail(err, STATUS_NOT_FOUND, "its matrix %s is not there", text_at(entry, "matrix_name"));

    Place home =
        kind == OBJECT_SOLVER ? matrix->home : placement_choose(replica, placement_size_of(replica, &shape), bytes);
    Record *record = *out = record_create(&replica->catalog, owner, 0, home, bytes, err);
    if (!record)
        return err->status;
    record->target = kind == OBJECT_SOLVER ? matrix->base.handle : 0;
    record->base.saved = json_incref(json_object_get(entry, "content"));
    record->base.saved_version = record->base.version;
    return kind == OBJECT_MATRIX ? restore_readers(json_object_get(entry, "readers"), &record->base, err) : STATUS_OK;
}

/* Collective. *record is set on rank 0, failure or not. */
static Status restore_content(Replica *replica, const json_t *entry, const ObjectType *type, Tenant *owner,
                              Record **record, Error *err)
{
    StoreReader reader = {.folder = replica->directory->data, .log = replica->log};
    Group *world = replica->group;
    Status status = world->rank ? STATUS_OK : make_record(replica, entry, type->kind, owner, record, err);

    if (comm_agree(world, status, err) != STATUS_OK)
        return err->status;

    Transfer order = *record ? (Transfer){.handle = (*record)->base.handle, .to = (*record)->home} : (Transfer){0};
    comm_broadcast(world, &order, sizeof order);

    Site *site = replica_site(replica, order.to);
    if (site)
        status = site_import(site, type, order.handle, owner, json_object_get(entry, "content"), reader, err);
    if (comm_agree(world, status, err) != STATUS_OK)
        return err->status;

    Summary summary = object_summary(site ? object_get(&site->registry, order.handle) : NULL);
    comm_broadcast_from(world, order.to.first, &summary, sizeof summary);
    if (*record)
        record_set_summary(*record, summary);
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

/* Collective. The object, or an unloaded one in its place. It fails if there is no room even for that. */
static Status restore_object(Replica *replica, json_t *entry, Tenant *owner, Error *err)
{
    const ObjectType *type = object_type_saved_as(text_at(entry, "kind"));
    Record *record = NULL;
    Error cause;
    Status status =
        type ? restore_content(replica, entry, type, owner, &record, &cause) : manifest_lacks(&cause, "kind");

    if (replica->group->rank != 0)
        return comm_agree(replica->group, STATUS_OK, err);
    if (record && status != STATUS_OK)
        object_destroy(&record->base);

    Object *object =
        status == STATUS_OK ? (Object *)record : keep_unloaded(replica->directory, entry, type, owner, &cause, err);
    if (object)
        snprintf(object->name, sizeof object->name, "%s", text_at(entry, "name"));
    return comm_agree(replica->group, object ? STATUS_OK : err->status, err);
}

static Status restore_entry(Replica *replica, json_t *entry, Error *err)
{
    const StateDirectory *directory = replica->directory;
    const char *name = text_at(entry, "name"), *tenant = text_at(entry, "owner");
    Status status = STATUS_OK;
    Error cause;

    if (tenant_check_name(tenant, &cause) || text_check_name("name", name, WIRE_NAME_BYTES, &cause)
        || object_named(directory->registry, tenant, name))
        status = fail(err, STATUS_IO, "%.400s is damaged: an object has no valid owner or name", directory->manifest);
    if (comm_agree(replica->group, status, err) != STATUS_OK)
        return err->status;

    Tenant *owner = tenant_named(&replica->tenants, tenant, err);
    return owner ? restore_object(replica, entry, owner, err) : err->status;
}

/* Solvers come last, after their matrices. */
static Status restore_entries(Replica *replica, const json_t *manifest, Error *err)
{
    const json_t *entries = json_object_get(manifest, "objects");
    Status status = json_is_array(entries) ? STATUS_OK : manifest_lacks(err, "list of objects");

    for (int solvers = 0; solvers < 2; solvers++)
        for (size_t i = 0; status == STATUS_OK && i < json_array_size(entries); i++)
            if (solvers == !strcmp(text_at(json_array_get(entries, i), "kind"), "solver"))
                status = restore_entry(replica, json_array_get(entries, i), err);
    return status;
}

/* Rank 0 reads it for all. */
static Status fetch_manifest(const StateDirectory *directory, char **text, size_t *size, Error *err)
{
    Group *group = directory->group;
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

Status restore_objects(Replica *replica, Error *err)
{
    const StateDirectory *directory = replica->directory;
    json_t *manifest = NULL;
    char *text = NULL;
    size_t size = 0;
    double started = seconds_now();

    if (!directory)
        return STATUS_OK;

    Status status = fetch_manifest(directory, &text, &size, err);
    if (status == STATUS_OK && text)
        status = comm_agree(directory->group, manifest_parse(directory->manifest, text, size, &manifest, err), err);
    if (status == STATUS_OK)
        status = restore_entries(replica, manifest, err);
    if (status == STATUS_OK && directory->group->rank == 0) {
        directory_sweep(directory, manifest);
        log_event(directory->log, LOG_INFO, "read %zu saved objects in %.3f s", directory->registry->count,
                  seconds_now() - started);
    }
    json_decref(manifest);
    free(text);
    return status;
}
