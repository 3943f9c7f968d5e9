/* Either side may lack memory for what the other sends. It then drops the bytes, so that the two stay in step. */
#include "daemon/ranks/relay.h"

#include <stdlib.h>

#include "daemon/handlers/dispatch.h"
#include "daemon/handlers/operands.h"
#include "dist/comm/comm.h"

enum {
    RESULT_FRAMES = 3,
    SMALL_RESULT_BYTES = 4 << 10,
    REPORT_RESULT_BYTES = 48 << 10,
    LONGEST_REPORT_BYTES = 2 << 20, /* unpacked, with every column and the whole history */
};

typedef struct {
    Error err;
    Wait wait;
    bool awaits_memory, is_done, has_result;
    size_t result_size, frame_count, frame_sizes[RESULT_FRAMES];
    size_t written[CARGO_ARRAYS]; /* the bytes of each output in a shared buffer */
} Outcome;

/* The size of each array, or -1 for one that is not there. */
typedef int64_t Sizes[CARGO_ARRAYS];

void relay_send_cargo(Group *world, int leader, const Cargo *cargo)
{
    Sizes sizes;

    for (size_t i = 0; i < cargo->array_count; i++)
        sizes[i] = cargo->arrays[i].is_present ? (int64_t)cargo->arrays[i].size : -1;
    comm_send(world, leader, sizes, cargo->array_count * sizeof *sizes);
    for (const CargoArray *item = cargo->arrays; item < cargo->arrays + cargo->array_count; item++)
        if (item->is_present && !item->is_output) {
            cargo_from_device(world->device, item);
            comm_offer(world, leader, item->data, item->size);
        }
}

bool relay_open(Relay *relay, Group *world, Cargo *cargo)
{
    Sizes sizes;

    *relay = (Relay){.envelope = {.out = message_new(NULL), .arena.limit = RESULT_BYTES, .results = &relay->result},
                     .result = SPARSED__RESULT__INIT,
                     .cargo = cargo};

    bool is_whole = relay->envelope.out != NULL;
    comm_receive(world, 0, sizes, cargo->array_count * sizeof *sizes);
    for (size_t i = 0; i < cargo->array_count; i++) {
        CargoArray *item = &cargo->arrays[i];

        if (sizes[i] < 0)
            continue;
        item->is_present = true;
        item->size = (size_t)sizes[i];
        item->data = host_alloc(item->size, 1);
        is_whole &= item->data != NULL;
        if (!item->is_output)
            comm_accept(world, 0, item->data, item->size);
    }
    return is_whole;
}

/* Fills the outcome, and gives the packed result: in the payload if it fits, or else from malloc(). */
static uint8_t *pack_outcome(Relay *relay, uint8_t *payload, Outcome *outcome)
{
    Envelope *envelope = &relay->envelope;
    size_t size = sparsed__result__get_packed_size(&relay->result);
    uint8_t *packed = size <= PAYLOAD_BYTES ? payload : malloc(size);

    *outcome = (Outcome){.err = envelope->err, .wait = envelope->wait};
    if (!packed) {
        error_set(&outcome->err, STATUS_NO_MEMORY, "the command ran, but there is no memory for its result");
        return NULL;
    }
    outcome->awaits_memory = relay->envelope.awaits_memory;
    outcome->is_done = envelope->done;
    outcome->has_result = envelope->failure_has_result;
    outcome->result_size = sparsed__result__pack(&relay->result, packed);
    outcome->frame_count = relay->result.n_arrays;
    for (size_t i = 0; i < outcome->frame_count; i++)
        message_frame(envelope->out, i, &outcome->frame_sizes[i]);
    for (size_t i = 0; (outcome->is_done || outcome->has_result) && i < relay->cargo->array_count; i++)
        outcome->written[i] = relay->cargo->arrays[i].is_written ? relay->cargo->arrays[i].size : 0;
    return packed;
}

void relay_close(Relay *relay, Group *world, uint8_t *payload)
{
    Outcome outcome;
    uint8_t *packed = pack_outcome(relay, payload, &outcome);

    comm_send(world, 0, &outcome, sizeof outcome);
    comm_offer(world, 0, packed, outcome.result_size);
    for (size_t i = 0, size; i < outcome.frame_count; i++)
        comm_offer(world, 0, message_frame(relay->envelope.out, i, &size), outcome.frame_sizes[i]);
    for (size_t i = 0; i < relay->cargo->array_count; i++) {
        comm_offer(world, 0, relay->cargo->arrays[i].data, outcome.written[i]);
        host_free(relay->cargo->arrays[i].data);
    }
    if (packed != payload)
        free(packed);
    message_free(relay->envelope.out);
    arena_free(&relay->envelope.arena);
}

