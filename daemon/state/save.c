/* A save copies the objects that have changed to host memory, all at one moment. A thread on each rank then writes
 * that rank's pieces. Once all are on disk, rank 0's thread replaces the manifest, which is the commit. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "daemon/state/series.h"
#include "daemon/state/state.h"
#include "rpc/thread.h"

typedef struct Export {
    struct Export *next;
    Series series;
    Share share;
} Export;

/* What an object's `saved` becomes if the save succeeds. */
typedef struct {
    uint64_t handle, version;
    json_t *content;
} Promise;

struct Save {
    Engine *engine;
    const State *state;
    uint64_t changes;
    double started;
    Export *exports;
    Promise *promises;
    size_t promise_count;
    int64_t *counts; /* one for each rank */
    json_t *manifest;
    Error err; /* while a thread runs, it is that thread's */

    bool committing, has_thread;
    bool replaced; /* the manifest, so the pieces must stay whatever happens next */
    pthread_t thread;
    atomic_bool thread_done;
};

/* Takes the item. If either is NULL, or memory runs out, the list becomes NULL, and so does all that is packed of it.
 */
static void json_append(json_t **list, json_t *item)
{
    if (json_array_append_new(*list, item)) {
        json_decref(*list);
        *list = NULL;
    }
}

static bool save_ok(const Save *save)
{
    return save->err.status == STATUS_OK;
}

static bool agree(Save *save, Status status)
{
    return (save->err.status = comm_agree(save->engine->context, status, &save->err)) == STATUS_OK;
}

static bool agree_on_memory(Save *save, const void *memory)
{
    return save_ok(save)
           && agree(save, memory ? STATUS_OK : fail(&save->err, STATUS_NO_MEMORY, "no memory for the save"));
}

/* Collective. Room for a Share that the save will write, or NULL. */
static Export *export_new(Save *save)
{
    Export *export = save_ok(save) ? host_calloc(1, sizeof *export) : NULL;

    if (!agree_on_memory(save, export) || !export) {
        host_free(export);
        return NULL;
    }
    export->next = save->exports;
    return save->exports = export;
}

/* Collective. Makes a series of an export that has ended with `status`, and describes it. */
static json_t *series_json(Save *save, Export *export, Status status)
{
    Context *context = save->engine->context;
    char id[SERIES_ID_SIZE];

    if ((save->err.status = status) != STATUS_OK)
        return NULL;
    export->series = (Series){.id = ++save->engine->state->series,
                              .index_size = export->share.index_size,
                              .value_size = export->share.value_size};
    comm_allgather(context, &export->share.count, save->counts, sizeof *save->counts);

    json_t *pieces = json_array();
    for (int rank = 0; rank < context->size; rank++)
        json_append(&pieces, json_integer(save->counts[rank]));
    snprintf(id, sizeof id, "%016" PRIx64, export->series.id);
    return json_pack("{ss si si so}", "series", id, "index_bytes", export->series.index_size, "value_bytes",
                     (int)export->series.value_size, "pieces", pieces);
}

static json_t *parts_json(Save *save, const Assembly *assembly)
{
    json_t *parts = assembly ? json_array() : json_null();

    for (int32_t index = 0; assembly && index < assembly_saved_parts(assembly); index++) {
        Export *export = export_new(save);
        int32_t number = 0;
        json_t *series =
            export ? series_json(save, export, assembly_export(assembly, index, &number, &export->share, &save->err))
                   : NULL;

        json_append(&parts, json_pack("{si so}", "number", number, "data", series));
    }
    return parts;
}

static json_t *vector_json(Save *save, const Vector *vector, const Assembly *assembly)
{
    if (!vector)
        return json_null();

    Export *export = export_new(save);
    json_t *series = export ? series_json(save, export, vector_export(vector, &export->share, &save->err)) : NULL;
    json_t *parts = parts_json(save, assembly);
    return json_pack("{ss so si so so}", "type", scalar_name(vector->type), "rows", json_integer(vector->layout->size),
                     "cols", vector->columns, "data", series, "parts", parts);
}

