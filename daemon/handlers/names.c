/* Requests that name, find, describe, share and end objects. They run in the catalog. */
#include <string.h>

#include "daemon/handlers/handlers.h"
#include "daemon/objects/kinds.h"
#include "daemon/objects/unloaded.h"
#include "rpc/text.h"

static void note_subject(const Request *request, const char *name)
{
    if (request->envelope)
        snprintf(request->envelope->subject, sizeof request->envelope->subject, "%s", name);
}

/* NAME or OWNER/NAME. */
static Object *find_name(Request *request, const char *label)
{
    const char *slash = strchr(label, '/'), *name = slash ? slash + 1 : label;
    char owner[TENANT_SIZE + 1];
    Error cause;

    snprintf(owner, sizeof owner, "%.*s", slash ? (int)(slash - label) : TENANT_SIZE,
             slash ? label : request->caller->tenant);
    note_subject(request, label);
    if (text_check_name("name", name, WIRE_NAME_BYTES, &cause) || tenant_check_name(owner, &cause)) {
        request_fail(request, cause.status, "\"%.200s\" is neither NAME nor OWNER/NAME: %s", label, cause.message);
        return NULL;
    }

    Object *object = object_named(request->registry, owner, name);
    if (object && object_is_readable(object, request->caller))
        return object;
    request_fail(request, STATUS_NOT_FOUND, "nothing is named \"%s\"%s", label,
                 slash ? ", or it is not shared with you" : "");
    return NULL;
}

/* The owner's solvers for a matrix that is replaced by name go on with the new one, so its clients' claims must too. */
static void replace(Request *request, Object *old, Object *successor)
{
    Record *from = object_as(old, OBJECT_MATRIX), *to = object_as(successor, OBJECT_MATRIX);

    if (from && to) {
        claims_return(from->claims, request->caller);
        claims_override(from->claims, request->caller->session);
        claims_move(&from->claims, &to->claims);
    }
    for (size_t i = 0; from && to && i < request->registry->count; i++) {
        Record *solver = object_as(request->registry->objects[i], OBJECT_SOLVER);

        if (solver && solver->target == old->handle && solver->base.owner == old->owner)
            solver->target = successor->handle;
    }
    object_destroy(old);
}

/* An assembly is not yet a matrix or a vector, so its shape must tell. */
static bool assembly_resembles(const Object *object, const Record *old)
{
    const Summary *shape = &as_record(object)->summary;

    if (shape->kind != OBJECT_ASSEMBLY || !old)
        return false;
    if (old->summary.kind == OBJECT_VECTOR)
        return shape->columns == old->summary.columns;
    return old->summary.kind == OBJECT_MATRIX
           && (shape->rows == shape->columns || shape->columns == old->summary.columns);
}

static void check_same_kind(Request *request, const Object *object, const Object *old)
{
    ObjectKind kind = as_unloaded(old) ? as_unloaded(old)->was : old->type->kind;

    if (kind != object->type->kind && !assembly_resembles(object, as_record(old)))
        request_fail(request, STATUS_INVALID,
                     "\"%s\" is %s, which %s does not replace; choose another name, or remove it first", old->name,
                     object_type(kind)->description, object->type->description);
}

/* Entries that refer to each other are saved together. */
static void relabel_dependants(Request *request, const Record *record)
{
    const Record *matrix = record_matrix(&record->base);

    ledger_depend_on(matrix ? matrix->base.line : NULL);
    record_relabel_solvers(record);
    FOR_EACH_JOB_RECORD (job, &request->replica->roster)
        if (job->news.outputs.solution == record->base.handle || job->news.outputs.best == record->base.handle)
            ledger_touch(job->line);
}

void name_run(Request *request)
{
    const Sparsed__Name *command = request->command->name;
    Object *object = request_write(request, command->handle, NAMEABLE);

    note_subject(request, command->name);
    if (!object || !request_adopt(request, text_check_name("name", command->name, WIRE_NAME_BYTES, request->err)))
        return;

    const Record *matrix = record_matrix(object);
    Object *old = object_named(request->registry, object->owner->name, command->name);
    if (object->type->kind == OBJECT_SOLVER && (!matrix || !matrix->base.name[0] || &matrix->base == old))
        request_fail(request, STATUS_INVALID, "a named solver needs a matrix with a name of its own; name that first");
    if (old)
        check_same_kind(request, object, old);
    if (!request_ok(request)
        || !request_adopt(request, ledger_add(&request->replica->ledger, object, false, &object->line, request->err)))
        return;
    if (old && old != object)
        replace(request, old, object);
    snprintf(object->name, sizeof object->name, "%s", command->name);
    object_relabelled(object);
    relabel_dependants(request, as_record(object));
}

