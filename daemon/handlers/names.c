/* Requests that name, find, describe, share and end objects. */
#include <string.h>

#include "daemon/front/identity.h"
#include "daemon/operands.h"
#include "daemon/state/state.h"
#include "rpc/text.h"

static void note_subject(const Request *request, const char *name)
{
    if (request->task)
        snprintf(request->task->subject, sizeof request->task->subject, "%s", name);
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

    Object *object = object_named(request->engine, owner, name);
    if (object && object_is_readable(object, request->caller))
        return object;
    request_fail(request, STATUS_NOT_FOUND, "nothing is named \"%s\"%s", label,
                 slash ? ", or it is not shared with you" : "");
    return NULL;
}

/* Solvers of a matrix that is replaced by name go on with the new one, if they are its owner's. */
static void replace(Request *request, Object *old, Object *successor)
{
    Engine *engine = request->engine;

    claims_override(old->claims, request->caller->session);
    claims_move(&old->claims, &successor->claims);
    for (size_t i = 0; successor->kind == OBJECT_MATRIX && i < engine->object_count; i++) {
        Object *solver = engine->objects[i];

        if (solver->kind == OBJECT_SOLVER && solver->target == old->handle && solver->owner == old->owner)
            solver->target = successor->handle;
    }
    object_destroy(engine, old);
}

/* An assembly is not yet a matrix or a vector, so its shape must tell. */
static bool assembly_resembles(const Object *assembly, const Object *old)
{
    AssemblyInfo shape = assembly_info(assembly->assembly);

    if (old->kind == OBJECT_VECTOR)
        return shape.columns == old->vector->columns;
    return old->kind == OBJECT_MATRIX
           && (shape.rows == shape.columns || shape.columns == old->matrix->pattern->column_layout->size);
}

static void check_same_kind(Request *request, const Object *object, const Object *old)
{
    ObjectKind kind = old->kind == OBJECT_UNLOADED ? state_unloaded_kind(old) : old->kind;

    if (kind != object->kind && (object->kind != OBJECT_ASSEMBLY || !assembly_resembles(object, old)))
        request_fail(request, STATUS_INVALID,
                     "\"%s\" is %s, which %s does not replace; choose another name, or remove it first", old->name,
                     object_kind_name(kind), object_kind_name(object->kind));
}

void name_run(Request *request)
{
    const Sparsed__Name *command = request->command->name;
    Object *object = request_write(request, command->handle, NAMEABLE);

    note_subject(request, command->name);
    if (!object || !request_adopt(request, text_check_name("name", command->name, WIRE_NAME_BYTES, request->err)))
        return;

    const Object *matrix = object->kind == OBJECT_SOLVER ? object_get(request->engine, object->target) : NULL;
    Object *old = object_named(request->engine, object->owner->name, command->name);
    if (object->kind == OBJECT_SOLVER && (!matrix || !matrix->name[0] || matrix == old))
        request_fail(request, STATUS_INVALID, "a named solver needs a matrix with a name of its own; name that first");
    if (old)
        check_same_kind(request, object, old);
    if (!request_ok(request))
        return;
    if (old && old != object)
        replace(request, old, object);
    snprintf(object->name, sizeof object->name, "%s", command->name);
    object_relabelled(request->engine, object);
}

void open_run(Request *request)
{
    const Sparsed__Open *command = request->command->open;
    const Object *object = find_name(request, command->name);

    if (!object)
        return;
    if (object->kind == OBJECT_UNLOADED)
        request_fail(request, STATUS_IO, "%s", state_unloaded_cause(object));
    if (object->kind != (ObjectKind)command->kind)
        request_fail(request, STATUS_INVALID, "\"%s\" is %s, not %s", command->name, object_kind_name(object->kind),
                     object_kind_name((ObjectKind)command->kind));
    request->result->handle = object->handle;
}

