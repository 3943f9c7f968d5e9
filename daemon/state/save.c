/* A save copies the objects that have changed to host memory, all at one moment. A thread on each rank then writes
 * that rank's pieces. Once all are on disk, rank 0's thread replaces the manifest, which is the commit. */
#include "daemon/state/save.h"

#include <stdatomic.h>
#include <time.h>

#include "daemon/objects/eviction.h"
#include "daemon/objects/solver.h"
#include "daemon/objects/unloaded.h"
#include "rpc/thread.h"

/* What an object's `saved` becomes if the save succeeds. */
typedef struct {
    uint64_t handle, version;
    json_t *content;
} Promise;

struct Save {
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

/* Collective. The contents of an object that has not changed are on disk already. */
static json_t *content_json(Save *save, const Object *object)
{
    if (object->saved_version == object->version)
        return object->saved;

    json_t *content = object->type->save(object, &save->writer);
    save->promises[save->promise_count++] = (Promise){object->handle, object->version, content};
    return content;
}

static json_t *entry_json(Save *save, const Object *object)
{
    const MatrixObject *matrix = as_solver(object) ? solver_object_matrix(as_solver(object)) : NULL;

    if (as_unloaded(object))
        return json_incref(as_unloaded(object)->entry);

    json_t *content = content_json(save, object), *readers = json_array();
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

static bool is_saved(const Object *object)
{
    return object->name[0] && (object->type->save || as_unloaded(object))
           && (!as_solver(object) || solver_object_matrix(as_solver(object)));
}

/* Collective. */
static void take_snapshot(Save *save)
{
    const Registry *registry = save->directory->registry;

    manifest_take_starvation();

    json_t *entries = json_array();
    save->promises = host_calloc(registry->count, sizeof *save->promises);
    store_agree_on_memory(&save->writer, save->promises);
    for (size_t i = 0; store_ok(&save->writer) && save->promises && i < registry->count; i++)
        if (is_saved(registry->objects[i]))
            json_append(&entries, entry_json(save, registry->objects[i]));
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

    comm_sum(directory->registry->group, &replaced, 1);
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

/* Collective. The snapshot's temporaries count against no quota and no budget, since a full one must not cost its
 * owner everything. If the device itself is full, cached set-ups make way. */
static Save *snapshot(StateDirectory *directory, Error *err)
{
    Device *device = directory->registry->group->device;
    size_t limit = device->budget.limit, host_limit = device->host_budget.limit;
    Save *save = host_alloc(1, sizeof *save);

    if (comm_agree(directory->registry->group, save ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for the save"),
                   err)
        || !save) {
        host_free(save);
        return NULL;
    }
    *save = (Save){.directory = directory,
                   .changes = directory->registry->changes,
                   .started = seconds_now(),
                   .writer = {.group = directory->registry->group,
                              .folder = directory->data,
                              .last_series = &directory->last_series}};
    device->account = NULL;
    device->budget.limit = device->host_budget.limit = 0;
    take_snapshot(save);
    device->budget.limit = limit;
    device->host_budget.limit = host_limit;
    if (store_ok(&save->writer))
        return save;
    *err = save->writer.err;
    save_destroy(save, false);
    return NULL;
}

static void begin(StateDirectory *directory)
{
    Error err = {0};
    Save *save;

    for (int attempt = 0; !(save = snapshot(directory, &err)); attempt++) {
        if (err.status != STATUS_NO_MEMORY || !evict_setups(directory->registry, NULL, &err, attempt, NULL)) {
            record_outcome(directory, &err, directory->registry->changes);
            return;
        }
    }
    directory->save = save;
    start_thread(save, write_pieces);
}

void save_advance(StateDirectory *directory)
{
    Save *save = directory->save;

    if (!save) {
        begin(directory);
        return;
    }

    int64_t done = save->thread_done;
    comm_minimum(directory->registry->group, &done, 1);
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
    if (directory->registry->group->rank == 0)
        start_thread(save, write_manifest);
}
