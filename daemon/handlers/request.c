/* Failing a request, finding its objects and filling its result. */
#include "daemon/handlers/request.h"

#include "daemon/objects/kinds.h"
#include "daemon/objects/solver.h"

void request_fail(Request *request, Status status, const char *format, ...)
{
    va_list arguments;

    if (!request_ok(request))
        return;
    va_start(arguments, format);
    vsnprintf(request->err->message, sizeof request->err->message, format, arguments);
    va_end(arguments);
    request->status = request->err->status = status;
}

bool request_adopt(Request *request, Status status)
{
    if (request_ok(request))
        request->status = status;
    return request_ok(request);
}

bool request_agree(Request *request, Status status)
{
    return request_adopt(request, comm_agree(request->group, status, request->err));
}

static const char *first_kind_name(unsigned kinds)
{
    return object_type((ObjectKind)__builtin_ctz(kinds))->description;
}

Object *request_find(Request *request, uint64_t handle, unsigned kinds)
{
    Object *object = object_get(request->registry, handle);

    if (handle && handle >> SERIAL_BITS != request->replica->instance >> SERIAL_BITS)
        request_fail(request, STATUS_STALE, "the handle is stale: it comes from another run of the daemon");
    else if (!object || !object_is_readable(object, request->caller))
        request_fail(request, STATUS_NOT_FOUND,
                     "you have no object with this handle: it may have been removed or replaced, or have ended with "
                     "its client's lease");
    else if (!(kinds & KINDS(object->type->kind)))
        request_fail(request, STATUS_INVALID, "the handle is that of %s, where %s is expected",
                     object->type->description, first_kind_name(kinds));
    if (!request_ok(request))
        return NULL;
    if (request->envelope && object && object->name[0] && !request->envelope->subject[0])
        object_label(object, request->caller, request->envelope->subject);
    return object;
}

Object *request_update(Request *request, uint64_t handle, unsigned kinds)
{
    Object *object = request_find(request, handle, kinds);

    if (!object || caller_sees(request->caller, object->owner->name))
        return object;
    request_fail(request, STATUS_DENIED, "%s/%s is shared read-only; make a copy to change it", object->owner->name,
                 object->name);
    return NULL;
}

static Object *settled(Request *request, Object *object)
{
    if (object && object->type->settle && !request_adopt(request, object->type->settle(object, request->err)))
        return NULL;
    return object;
}

Object *request_read(Request *request, uint64_t handle, unsigned kinds)
{
    return settled(request, request_find(request, handle, kinds));
}

Object *request_write(Request *request, uint64_t handle, unsigned kinds)
{
    return settled(request, request_update(request, handle, kinds));
}

MatrixObject *matrix_to_read(Request *request, uint64_t handle)
{
    return as_matrix(request_read(request, handle, KINDS(OBJECT_MATRIX)));
}

MatrixObject *matrix_to_write(Request *request, uint64_t handle)
{
    return as_matrix(request_write(request, handle, KINDS(OBJECT_MATRIX)));
}

VectorObject *vector_to_read(Request *request, uint64_t handle)
{
    return as_vector(request_read(request, handle, KINDS(OBJECT_VECTOR)));
}

VectorObject *vector_to_write(Request *request, uint64_t handle)
{
    return as_vector(request_write(request, handle, KINDS(OBJECT_VECTOR)));
}

MatrixObject *matrix_of_system(Request *request, Object *system)
{
    if (!as_solver(system))
        return as_matrix(system);

    MatrixObject *a = solver_object_matrix(as_solver(system));
    if (!a || !object_is_readable(&a->base, request->caller))
        request_fail(request, STATUS_NOT_FOUND, "the solver's matrix is gone, or is no longer shared with you");
    return request_ok(request) ? as_matrix(settled(request, (Object *)a)) : NULL;
}

JobRecord *request_job(Request *request, uint64_t id)
{
    JobView *job = job_view_find(request->replica->channel->jobs, request->caller, id, request->err);

    request_adopt(request, job ? STATUS_OK : STATUS_NOT_FOUND);
    return (JobRecord *)job;
}

Object *request_create(Request *request, const ObjectType *type)
{
    if (!request_ok(request))
        return NULL;

    Object *object = object_create(request->registry, type, request->tenant, request->caller->session, request->err);
    if (object)
        request->result->handle = object->handle;
    else
        request->status = request->err->status;
    return object;
}

Vector *request_hold(Request *request, Vector *vector)
{
    if (vector)
        request->temporaries[request->temporary_count++] = vector;
    return vector;
}

static void *note_starvation(Request *request, void *memory)
{
    request->starved |= !memory;
    return memory;
}

void *result_alloc(Request *request, size_t bytes)
{
    return request->envelope ? note_starvation(request, arena_alloc(&request->envelope->arena, bytes)) : NULL;
}

void *result_message(Request *request, const ProtobufCMessageDescriptor *descriptor)
{
    return request->envelope ? note_starvation(request, arena_message(&request->envelope->arena, descriptor)) : NULL;
}

char *result_text(Request *request, const char *text)
{
    return request->envelope ? note_starvation(request, text ? arena_text(&request->envelope->arena, text) : NULL)
                             : NULL;
}

void result_numbers(Request *request, const Number *numbers, size_t count)
{
    Sparsed__Number **list = result_alloc(request, count * sizeof(void *));
    Sparsed__Number *items = result_alloc(request, count * sizeof *items);

    if (!list || !items)
        return;
    for (size_t i = 0; i < count; i++) {
        sparsed__number__init(list[i] = &items[i]);
        items[i].re = numbers[i].re;
        items[i].im = numbers[i].im;
    }
    request->result->numbers = list;
    request->result->n_numbers = count;
}