static void destroy(Request *request, uint64_t handle)
{
    Object *object = request_write(request, handle, ~KINDS(OBJECT_PARTITION));

    if (object)
        object_destroy(request->engine, object);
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

static void describe_plan(const Assembly *assembly, Sparsed__ObjectInfo *info)
{
    AssemblyInfo plan = assembly_info(assembly);

    info->type = (Sparsed__Type)plan.type;
    info->rows = plan.rows;
    info->cols = plan.columns;
    info->parts = plan.parts;
    info->entries = plan.entries;
    info->sent_entries = plan.sent_entries;
    info->plan_bytes = plan.bytes;
    info->bytes += plan.bytes;
}

static void describe_matrix(const Matrix *matrix, Sparsed__ObjectInfo *info)
{
    MatrixInfo about = matrix_info(matrix);

    info->type = (Sparsed__Type)about.type;
    info->rows = about.rows;
    info->cols = about.columns;
    info->nnz = about.entries;
    info->bytes += about.bytes;
    info->format = (Sparsed__Format)about.a_format.format;
    info->offdiag_format = (Sparsed__Format)about.b_format.format;
    info->ranks_used = about.ranks_used;
    info->offdiag_nnz = about.b_entries;
    info->halo = about.halo_size;
    info->padding = about.stored - about.entries;
    info->pattern_version = about.pattern_version;
    info->value_version = about.values_version;
}

static void describe_vector(const Vector *vector, Sparsed__ObjectInfo *info)
{
    info->type = (Sparsed__Type)vector->type;
    info->rows = vector->layout->size;
    info->cols = vector->columns;
    info->nnz = info->rows * info->cols;
    info->bytes += info->nnz * (int64_t)scalar_size(vector->type);
    info->ranks_used = vector->layout->ranks_used;
}

/* A solver has the shape of op(A), and shows what new values for A must match. */
static void describe_solver(const Request *request, const Object *solver, Sparsed__ObjectInfo *info)
{
    const Object *a = object_get(request->engine, solver->target);

    info->bytes = object_cached_bytes(solver);
    if (!a || !object_is_readable(a, request->caller))
        return;
    if (a->assembly) {
        info->parts = assembly_info(a->assembly).parts;
        info->entries = assembly_info(a->assembly).entries;
    }
    info->fingerprint = a->fingerprint;
    info->type = (Sparsed__Type)a->matrix->type;
    info->rows = extent_of_range(a->matrix, solver->defaults.operation).rows;
    info->cols = extent_of_domain(a->matrix, solver->defaults.operation).rows;
}

/* Collective. Appends to the result's list. */
static void describe(Request *request, const Object *object)
{
    Sparsed__ObjectInfo info = SPARSED__OBJECT_INFO__INIT;
    Sparsed__Result *result = request->result;
    char label[TENANT_SIZE + NAME_SIZE];

    object_label(object, request->caller, label);
    info.handle = object->handle;
    info.kind = (Sparsed__Kind)object->kind;
    info.name = result_text(request, label);
    info.owner = object->owner->name;
    info.fingerprint = object->fingerprint;
    info.shared = object->reader_count > 0;
    if (object->assembly)
        describe_plan(object->assembly, &info);
    if (object->matrix)
        describe_matrix(object->matrix, &info);
    if (object->vector)
        describe_vector(object->vector, &info);
    if (object->kind == OBJECT_SOLVER)
        describe_solver(request, object, &info);

    Sparsed__ObjectInfo *kept = result_alloc(request, sizeof info);
    if (kept && result->objects) {
        *kept = info;
        result->objects[result->n_objects++] = kept;
    }
}

void describe_run(Request *request)
{
    const Object *object = request_read(request, request->command->describe->handle, NAMEABLE);

    request->result->objects = result_alloc(request, sizeof(void *));
    if (object)
        describe(request, object);
}

void list_run(Request *request)
{
    const Engine *engine = request->engine;

    request->result->objects = result_alloc(request, engine->object_count * sizeof(void *));
    for (size_t i = 0; i < engine->object_count; i++) {
        const Object *object = engine->objects[i];

        if (object->name[0] && KINDS(object->kind) & NAMEABLE && object_is_readable(object, request->caller))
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
        object_relabelled(request->engine, matrix);
}