void open_run(Request *request)
{
    const Sparsed__Open *command = request->command->open;
    const Object *object = find_name(request, command->name);

    if (!object)
        return;
    if (as_unloaded(object))
        request_fail(request, STATUS_IO, "%s", as_unloaded(object)->cause.message);
    if (object->type->kind != (ObjectKind)command->kind)
        request_fail(request, STATUS_INVALID, "\"%s\" is %s, not %s", command->name, object->type->description,
                     object_type((ObjectKind)command->kind)->description);
    request->result->handle = object->handle;
}

static void destroy(Request *request, uint64_t handle)
{
    Object *object = request_write(request, handle, ~KINDS(OBJECT_PARTITION));

    if (object)
        object_destroy(object);
}

void destroy_run(Request *request)
{
    destroy(request, request->command->destroy->handle);
}

void remove_run(Request *request)
{
    const Object *object = find_name(request, request->command->remove->name);

    if (object)
        destroy(request, object->handle);
}

/* Appends to the result's list what the catalog knows. The object's group is then asked for the rest. */
static void describe(Request *request, const Object *object)
{
    Sparsed__ObjectInfo info = SPARSED__OBJECT_INFO__INIT;
    Sparsed__Result *result = request->result;
    char label[LABEL_SIZE];

    object_label(object, request->caller, label);
    info.handle = object->handle;
    info.kind = (Sparsed__Kind)object->type->kind;
    info.name = result_text(request, label);
    info.owner = object->owner->name;
    info.shared = object->reader_count > 0;
    if (caller_sees(request->caller, object->owner->name) && object->reader_count)
        info.shared_with = result_alloc(request, object->reader_count * sizeof *info.shared_with);
    for (size_t i = 0; info.shared_with && i < object->reader_count; i++)
        info.shared_with[info.n_shared_with++] = result_text(request, object->readers[i]);

    Sparsed__ObjectInfo *kept = result_alloc(request, sizeof info);
    if (kept && result->objects) {
        *kept = info;
        result->objects[result->n_objects++] = kept;
    }
}

void describe_run(Request *request)
{
    const Object *object = request_find(request, request->command->describe->handle, NAMEABLE);

    request->result->objects = result_alloc(request, sizeof(void *));
    if (object)
        describe(request, object);
}

void list_run(Request *request)
{
    const Registry *registry = request->registry;

    request->result->objects = result_alloc(request, registry->count * sizeof(void *));
    for (size_t i = 0; i < registry->count; i++) {
        const Object *object = registry->objects[i];

        if (object->name[0] && KINDS(object->type->kind) & NAMEABLE && object_is_readable(object, request->caller))
            describe(request, object);
    }
}

static void add_reader(Request *request, Object *matrix, const char *tenant)
{
    if (matrix->reader_count == READER_LIMIT)
        request_fail(request, STATUS_LIMIT, "a matrix is shared with at most %d tenants by name; share it with \"*\"",
                     READER_LIMIT);
    else if (request_agree(request, object_make_reader_room(matrix, request->err)))
        snprintf(matrix->readers[matrix->reader_count++], TENANT_SIZE, "%s", tenant);
}

/* Withdrawing from "*" withdraws from everyone. */
void share_run(Request *request)
{
    const Sparsed__Share *command = request->command->share;
    Object *matrix = request_write(request, command->matrix, KINDS(OBJECT_MATRIX));
    bool everyone = !strcmp(command->tenant, "*");
    size_t position = 0;

    if (!matrix || (!everyone && !request_adopt(request, tenant_check_name(command->tenant, request->err))))
        return;
    while (position < matrix->reader_count && strcmp(matrix->readers[position], command->tenant) != 0)
        position++;
    if (!matrix->name[0])
        request_fail(request, STATUS_INVALID, "only a named matrix can be shared; name it first");
    else if (command->withdraw && everyone)
        matrix->reader_count = 0;
    else if (command->withdraw && position < matrix->reader_count)
        memmove(matrix->readers[position], matrix->readers[--matrix->reader_count], TENANT_SIZE);
    else if (!command->withdraw && position == matrix->reader_count)
        add_reader(request, matrix, command->tenant);
    if (request_ok(request))
        object_relabelled(matrix);
}
