/* Restores the objects of a manifest. Each rank reads an even share of each series, whatever ranks wrote it. */
#include <stdlib.h>
#include <string.h>

#include "daemon/front/identity.h"
#include "daemon/state/series.h"
#include "daemon/state/state.h"
#include "daemon/text_file.h"
#include "rpc/text.h"

static const int64_t SERIES_ELEMENTS = (int64_t)1 << 44;

enum {
    MANIFEST_BYTES = 1 << 30
};

/* What an element of a series must hold. */
typedef enum {
    ELEMENT_ROW,   /* values */
    ELEMENT_ENTRY, /* indices and a value */
    ELEMENT_INPUT, /* indices, and perhaps a value */
} ElementKind;

typedef struct {
    ScalarType type;
    int64_t rows, columns;
} SavedShape;

static const char *text_at(const json_t *json, const char *key)
{
    const char *text = json_string_value(json_object_get(json, key));

    return text ? text : "";
}

/* -1 if it is absent. */
static int64_t number_at(const json_t *json, const char *key)
{
    const json_t *value = json_object_get(json, key);

    return json_is_integer(value) ? json_integer_value(value) : -1;
}

static int32_t small_number_at(const json_t *json, const char *key)
{
    int64_t number = number_at(json, key);

    return number >= INT32_MIN && number <= INT32_MAX ? (int32_t)number : -1;
}

static bool flag_at(const json_t *json, const char *key)
{
    return json_is_true(json_object_get(json, key));
}

static Status malformed(Error *err, const char *what)
{
    return fail(err, STATUS_IO, "the manifest gives no valid %s", what);
}

/* The sum of the pieces, or -1. */
static int64_t read_pieces(const json_t *list, int64_t *pieces)
{
    int64_t total = 0;

    for (size_t i = 0; i < json_array_size(list); i++) {
        pieces[i] = json_integer_value(json_array_get(list, i));
        if (pieces[i] < 0 || pieces[i] > SERIES_ELEMENTS - total)
            return -1;
        total += pieces[i];
    }
    return total;
}

static Status read_range(const Engine *engine, const Series *series, int64_t total, Share *share, Error *err)
{
    const Context *context = engine->context;
    int64_t first = total * context->rank / context->size, count = total * (context->rank + 1) / context->size - first;

    *share = (Share){first, count, total, series->index_size, series->value_size, NULL, NULL, NULL};

    Status status = series_read(engine->state->data, series, share, err);
    if (status != STATUS_OK)
        return status;
    if (series->index_size) {
        share->rows = host_alloc((size_t)count, (size_t)series->index_size);
        share->columns = host_alloc((size_t)count, (size_t)series->index_size);
    }
    if (series->value_size)
        share->values = host_alloc((size_t)count, series->value_size);
    if ((series->index_size && (!share->rows || !share->columns)) || (series->value_size && !share->values))
        return fail(err, STATUS_NO_MEMORY, "no host memory to read it");
    return series_read(engine->state->data, series, share, err);
}

static Status read_own_share(const Engine *engine, const json_t *json, ElementKind kind, size_t value_size,
                             Share *share, Error *err)
{
    const json_t *list = json_object_get(json, "pieces");
    const char *id = text_at(json, "series");
    int64_t index_size = number_at(json, "index_bytes"), given_size = number_at(json, "value_bytes");

    if (strlen(id) != SERIES_ID_SIZE - 1 || (kind == ELEMENT_ROW ? index_size != 0 : index_size != 4 && index_size != 8)
        || (given_size != (int64_t)value_size && (kind != ELEMENT_INPUT || given_size)))
        return malformed(err, "series");

    int64_t *pieces = host_alloc(json_array_size(list), sizeof *pieces);
    if (!pieces)
        return fail(err, STATUS_NO_MEMORY, "no host memory to read it");

    Series series = {strtoull(id, NULL, 16), (int32_t)index_size, (size_t)given_size, json_array_size(list), pieces};
    int64_t total = read_pieces(list, pieces);
    Status status = total < 0 ? malformed(err, "series") : read_range(engine, &series, total, share, err);
    host_free(pieces);
    return status;
}

