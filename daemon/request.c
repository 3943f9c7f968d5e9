/* Runs a command's handler on every rank, tries again after evicting set-ups, and rolls a failure back. */
#include "daemon/request.h"

#include <inttypes.h>
#include <string.h>

void request_begin(Request *request, Engine *engine, const Caller *caller, const Sparsed__Command *command, Task *task,
                   Error *err)
{
    *request = (Request){.engine = engine,
                         .context = engine->context,
                         .caller = caller,
                         .tenant = engine_tenant(engine, caller->tenant, err),
                         .command = command,
                         .task = task,
                         .result = task ? &task->results[task->done] : &request->unsent,
                         .err = err,
                         .first_handle = engine->handles + 1};
    request->status = request->tenant ? STATUS_OK : STATUS_LIMIT;
}

static void release_temporaries(Request *request)
{
    while (request->temporary_count)
        vector_release(request->temporaries[--request->temporary_count]);
}

static void roll_back(Request *request, size_t frames)
{
    Engine *engine = request->engine;

    while (engine->object_count && engine->objects[engine->object_count - 1]->handle >= request->first_handle)
        object_destroy(engine, engine->objects[engine->object_count - 1]);
    request->wait = (Wait){0};
    if (request->task && !request->task->failure_has_result) {
        message_truncate(request->task->out, frames);
        sparsed__result__init(request->result);
    }
}

static void attempt(Request *request, Handler *handler)
{
    size_t frames = request->task ? message_frames(request->task->out) : 0;

    request->status = STATUS_OK;
    request->starved = false;
    request->context->device->account = &request->tenant->account;
    handler(request);
    release_temporaries(request);
    if (request->starved)
        request->status = fail(request->err, STATUS_NO_MEMORY, "no memory for the reply");
    else if (request->task)
        request->task->failure_has_result = !request_ok(request) && request->result->n_jobs;
    request->status = comm_agree(request->context, request->status, request->err);
    if (!request_ok(request))
        roll_back(request, frames);
}

static void attempt_with_eviction(Request *request, const RequestType *type)
{
    int tries = 0;

    do
        attempt(request, type->run);
    while (request->status == STATUS_NO_MEMORY && !(type->flags & ONCE)
           && evict_setups(request->engine, request->tenant, request->err, tries++, NULL));
}

Status request_run(Request *request, uint64_t resumed)
{
    const RequestType *type = request_type(request->command->kind_case);
    uint64_t changes = request->engine->changes;
    Task *task = request->task;

    request->resumed = resumed;
    if (request_ok(request) && resumed)
        attempt(request, type->resume);
    else if (request_ok(request))
        attempt_with_eviction(request, type);
    if (!task)
        return request->status;
    task->wait = request->wait;
    task->changed |= request->engine->changes != changes;
    task->done += request_ok(request) && (request->wait.kind == WAIT_NONE || !type->resume);
    if (!request_ok(request))
        error_set(&task->err, request->status, "%s", request->err->message);
    return request->status;
}

Status request_run_multiplies(Request *requests, size_t count)
{
    Status status = STATUS_OK;

    multiply_together(requests, count);
    for (Request *request = requests; request < requests + count; request++) {
        release_temporaries(request);
        status = request_ok(request) ? status : request->status;
    }
    for (Request *request = requests; request < requests + count; request++) {
        if (status != STATUS_OK)
            roll_back(request, 0);
        else if (request->task)
            request->task->done++;
    }
    return status;
}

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
    return request_adopt(request, comm_agree(request->context, status, request->err));
}

static const char *first_kind_name(unsigned kinds)
{
    return object_kind_name((ObjectKind)__builtin_ctz(kinds));
}

Object *request_read(Request *request, uint64_t handle, unsigned kinds)
{
    Object *object = object_get(request->engine, handle);

    if (handle && handle >> SERIAL_BITS != request->engine->instance >> SERIAL_BITS)
        request_fail(request, STATUS_STALE, "the handle is stale: it comes from another run of the daemon");
    else if (!object || !object_is_readable(object, request->caller))
        request_fail(request, STATUS_NOT_FOUND,
                     "you have no object with this handle: it may have been removed or replaced, or have ended with "
                     "its client's lease");
    else if (!(kinds & KINDS(object->kind)))
        request_fail(request, STATUS_INVALID, "the handle is that of %s, where %s is expected",
                     object_kind_name(object->kind), first_kind_name(kinds));
    if (!request_ok(request))
        return NULL;
    if (request->task && object && object->name[0] && !request->task->subject[0])
        object_label(object, request->caller, request->task->subject);
    return object;
}

Object *request_write(Request *request, uint64_t handle, unsigned kinds)
{
    Object *object = request_read(request, handle, kinds);

    if (!object || caller_sees(request->caller, object->owner->name))
        return object;
    request_fail(request, STATUS_DENIED, "%s/%s is shared read-only; make a copy to change it", object->owner->name,
                 object->name);
    return NULL;
}

Object *request_create(Request *request, ObjectKind kind)
{
    if (!request_ok(request))
        return NULL;

    Object *object = object_create(request->engine, kind, request->tenant, request->caller->session, request->err);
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
    return request->task ? note_starvation(request, arena_alloc(&request->task->arena, bytes)) : NULL;
}

void *result_message(Request *request, const ProtobufCMessageDescriptor *descriptor)
{
    return request->task ? note_starvation(request, arena_message(&request->task->arena, descriptor)) : NULL;
}

char *result_text(Request *request, const char *text)
{
    return request->task ? note_starvation(request, text ? arena_text(&request->task->arena, text) : NULL) : NULL;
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