static json_t *matrix_json(Save *save, const Object *object)
{
    const Matrix *a = object->matrix;
    const Pattern *pattern = a->pattern;
    Export *export = export_new(save);
    json_t *series = export ? series_json(save, export, matrix_export(a, &export->share, &save->err)) : NULL;
    json_t *parts = parts_json(save, object->assembly);

    /* clang-format off */
    return json_pack("{ss so so ss si si sb sb so so so}",
        "type", scalar_name(a->type),
        "rows", json_integer(pattern->row_layout->size),
        "cols", json_integer(pattern->column_layout->size),
        "format", format_name(pattern->options.format),
        "slice_height", pattern->options.slice_height,
        "sort_window", pattern->options.sort_window,
        "vendor", pattern->options.vendor,
        "partition", matrix_is_partitioned(a),
        "fingerprint", json_integer((json_int_t)object->fingerprint),
        "data", series,
        "parts", parts);
    /* clang-format on */
}

static json_t *solver_json(Save *save, const Object *object)
{
    const SolverOptions *options = solver_options(object->setups[0].solver);
    const SolveOptions *defaults = &object->defaults;
    json_t *null_space = vector_json(save, options->null_space, NULL);
    json_t *near_null = vector_json(save, options->near_null, NULL);
    json_t *coordinates = vector_json(save, options->coordinates, NULL);

    /* clang-format off */
    return json_pack("{ss? ss? ss? si si sf sf so sb so so so}",
        "method", options->method,
        "preconditioner", options->preconditioner,
        "parameters", options->parameters,
        "block_size", options->block_size,
        "operation", (int)defaults->operation,
        "rtol", defaults->rtol,
        "atol", defaults->atol,
        "max_iterations", json_integer(defaults->max_iterations),
        "keep_preconditioner", defaults->keep_preconditioner,
        "null_space", null_space,
        "near_null", near_null,
        "coordinates", coordinates);
    /* clang-format on */
}

/* Collective. The contents of an object that has not changed are on disk already. */
static json_t *content_json(Save *save, const Object *object)
{
    if (object->saved_version == object->version)
        return object->saved;

    json_t *content = object->matrix   ? matrix_json(save, object)
                      : object->vector ? vector_json(save, object->vector, object->assembly)
                                       : solver_json(save, object);
    save->promises[save->promise_count++] = (Promise){object->handle, object->version, content};
    return content;
}

static json_t *entry_json(Save *save, const Object *object)
{
    static const char *const kinds[] = {"matrix", "vector", "solver"};
    const Object *matrix = object->kind == OBJECT_SOLVER ? object_get(save->engine, object->target) : NULL;

    if (object->kind == OBJECT_UNLOADED)
        return json_incref(object->saved);

    json_t *content = content_json(save, object), *readers = json_array();
    for (size_t i = 0; i < object->reader_count; i++)
        json_append(&readers, json_string(object->readers[i]));
    return json_pack("{ss ss ss so ss* ss* sO}", "kind", kinds[object->kind], "owner", object->owner->name, "name",
                     object->name, "readers", readers, "matrix_owner", matrix ? matrix->owner->name : NULL,
                     "matrix_name", matrix ? matrix->name : NULL, "content", content);
}

static bool is_saved(const Engine *engine, const Object *object)
{
    return object->name[0] && object->kind != OBJECT_ASSEMBLY
           && (object->kind != OBJECT_SOLVER || object_get(engine, object->target));
}

/* Collective. */
static void take_snapshot(Save *save)
{
    Engine *engine = save->engine;

    manifest_take_starvation();

    json_t *entries = json_array();
    save->promises = host_calloc(engine->object_count, sizeof *save->promises);
    save->counts = host_calloc((size_t)engine->context->size, sizeof *save->counts);
    agree_on_memory(save, save->counts ? save->promises : NULL);
    for (size_t i = 0; save_ok(save) && save->promises && i < engine->object_count; i++)
        if (is_saved(engine, engine->objects[i]))
            json_append(&entries, entry_json(save, engine->objects[i]));
    save->manifest = json_pack("{ss so}", "written_by", SPARSED_VERSION, "objects", entries);
    agree_on_memory(save, manifest_take_starvation() ? NULL : save->manifest);
}