static Status read_shape(const json_t *content, SavedShape *shape, Error *err)
{
    *shape = (SavedShape){SCALAR_F64, number_at(content, "rows"), number_at(content, "cols")};
    while ((int)shape->type < SCALAR_TYPE_COUNT && strcmp(scalar_name(shape->type), text_at(content, "type")) != 0)
        shape->type++;
    return (int)shape->type < SCALAR_TYPE_COUNT && shape->rows >= 0 && shape->columns >= 0 ? STATUS_OK
                                                                                           : malformed(err, "shape");
}

/* From here on everything is collective, and may leave its result half built. */
static Status read_share(const Engine *engine, const json_t *holder, ElementKind kind, size_t value_size, Share *share,
                         Error *err)
{
    return comm_agree(engine->context,
                      read_own_share(engine, json_object_get(holder, "data"), kind, value_size, share, err), err);
}

static Status restore_parts(Engine *engine, const json_t *content, SavedShape shape, Assembly **assembly, Error *err)
{
    const json_t *parts = json_object_get(content, "parts");

    if (!json_is_array(parts))
        return STATUS_OK;

    Status status = assembly_create(engine->context, shape.type, shape.rows, shape.columns, assembly, err);
    for (size_t i = 0; status == STATUS_OK && i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        Share share = {0};

        status = read_share(engine, part, ELEMENT_INPUT, scalar_size(shape.type), &share, err);
        if (status == STATUS_OK)
            status = assembly_import(*assembly, small_number_at(part, "number"), &share, err);
        share_free(&share);
    }
    return status;
}

static Status restore_vector(Engine *engine, const json_t *content, Vector **vector, Assembly **assembly, Error *err)
{
    SavedShape shape;
    Share share = {0};

    if (read_shape(content, &shape, err) != STATUS_OK || shape.columns < 1 || shape.columns > MAX_COLUMNS)
        return malformed(err, "shape");

    Status status =
        read_share(engine, content, ELEMENT_ROW, scalar_size(shape.type) * (size_t)shape.columns, &share, err);
    if (status == STATUS_OK)
        status = vector_import(engine->context, shape.type, shape.rows, (int32_t)shape.columns, &share, vector, err);
    share_free(&share);
    return status == STATUS_OK && assembly ? restore_parts(engine, content, shape, assembly, err) : status;
}

static FormatOptions read_format(const json_t *content)
{
    FormatOptions options = {FORMAT_AUTO, small_number_at(content, "slice_height"),
                             small_number_at(content, "sort_window"), flag_at(content, "vendor")};

    for (int format = 0; format < FORMAT_COUNT; format++)
        if (!strcmp(format_name((Format)format), text_at(content, "format")))
            options.format = (Format)format;
    return options;
}

/* A matrix without its partition is slower but just as right, so a failure to partition is only logged. */
static void restore_partition(Engine *engine, Object *object)
{
    Matrix *partitioned = NULL;
    Error err;

    if (matrix_partition(object->matrix, &partitioned, &err) == STATUS_OK)
        object_set_matrix(engine, object, partitioned);
    else
        log_event(engine->log, LOG_ERROR, "a matrix of %s is restored without its partition: %s", object->owner->name,
                  err.message);
}

static Status restore_matrix(Engine *engine, const json_t *content, Object *object, Error *err)
{
    FormatOptions format = read_format(content);
    SavedShape shape;
    Share share = {0};
    Status status = read_shape(content, &shape, err);

    if (status == STATUS_OK)
        status = read_share(engine, content, ELEMENT_ENTRY, scalar_size(shape.type), &share, err);
    if (status == STATUS_OK)
        status = matrix_import(engine->context, shape.type, shape.rows, shape.columns, &format, &share, &object->matrix,
                               err);
    share_free(&share);
    object->fingerprint = (uint64_t)json_integer_value(json_object_get(content, "fingerprint"));
    if (status == STATUS_OK && flag_at(content, "partition"))
        restore_partition(engine, object);
    return status == STATUS_OK ? restore_parts(engine, content, shape, &object->assembly, err) : status;
}

