/* Asks rank 0 for shipments, and ends them. */
#include "client/calls/shipments.h"

typedef struct {
    Load load;
    uint64_t handle; /* zero if the daemon has made none */
    bool has_passed;
} Attempt;

bool call_ships(const Call *call, sparsed_array array)
{
    return call->status == STATUS_OK && !call->client->batching && !array.vector.handle.id && array.data
           && array_bytes(array) >= shipping_threshold(call->client) && !array_is_in_buffer(call->client, array);
}

static Status take_shipment(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    Attempt *attempt = sink->to;

    (void)reply;
    attempt->handle = result->shipment ? result->handle : 0;
    attempt->has_passed = result->shipment && shipping_move(client, result->shipment, &attempt->load);
    return STATUS_OK;
}

static void load_add(Load *load, sparsed_array array)
{
    if (array.count)
        load->arrays[load->count++] = sparsed_output_of(array.type, (void *)array.data, array.count);
}

bool ship_to_ranks(Call *call, Sparsed__ShipmentOpen *open, sparsed_array first, sparsed_array second)
{
    Sparsed__Target commit = SPARSED__TARGET__INIT;
    Attempt attempt = {.load.is_sent = true};

    load_add(&attempt.load, first);
    load_add(&attempt.load, second);
    open->type = (Sparsed__Type)first.type;
    open->count = first.count;
    call_post(call, KIND(SHIPMENT_OPEN), open, (Sink){.take = take_shipment, .to = &attempt});
    call_wait(call);
    commit.handle = attempt.handle;
    if (attempt.has_passed)
        call_post(call, KIND(SHIPMENT_COMMIT), &commit, NO_SINK);
    if (!call_wait(call) || !attempt.has_passed)
        call_discard(call->client, attempt.handle);
    return attempt.has_passed || call->status != STATUS_OK;
}

bool ship_from_ranks(Call *call, Sparsed__Command__KindCase kind, void *body, sparsed_output output)
{
    Attempt attempt = {.load = {.count = 1, .arrays = {output}}};

    call->inline_bytes = 0; /* the reply will not carry the output */
    call_post(call, kind, body, (Sink){.take = take_shipment, .to = &attempt});
    call_wait(call);
    call_discard(call->client, attempt.handle);
    return attempt.has_passed || call->status != STATUS_OK;
}