static void *write_pieces(void *argument)
{
    Save *save = argument;
    size_t rank = (size_t)save->engine->context->rank;

    for (const Export *export = save->exports; save_ok(save) && export; export = export->next)
        piece_write(save->state->data, &export->series, rank, &export->share, &save->err);
    if (save_ok(save) && save->exports)
        folder_sync(save->state->data, &save->err);
    save->thread_done = true;
    return NULL;
}

static void *write_manifest(void *argument)
{
    Save *save = argument;

    save->replaced = manifest_write(save->state->manifest, save->manifest, &save->err) == STATUS_OK;
    if (save->replaced && folder_sync(save->engine->config->state_dir, &save->err) == STATUS_OK)
        manifest_sweep(save->state->data, save->manifest);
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
        Object *object = object_get(save->engine, save->promises[i].handle);

        if (object) {
            json_decref(object->saved);
            object->saved = json_incref(save->promises[i].content);
            object->saved_version = save->promises[i].version;
        }
    }
}

static void save_destroy(Save *save, bool keep_pieces)
{
    for (Export *export; (export = save->exports);) {
        save->exports = export->next;
        if (!keep_pieces && export->series.id)
            piece_remove(save->state->data, &export->series, (size_t)save->engine->context->rank);
        share_free(&export->share);
        host_free(export);
    }
    for (size_t i = 0; i < save->promise_count; i++)
        json_decref(save->promises[i].content);
    json_decref(save->manifest);
    host_free(save->promises);
    host_free(save->counts);
    host_free(save);
}

static void record_outcome(Engine *engine, const Error *outcome, uint64_t changes)
{
    engine->state->outcome = *outcome;
    engine->state->covered = changes;
    if (outcome->status != STATUS_OK) {
        engine->counters.failed_saves++;
        log_event(engine->log, LOG_ERROR, "the save failed, and the last good state stays: %s", outcome->message);
        return;
    }
    engine->counters.saves++;
    engine->saved_changes = changes;
    engine->state->saved_at = (double)time(NULL);
}

/* Collective. */
static void conclude(Save *save)
{
    Engine *engine = save->engine;
    int64_t replaced = save->replaced;

    comm_sum(engine->context, &replaced, 1);
    record_outcome(engine, &save->err, save->changes);
    if (save_ok(save)) {
        keep_promises(save);
        log_event(engine->log, LOG_INFO, "saved the state in %.3f s; %zu of %zu objects had changed",
                  seconds_now() - save->started, save->promise_count,
                  json_array_size(json_object_get(save->manifest, "objects")));
    }
    engine->state->save = NULL;
    save_destroy(save, replaced);
}

/* Collective. The snapshot's temporaries count against no quota and no budget, since a full one must not cost its
 * owner everything. If the device itself is full, cached set-ups make way. */
static Save *snapshot(Engine *engine, Error *err)
{
    Device *device = engine->context->device;
    size_t limit = device->budget.limit;
    Save *save = host_alloc(1, sizeof *save);

    if (comm_agree(engine->context, save ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for the save"), err)
        || !save) {
        host_free(save);
        return NULL;
    }
    *save = (Save){.engine = engine, .state = engine->state, .changes = engine->changes, .started = seconds_now()};
    device->account = NULL;
    device->budget.limit = 0;
    take_snapshot(save);
    device->budget.limit = limit;
    if (save_ok(save))
        return save;
    *err = save->err;
    save_destroy(save, false);
    return NULL;
}

static void begin(Engine *engine)
{
    Error err = {0};
    Save *save;

    for (int attempt = 0; !(save = snapshot(engine, &err)); attempt++) {
        if (err.status != STATUS_NO_MEMORY || !evict_setups(engine, NULL, &err, attempt, NULL)) {
            record_outcome(engine, &err, engine->changes);
            return;
        }
    }
    engine->state->save = save;
    start_thread(save, write_pieces);
}

void state_advance(Engine *engine)
{
    Save *save = engine->state->save;

    if (!save) {
        begin(engine);
        return;
    }

    int64_t done = save->thread_done;
    comm_minimum(engine->context, &done, 1);
    if (!done)
        return;
    if (save->has_thread)
        pthread_join(save->thread, NULL);
    save->has_thread = false;
    if (!agree(save, save->err.status) || save->committing) {
        conclude(save);
        return;
    }
    save->committing = true;
    if (engine->context->rank == 0)
        start_thread(save, write_manifest);
}