static Status restore_setup(Engine *engine, const json_t *content, Solver **solver, Error *err)
{
    static const char *const keys[] = {"null_space", "near_null", "coordinates"};
    Vector *vectors[COUNT_OF(keys)] = {0};
    Status status = STATUS_OK;

    for (size_t i = 0; status == STATUS_OK && i < COUNT_OF(keys); i++)
        if (json_is_object(json_object_get(content, keys[i])))
            status = restore_vector(engine, json_object_get(content, keys[i]), &vectors[i], NULL, err);

    SolverOptions options = {.method = text_at(content, "method"),
                             .preconditioner = text_at(content, "preconditioner"),
                             .parameters = text_at(content, "parameters"),
                             .block_size = small_number_at(content, "block_size"),
                             .null_space = vectors[0],
                             .near_null = vectors[1],
                             .coordinates = vectors[2]};
    if (status == STATUS_OK)
        status = solver_check_options(&options, err);
    if (status == STATUS_OK)
        status = solver_create(engine->context, &options, solver, err);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        vector_release(vectors[i]);
    return status;
}

static Status restore_solver(Engine *engine, const json_t *entry, Object *object, Error *err)
{
    const json_t *content = json_object_get(entry, "content");
    const Object *matrix = object_named(engine, text_at(entry, "matrix_owner"), text_at(entry, "matrix_name"));
    int64_t operation = number_at(content, "operation");

    if (!matrix || matrix->kind != OBJECT_MATRIX)
        return fail(err, STATUS_NOT_FOUND, "its matrix %s is not there", text_at(entry, "matrix_name"));
    if (operation < OPERATION_NONE || operation > OPERATION_ADJOINT)
        return malformed(err, "operation");
    object->target = matrix->handle;
    object->defaults = (SolveOptions){.operation = (Operation)operation,
                                      .rtol = json_number_value(json_object_get(content, "rtol")),
                                      .atol = json_number_value(json_object_get(content, "atol")),
                                      .max_iterations = number_at(content, "max_iterations"),
                                      .keep_preconditioner = flag_at(content, "keep_preconditioner")};
    return restore_setup(engine, content, &object->setups[0].solver, err);
}

static Status restore_readers(Engine *engine, const json_t *readers, Object *object, Error *err)
{
    Status status = STATUS_OK;

    for (size_t i = 0; status == STATUS_OK && i < json_array_size(readers) && i < READER_LIMIT; i++) {
        const char *reader = json_string_value(json_array_get(readers, i));

        if ((status = object_make_reader_room(object, err)) == STATUS_OK)
            snprintf(object->readers[object->reader_count++], TENANT_SIZE, "%s", reader ? reader : "");
    }
    return comm_agree(engine->context, status, err);
}

static Status restore_content(Engine *engine, const json_t *entry, Object *object, Error *err)
{
    const json_t *content = json_object_get(entry, "content");
    const char *kind = text_at(entry, "kind");

    if (!strcmp(kind, "vector")) {
        object->kind = OBJECT_VECTOR;
        return restore_vector(engine, content, &object->vector, &object->assembly, err);
    }
    if (!strcmp(kind, "solver")) {
        object->kind = OBJECT_SOLVER;
        return restore_solver(engine, entry, object, err);
    }
    if (strcmp(kind, "matrix") != 0)
        return malformed(err, "kind");

    Status status = restore_readers(engine, json_object_get(entry, "readers"), object, err);
    return status == STATUS_OK ? restore_matrix(engine, content, object, err) : status;
}