/* A command that writes a resident vector must get its report, however long that is. Memory that a short one does not
 * touch costs nothing. */
static size_t bytes_to_reserve(const Envelope *envelope)
{
    const Sparsed__Command *command = envelope_command(envelope);

    if (command->kind_case == SPARSED__COMMAND__KIND_JOB_COLLECT)
        return operand_is_resident(command->job_collect->x) ? LONGEST_REPORT_BYTES : REPORT_RESULT_BYTES;
    if (command->kind_case != SPARSED__COMMAND__KIND_SOLVE || !envelope_resumed(envelope))
        return SMALL_RESULT_BYTES;
    return operand_is_resident(command->solve->x) || operand_is_resident(command->solve->best) ? LONGEST_REPORT_BYTES
                                                                                               : REPORT_RESULT_BYTES;
}

Status relay_reserve(Envelope *envelope, Error *err)
{
    if (envelope->wait.kind == WAIT_MOMENT || arena_reserve(&envelope->arena, bytes_to_reserve(envelope)))
        return STATUS_OK;
    return fail(err, STATUS_NO_MEMORY, "no memory for the reply");
}

static void receive_result(Request *request, uint8_t *payload, int leader, size_t size)
{
    uint8_t *packed = size <= PAYLOAD_BYTES ? payload : malloc(size);

    comm_accept(request->replica->group, leader, packed, size);

    const Sparsed__Result *result =
        packed ? arena_unpack(&request->envelope->arena, &sparsed__result__descriptor, packed, size) : NULL;
    if (result)
        *request->result = *result;
    else
        request_fail(request, STATUS_NO_MEMORY, "the command ran, but there is no memory for its result");
    if (packed != payload)
        free(packed);
}

static void receive_frames(Request *request, int leader, const Outcome *outcome)
{
    for (size_t i = 0; i < outcome->frame_count; i++) {
        void *data = NULL;

        if (request_ok(request)
            && request_adopt(request,
                             envelope_add_frame(request->envelope, outcome->frame_sizes[i], &data, request->err)))
            request->result->arrays[i]->frame = (uint32_t)message_frames(request->envelope->out) - 1;
        comm_accept(request->replica->group, leader, data, outcome->frame_sizes[i]);
    }
}

/* The buffers are looked up anew, since one may have been destroyed meanwhile. */
static void receive_buffers(Request *request, int leader, const Outcome *outcome)
{
    cargo_bind(request);
    for (size_t i = 0; i < request->cargo->array_count; i++) {
        comm_accept(request->replica->group, leader, request->cargo->arrays[i].data, outcome->written[i]);
        if (outcome->written[i])
            cargo_to_device(request->replica->group->device, &request->cargo->arrays[i]);
    }
}

void relay_receive_outcome(Replica *replica, int leader, Envelope *envelope, uint8_t *payload)
{
    size_t frames = message_frames(envelope->out);
    Outcome outcome;
    Cargo cargo;
    Error err;
    Request request = {.replica = replica,
                       .caller = &envelope->caller,
                       .command = envelope_command(envelope),
                       .cargo = &cargo,
                       .envelope = envelope,
                       .resumed = envelope_resumed(envelope),
                       .err = &err};

    request_begin(&request, 0);
    comm_receive(replica->group, leader, &outcome, sizeof outcome);
    receive_result(&request, payload, leader, outcome.result_size);
    receive_frames(&request, leader, &outcome);
    receive_buffers(&request, leader, &outcome);
    if (!request_ok(&request)) {
        message_truncate(envelope->out, frames);
        sparsed__result__init(request.result);
        envelope->err = err;
        envelope->room = ROOM_MADE; /* it has run, and must not run again */
        return;
    }
    envelope->err = outcome.err;
    envelope->wait = outcome.wait;
    envelope->awaits_memory = outcome.awaits_memory;
    envelope->done += outcome.is_done;
    envelope->failure_has_result = outcome.has_result;
}
