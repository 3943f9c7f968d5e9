/* Decodes and checks a request, and encodes its reply. */
#include "daemon/channel/envelope.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "rpc/text.h"

static const int64_t TENANT_WINDOW_BYTES = (int64_t)4 << 30;

enum {
    TEXT_BYTES = 1024,
    READING_SECONDS = 2,
};

Envelope *envelope_new(Message *message)
{
    Envelope *envelope = patient_alloc(sizeof *envelope);

    if (!envelope) {
        message_free(message);
        return NULL;
    }
    *envelope = (Envelope){.in = message, .arrived = seconds_now(), .arena.limit = DECODED_BYTES};
    return envelope;
}

void envelope_destroy(Envelope *envelope)
{
    if (!envelope)
        return;
    meter_add(envelope->window, -(int64_t)envelope->bytes_in);
    meter_add(envelope->unanswered, -1);
    meter_add(envelope->queued, -(int64_t)envelope->bytes_in);
    meter_release(envelope->queued);
    meter_release(envelope->window);
    meter_release(envelope->unanswered);
    message_free(envelope->in);
    message_free(envelope->out);
    arena_free(&envelope->arena);
    free(envelope);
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
    for (size_t i = 0; i < request->n_commands; i++)
        if (!request->commands[i]->kind_case || !request->commands[i]->hello) /* all kinds share that pointer */
            return fail(err, STATUS_INVALID, "command %zu of the request is empty", i);
    return STATUS_OK;
}

static Status make_results(Envelope *envelope)
{
    envelope->arena.limit = RESULT_BYTES;
    envelope->results = arena_alloc(&envelope->arena, envelope->request->n_commands * sizeof *envelope->results);
    if (!envelope->results)
        return fail(&envelope->err, STATUS_NO_MEMORY, "no memory for the reply");
    for (size_t i = 0; i < envelope->request->n_commands; i++)
        sparsed__result__init(&envelope->results[i]);
    return STATUS_OK;
}

Status envelope_decode(Envelope *envelope)
{
    Error *err = &envelope->err;
    size_t size;
    const void *header = message_header(envelope->in, &size);

    envelope->bytes_in = size + message_bytes(envelope->in);
    envelope->request = arena_unpack(&envelope->arena, &sparsed__request__descriptor, header, size);
    if (size > WIRE_HEADER_BYTES)
        return fail(err, STATUS_LIMIT, "the header has %zu bytes, and the limit is %d", size, WIRE_HEADER_BYTES);
    if (!envelope->request)
        return fail(err, STATUS_INVALID, "the first frame is not a sparsed Request");
    if (envelope->request->version != WIRE_VERSION)
        return fail(err, STATUS_UNSUPPORTED, "the request has protocol version %" PRIu32 ", and this daemon speaks %d",
                    envelope->request->version, WIRE_VERSION);
    if (message_frames(envelope->in) > WIRE_FRAMES || message_bytes(envelope->in) > WIRE_MESSAGE_BYTES)
        return fail(err, STATUS_LIMIT, "the request has %zu arrays of %zu bytes, and the limits are %d and %d",
                    message_frames(envelope->in), message_bytes(envelope->in), WIRE_FRAMES, WIRE_MESSAGE_BYTES);

    Status status = check_message(&envelope->request->base, err);
    if (status == STATUS_OK)
        status = check_commands(envelope->request, err);
    return status == STATUS_OK ? make_results(envelope) : status;
}

Status envelope_admit(Envelope *envelope, Meter *window, Meter *unanswered, Meter *queued)
{
    envelope->queued = meter_retain(queued);
    meter_add(queued, (int64_t)envelope->bytes_in);
    envelope->window = meter_retain(window);
    envelope->unanswered = meter_retain(unanswered);
    meter_add(window, (int64_t)envelope->bytes_in);
    meter_add(unanswered, 1);
    envelope->out = message_new(window);
    return envelope->out ? STATUS_OK : fail(&envelope->err, STATUS_NO_MEMORY, "no memory for the reply");
}