/* The entry goes into every later manifest as it is, so that its files stay and the next start tries again. */
static Object *keep_unloaded(Engine *engine, json_t *entry, Tenant *owner, const Error *cause, Error *err)
{
    Object *object = object_create(engine, OBJECT_UNLOADED, owner, 0, err);
    Error whole;

    error_set(&whole, STATUS_IO, "%s/%s could not be restored, and its files are kept: %s", owner->name,
              text_at(entry, "name"), cause->message);
    text_clean(whole.message);
    log_event(engine->log, LOG_ERROR, "%s", whole.message);
    json_object_set_new(entry, "unloaded", json_string(whole.message));
    if (object)
        object->saved = json_incref(entry);
    return object;
}

static Status restore_entry(Engine *engine, json_t *entry, Error *err)
{
    const char *name = text_at(entry, "name"), *tenant = text_at(entry, "owner");
    Error cause;

    if (tenant_check_name(tenant, &cause) || text_check_name("name", name, WIRE_NAME_BYTES, &cause)
        || object_named(engine, tenant, name))
        return fail(err, STATUS_IO, "%.400s is damaged: an object has no valid owner or name", engine->state->manifest);

    Tenant *owner = engine_tenant(engine, tenant, err);
    Object *object = owner ? object_create(engine, OBJECT_MATRIX, owner, 0, err) : NULL;
    if (!object)
        return err->status;
    engine->context->device->account = &owner->account;
    if (restore_content(engine, entry, object, &cause) == STATUS_OK) {
        object->saved = json_incref(json_object_get(entry, "content"));
        object->saved_version = object->version;
    } else {
        object_destroy(engine, object);
        if (!(object = keep_unloaded(engine, entry, owner, &cause, err)))
            return err->status;
    }
    snprintf(object->name, sizeof object->name, "%s", name);
    return STATUS_OK;
}

/* Solvers come last, after their matrices. */
Status state_restore_objects(Engine *engine, const json_t *manifest, Error *err)
{
    const json_t *entries = json_object_get(manifest, "objects");
    Status status = json_is_array(entries) ? STATUS_OK : malformed(err, "list of objects");

    for (int solvers = 0; solvers < 2; solvers++)
        for (size_t i = 0; status == STATUS_OK && i < json_array_size(entries); i++)
            if (solvers == !strcmp(text_at(json_array_get(entries, i), "kind"), "solver"))
                status = restore_entry(engine, json_array_get(entries, i), err);
    return status;
}

/* Rank 0 reads it for all. */
static Status fetch_manifest(Engine *engine, char **text, size_t *size, Error *err)
{
    Context *context = engine->context;
    Status status =
        context->rank ? STATUS_OK : text_file_read(engine->state->manifest, MANIFEST_BYTES, text, size, err);

    if ((status = comm_agree(context, status, err)) != STATUS_OK)
        return status;
    comm_broadcast(context, size, sizeof *size);
    if (context->rank)
        *text = malloc(*size + 1);
    status = comm_agree(context, *text ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for the manifest"), err);
    if (status == STATUS_OK)
        comm_broadcast(context, *text, *size + 1);
    return status;
}

Status state_restore(Engine *engine, Error *err)
{
    json_t *manifest = NULL;
    char *text = NULL;
    size_t size = 0;
    double started = seconds_now();

    if (!engine->state)
        return STATUS_OK;

    Status status = fetch_manifest(engine, &text, &size, err);
    if (status == STATUS_OK && text)
        status = comm_agree(engine->context, manifest_parse(engine->state->manifest, text, size, &manifest, err), err);
    if (status == STATUS_OK)
        status = state_restore_objects(engine, manifest, err);
    if (status == STATUS_OK && engine->context->rank == 0) {
        state_sweep(engine, manifest);
        log_event(engine->log, LOG_INFO, "read %zu saved objects in %.3f s", engine->object_count,
                  seconds_now() - started);
    }
    json_decref(manifest);
    free(text);
    return status;
}
