/* A save copies the objects that have changed to host memory, all at one moment. A thread on each rank then writes
 * that rank's pieces. Once all are on disk, rank 0's thread replaces the manifest, which is the commit. */
#include "daemon/state/save.h"

#include <stdatomic.h>
#include <time.h>

#include "daemon/objects/unloaded.h"
#include "daemon/state/transfer.h"
#include "rpc/thread.h"

/* What an object's `saved` becomes if the save succeeds. */
typedef struct {
    uint64_t handle, version;
    json_t *content;
} Promise;

/* Rank 0 names the objects that have changed one by one, and then one with no handle. */
typedef struct {
    uint64_t handle;
    Place home;
} Call;

struct Save {
    Replica *replica;
    StateDirectory *directory;
    uint64_t changes; /* Registry.changes at the moment that is being saved */
    double started;
    StoreWriter writer; /* while a thread runs, this and its error are that thread's */
    Promise *promises;
    size_t promise_count;
    json_t *manifest;

    bool has_thread;
    bool committing; /* all pieces are on disk, and the manifest is next */
    bool replaced;   /* the new manifest is in place, so the pieces must stay whatever happens next */
    pthread_t thread;
    atomic_bool thread_done;
};

/* Collective. The object's group copies it, and rank 0 gets its "content". */
static json_t *export_content(Save *save, Call call)
{
    Site *site = replica_site(save->replica, call.home);
    Group *world = save->directory->group;
    json_t *content = site ? site_export(site, call.handle, &save->writer) : NULL;

    comm_broadcast_from(world, call.home.first, save->writer.last_series, sizeof *save->writer.last_series);
    if (call.home.first != 0 && world->rank == call.home.first)
        json_send(world, 0, content);
    else if (call.home.first != 0 && world->rank == 0)
        content = json_receive(world, call.home.first);
    if (store_agree(&save->writer, save->writer.err.status))
        store_agree_on_memory(&save->writer, world->rank == 0 ? (void *)content : save);
    return content;
}

static bool is_saved(const Object *object)
{
    return object->name[0] && (object->type->saved_as || as_unloaded(object))
           && (object->type->kind != OBJECT_SOLVER || record_matrix(object));
}

/* The contents of an object that has not changed are on disk already. */
static bool is_due(const Object *object)
{
    return is_saved(object) && !as_unloaded(object) && object->saved_version != object->version;
}

/* Collective. */
static void export_changes(Save *save)
{
    const Registry *catalog = save->directory->registry;

    for (size_t i = 0; store_ok(&save->writer); i++) {
        while (i < catalog->count && !is_due(catalog->objects[i]))
            i++;

        const Record *record = i < catalog->count ? as_record(catalog->objects[i]) : NULL;
        Call call = record ? (Call){record->base.handle, record->home} : (Call){0};
        comm_broadcast(save->directory->group, &call, sizeof call);
        if (!call.handle)
            return;

        json_t *content = export_content(save, call);
        if (record)
            save->promises[save->promise_count++] = (Promise){call.handle, record->base.version, content};
        else
            json_decref(content);
    }
}

static json_t *entry_json(const Object *object, json_t *content)
{
    const Record *matrix = record_matrix(object);

    if (as_unloaded(object))
        return json_incref(as_unloaded(object)->entry);

    json_t *readers = json_array();
    for (size_t i = 0; i < object->reader_count; i++)
        json_append(&readers, json_string(object->readers[i]));
    /* clang-format off */
    return json_pack("{ss ss ss so ss* ss* sO}",
        "kind", object->type->saved_as,
        "owner", object->owner->name,
        "name", object->name,
        "readers", readers,
        "matrix_owner", matrix ? matrix->base.owner->name : NULL,
        "matrix_name", matrix ? matrix->base.name : NULL,
        "content", content);
    /* clang-format on */
}

/* Collective. Only rank 0's manifest has entries. */
static void take_snapshot(Save *save)
{
    const Registry *catalog = save->directory->registry;
    const Promise *promise = save->promises = host_calloc(catalog->count, sizeof *save->promises);

    if (store_agree_on_memory(&save->writer, promise) && promise)
        export_changes(save);
    manifest_take_starvation();

    json_t *entries = json_array();
    for (size_t i = 0; store_ok(&save->writer) && promise && i < catalog->count; i++) {
        const Object *object = catalog->objects[i];

        if (is_saved(object))
            json_append(&entries, entry_json(object, is_due(object) ? promise++->content : object->saved));
    }
    save->manifest = json_pack("{ss so}", "written_by", SPARSED_VERSION, "objects", entries);
    store_agree_on_memory(&save->writer, manifest_take_starvation() ? NULL : save->manifest);
}