Status envelope_check_windows(const Envelope *envelope, const Meter *window, size_t more, int allowance, Error *err)
{
    if (meter_bytes(window) + (int64_t)more > (int64_t)allowance * WIRE_WINDOW_BYTES)
        return fail(err, STATUS_LIMIT, "the client has more than %d MiB in requests under way and unread replies",
                    WIRE_WINDOW_BYTES >> 20);
    if (meter_bytes(meter_parent(window)) + (int64_t)more > allowance * TENANT_WINDOW_BYTES)
        return fail(err, STATUS_LIMIT, "%s has more than %" PRId64 " GiB in requests under way and unread replies",
                    envelope->caller.tenant, TENANT_WINDOW_BYTES >> 30);
    return STATUS_OK;
}

/* What is left for its tenant's replies. */
static int64_t room_for_replies(const Envelope *envelope)
{
    const Meter *tenant = meter_parent(envelope->window);

    return meter_limit(tenant) - (meter_bytes(tenant) - meter_bytes(envelope->queued));
}

bool envelope_awaits_readers(const Envelope *envelope, double now)
{
    return room_for_replies(envelope) < WIRE_MESSAGE_BYTES && now < envelope->arrived + READING_SECONDS;
}

Status envelope_add_frame(Envelope *envelope, size_t bytes, void **data, Error *err)
{
    if (message_frames(envelope->out) == WIRE_FRAMES || message_bytes(envelope->out) + bytes > WIRE_MESSAGE_BYTES)
        return fail(err, STATUS_LIMIT, "a reply holds at most %d arrays, of %d MiB together", WIRE_FRAMES,
                    WIRE_MESSAGE_BYTES >> 20);
    if (envelope->window && envelope_check_windows(envelope, envelope->window, bytes, 1, err) != STATUS_OK)
        return STATUS_LIMIT;
    if (bytes > WIRE_HEADER_BYTES && room_for_replies(envelope) < (int64_t)bytes)
        return fail(err, STATUS_LIMIT, "%s has no memory left for more unread replies", envelope->caller.tenant);
    return (*data = message_add(envelope->out, bytes)) ? STATUS_OK
                                                       : fail(err, STATUS_NO_MEMORY, "no memory for the reply");
}

uint64_t envelope_resumed(const Envelope *envelope)
{
    return envelope->wait.kind == WAIT_JOB || envelope->wait.kind == WAIT_MOMENT ? envelope->wait.id : 0;
}

const Sparsed__Command *envelope_command(const Envelope *envelope)
{
    return envelope->request && envelope->done < envelope->request->n_commands
               ? envelope->request->commands[envelope->done]
               : NULL;
}

const char *command_name(Sparsed__Command__KindCase kind)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(&sparsed__command__descriptor, kind);

    return field ? field->name : NULL;
}

const char *envelope_name(const Envelope *envelope)
{
    size_t count = envelope->request ? envelope->request->n_commands : 0;
    const char *name = count == 1 ? command_name(envelope->request->commands[0]->kind_case) : NULL;

    return count > 1 ? "batch" : name ? name : "unknown";
}

Message *envelope_reply(Envelope *envelope, uint64_t instance)
{
    Sparsed__Reply reply = SPARSED__REPLY__INIT;
    Sparsed__Result *results[WIRE_COMMANDS];
    Message *message = envelope->out ? envelope->out : message_new(NULL);

    envelope->out = NULL;
    reply.n_results = envelope->done + envelope->failure_has_result;
    reply.results = results;
    for (size_t i = 0; i < reply.n_results; i++)
        results[i] = &envelope->results[i];
    if (sparsed__reply__get_packed_size(&reply) > WIRE_FRAME_BYTES - 2 * ERROR_MESSAGE_SIZE) {
        error_set(&envelope->err, STATUS_LIMIT, "the request ran, but its results exceed %d bytes", WIRE_FRAME_BYTES);
        reply.n_results = 0;
    }
    text_clean(envelope->err.message);
    reply.version = WIRE_VERSION;
    reply.id = envelope->request ? envelope->request->id : 0;
    reply.instance = instance;
    reply.status = (Sparsed__Status)envelope->err.status;
    reply.message = envelope->err.status == STATUS_OK ? "" : envelope->err.message;
    if (message && message_set_header(message, &reply.base))
        return message;
    message_free(message);
    return NULL;
}
