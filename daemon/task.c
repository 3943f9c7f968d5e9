/* Decodes and checks a request, and encodes its reply. */
#include "daemon/task.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/requests.h"
#include "rpc/text.h"

static const int64_t TENANT_WINDOW_BYTES = (int64_t)4 << 30;

enum {
    RESULT_BYTES = 32 << 20,
    TEXT_BYTES = 1024,
};

Task *task_new(Message *message)
{
    Task *task = patient_alloc(sizeof *task);

    if (!task) {
        message_free(message);
        return NULL;
    }
    *task = (Task){.in = message, .arrived = seconds_now(), .arena.limit = DECODED_BYTES};
    return task;
}

void task_destroy(Task *task)
{
    if (!task)
        return;
    meter_add(task->window, -(int64_t)task->bytes_in);
    meter_add(task->unanswered, -1);
    meter_release(task->window);
    meter_release(task->unanswered);
    message_free(task->in);
    message_free(task->out);
    arena_free(&task->arena);
    free(task);
}

static Status check_message(const ProtobufCMessage *message, Error *err);

static Status check_value(const ProtobufCFieldDescriptor *field, const void *value, Error *err)
{
    const char *text = field->type == PROTOBUF_C_TYPE_STRING ? *(char *const *)value : "";

    if (strlen(text) > TEXT_BYTES)
        return fail(err, STATUS_LIMIT, "the %s is longer than %d bytes", field->name, TEXT_BYTES);
    if (!text_is_clean(text))
        return fail(err, STATUS_INVALID, "the %s holds a control character or is not UTF-8", field->name);
    if (field->type == PROTOBUF_C_TYPE_ENUM
        && !protobuf_c_enum_descriptor_get_value(field->descriptor, *(const int *)value))
        return fail(err, STATUS_INVALID, "there is no %s with the number %d", field->name, *(const int *)value);
    if (field->type == PROTOBUF_C_TYPE_DOUBLE && !isfinite(*(const double *)value))
        return fail(err, STATUS_INVALID, "%s is NaN or infinite", strlen(field->name) > 2 ? field->name : "a scalar");
    if (field->type == PROTOBUF_C_TYPE_MESSAGE && *(ProtobufCMessage *const *)value)
        return check_message(*(ProtobufCMessage *const *)value, err);
    return STATUS_OK;
}

/* In a request only messages are repeated. */
static Status check_field(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field, Error *err)
{
    const void *value = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    Status status = STATUS_OK;

    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id)
        return STATUS_OK;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return check_value(field, value, err);
    for (size_t i = 0; status == STATUS_OK && i < *(const size_t *)quantifier; i++)
        status = check_value(field, *(ProtobufCMessage * *const *)value + i, err);
    return status;
}

/* An unknown field may be an option whose neglect would give a wrong answer, so it is refused. */
static Status check_message(const ProtobufCMessage *message, Error *err)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    Status status = STATUS_OK;

    if (message->n_unknown_fields)
        return fail(err, STATUS_UNSUPPORTED, "sparsed %s does not know field %" PRIu32 " of %s", SPARSED_VERSION,
                    message->unknown_fields[0].tag, descriptor->short_name);
    for (unsigned i = 0; status == STATUS_OK && i < descriptor->n_fields; i++)
        status = check_field(message, &descriptor->fields[i], err);
    return status;
}

static Status check_commands(const Sparsed__Request *request, Error *err)
{
    if (!request->n_commands)
        return fail(err, STATUS_INVALID, "the request has no command");
    if (request->n_commands > WIRE_COMMANDS)
        return fail(err, STATUS_LIMIT, "the request has %zu commands, and the limit is %d", request->n_commands,
                    WIRE_COMMANDS);
    for (size_t i = 0; i < request->n_commands; i++) {
        const RequestType *type = request_type(request->commands[i]->kind_case);

        if (!type || !request->commands[i]->hello)
            return fail(err, STATUS_INVALID, "command %zu of the request is empty", i);
        if ((type->answer || type->flags & ALONE) && request->n_commands > 1)
            return fail(err, STATUS_INVALID, "%s must be the only command of its request", type->name);
    }
    return STATUS_OK;
}