static void *write_pieces(void *argument)
{
    Save *save = argument;

    store_write_pieces(&save->writer);
    save->thread_done = true;
    return NULL;
}

static void *write_manifest(void *argument)
{
    Save *save = argument;

    save->replaced = manifest_write(save->directory->manifest, save->manifest, &save->writer.err) == STATUS_OK;
    if (save->replaced && folder_sync(save->directory->path, &save->writer.err) == STATUS_OK)
        manifest_sweep(save->directory->data, save->manifest);
    save->thread_done = true;
    return NULL;
}

/* Without a thread, the work is done here and now. */
static void start_thread(Save *save, void *(*work)(void *))
{
    save->thread_done = false;
    save->has_thread = !thread_start(&save->thread, work, save);
    if (!save->has_thread)
        work(save);
}

static void keep_promises(Save *save)
{
    for (size_t i = 0; i < save->promise_count; i++) {
        Object *object = object_get(save->directory->registry, save->promises[i].handle);

        if (object) {
            json_decref(object->saved);
            object->saved = json_incref(save->promises[i].content);
            object->saved_version = save->promises[i].version;
        }
    }
}

static void save_destroy(Save *save, bool keep_pieces)
{
    store_writer_close(&save->writer, keep_pieces);
    for (size_t i = 0; i < save->promise_count; i++)
        json_decref(save->promises[i].content);
    json_decref(save->manifest);
    host_free(save->promises);
    host_free(save);
}

static void record_outcome(StateDirectory *directory, const Error *outcome, uint64_t changes)
{
    directory->outcome = *outcome;
    directory->attempted_changes = changes;
    if (outcome->status != STATUS_OK) {
        directory->failed_saves++;
        log_event(directory->log, LOG_ERROR, "the save failed, and the last good state stays: %s", outcome->message);
        return;
    }
    directory->saves++;
    directory->saved_changes = changes;
    directory->saved_at = (double)time(NULL);
}

/* Collective. */
static void conclude(Save *save)
{
    StateDirectory *directory = save->directory;
    int64_t replaced = save->replaced;

    comm_sum(directory->group, &replaced, 1);
    record_outcome(directory, &save->writer.err, save->changes);
    if (store_ok(&save->writer)) {
        keep_promises(save);
        log_event(directory->log, LOG_INFO, "saved the state in %.3f s; %zu of %zu objects had changed",
                  seconds_now() - save->started, save->promise_count,
                  json_array_size(json_object_get(save->manifest, "objects")));
    }
    directory->save = NULL;
    save_destroy(save, replaced);
}

/* Collective. */
static Save *snapshot(Replica *replica, Error *err)
{
    StateDirectory *directory = replica->directory;
    Save *save = host_alloc(1, sizeof *save);

    if (comm_agree(directory->group, save ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for the save"), err)
        || !save) {
        host_free(save);
        return NULL;
    }
    *save = (Save){
        .replica = replica,
        .directory = directory,
        .changes = directory->registry->changes,
        .started = seconds_now(),
        .writer = {.group = directory->group, .folder = directory->data, .last_series = &directory->last_series}};
    take_snapshot(save);
    if (store_ok(&save->writer))
        return save;
    *err = save->writer.err;
    save_destroy(save, false);
    return NULL;
}

/* If a device itself is full, cached set-ups make way. */
static void begin(Replica *replica)
{
    StateDirectory *directory = replica->directory;
    Error err = {0};

    if (!(directory->save = snapshot(replica, &err)) && err.status == STATUS_NO_MEMORY) {
        replica_evict(replica, replica_everywhere(replica), NULL);
        directory->save = snapshot(replica, &err);
    }
    if (directory->save)
        start_thread(directory->save, write_pieces);
    else
        record_outcome(directory, &err, directory->registry->changes);
}

void save_advance(Replica *replica)
{
    StateDirectory *directory = replica->directory;
    Save *save = directory->save;

    if (!save) {
        begin(replica);
        return;
    }

    int64_t done = save->thread_done;
    comm_minimum(directory->group, &done, 1);
    if (!done)
        return;
    if (save->has_thread)
        pthread_join(save->thread, NULL);
    save->has_thread = false;
    if (!store_agree(&save->writer, save->writer.err.status) || save->committing) {
        conclude(save);
        return;
    }
    save->committing = true;
    if (directory->group->rank == 0)
        start_thread(save, write_manifest);
}