static Status make_results(Task *task)
{
    task->arena.limit = RESULT_BYTES;
    task->results = arena_alloc(&task->arena, task->request->n_commands * sizeof *task->results);
    if (!task->results)
        return fail(&task->err, STATUS_NO_MEMORY, "no memory for the reply");
    for (size_t i = 0; i < task->request->n_commands; i++)
        sparsed__result__init(&task->results[i]);
    return STATUS_OK;
}

Status task_decode(Task *task)
{
    Error *err = &task->err;
    size_t size;
    const void *header = message_header(task->in, &size);

    task->bytes_in = size + message_bytes(task->in);
    task->request = arena_unpack(&task->arena, &sparsed__request__descriptor, header, size);
    if (size > WIRE_HEADER_BYTES)
        return fail(err, STATUS_LIMIT, "the header has %zu bytes, and the limit is %d", size, WIRE_HEADER_BYTES);
    if (!task->request)
        return fail(err, STATUS_INVALID, "the first frame is not a sparsed Request");
    if (task->request->version != WIRE_VERSION)
        return fail(err, STATUS_UNSUPPORTED, "the request has protocol version %" PRIu32 ", and this daemon speaks %d",
                    task->request->version, WIRE_VERSION);
    if (message_frames(task->in) > WIRE_FRAMES || message_bytes(task->in) > WIRE_MESSAGE_BYTES)
        return fail(err, STATUS_LIMIT, "the request has %zu arrays of %zu bytes, and the limits are %d and %d",
                    message_frames(task->in), message_bytes(task->in), WIRE_FRAMES, WIRE_MESSAGE_BYTES);

    Status status = check_message(&task->request->base, err);
    if (status == STATUS_OK)
        status = check_commands(task->request, err);
    return status == STATUS_OK ? make_results(task) : status;
}

Status task_admit(Task *task, Meter *window, Meter *unanswered)
{
    task->window = meter_retain(window);
    task->unanswered = meter_retain(unanswered);
    meter_add(window, (int64_t)task->bytes_in);
    meter_add(unanswered, 1);
    task->out = message_new(window);
    return task->out ? STATUS_OK : fail(&task->err, STATUS_NO_MEMORY, "no memory for the reply");
}

Status task_check_windows(const Task *task, const Meter *window, size_t more, int allowance, Error *err)
{
    if (meter_bytes(window) + (int64_t)more > (int64_t)allowance * WIRE_WINDOW_BYTES)
        return fail(err, STATUS_LIMIT, "the client has more than %d MiB in requests under way and unread replies",
                    WIRE_WINDOW_BYTES >> 20);
    if (meter_bytes(meter_parent(window)) + (int64_t)more > allowance * TENANT_WINDOW_BYTES)
        return fail(err, STATUS_LIMIT, "%s has more than %" PRId64 " GiB in requests under way and unread replies",
                    task->caller.tenant, TENANT_WINDOW_BYTES >> 30);
    return STATUS_OK;
}

const Sparsed__Command *task_command(const Task *task)
{
    return task->request && task->done < task->request->n_commands ? task->request->commands[task->done] : NULL;
}

const char *task_name(const Task *task)
{
    if (task->request && task->request->n_commands > 1)
        return "batch";

    const RequestType *type =
        task->request && task->request->n_commands ? request_type(task->request->commands[0]->kind_case) : NULL;
    return type ? type->name : "unknown";
}

Message *task_reply(Task *task, uint64_t instance)
{
    Sparsed__Reply reply = SPARSED__REPLY__INIT;
    Sparsed__Result *results[WIRE_COMMANDS];
    Message *message = task->out ? task->out : message_new(NULL);

    task->out = NULL;
    reply.n_results = task->done + task->failure_has_result;
    reply.results = results;
    for (size_t i = 0; i < reply.n_results; i++)
        results[i] = &task->results[i];
    if (sparsed__reply__get_packed_size(&reply) > WIRE_FRAME_BYTES - 2 * ERROR_MESSAGE_SIZE) {
        error_set(&task->err, STATUS_LIMIT, "the request ran, but its results exceed %d bytes", WIRE_FRAME_BYTES);
        reply.n_results = 0;
    }
    text_clean(task->err.message);
    reply.version = WIRE_VERSION;
    reply.id = task->request ? task->request->id : 0;
    reply.instance = instance;
    reply.status = (Sparsed__Status)task->err.status;
    reply.message = task->err.status == STATUS_OK ? "" : task->err.message;
    if (message && message_set_header(message, &reply.base))
        return message;
    message_free(message);
    return NULL;
}
