/* Gives a shipment its ticket and its berths, and tells the client which rank has which elements. */
#include "daemon/handlers/tickets.h"

#include <string.h>

#include "daemon/handlers/operands.h"

enum {
    MOST_RUNS = 1 << 18 /* so that they fit a reply */
};

_Static_assert((int)SPREAD_ARRAYS == (int)WIRE_SHIPMENT_ARRAYS, "a berth holds a spread");

static Sparsed__RankEndpoint *describe_endpoint(Request *request, const Directions *directions)
{
    Sparsed__RankEndpoint *rank = result_message(request, &sparsed__rank_endpoint__descriptor);

    if (rank) {
        rank->endpoint = result_text(request, directions->endpoint);
        rank->public_key = result_text(request, directions->public_key);
        rank->buffer_socket = result_text(request, directions->counter_name);
    }
    return rank;
}

static void describe(Request *request, const ShipmentObject *object, const int *types, const Directions *directions)
{
    const Placement *placement = &object->spread.placement;
    size_t runs = (size_t)placement->count, ranks = (size_t)request->group->size;
    Sparsed__Shipment *shipment = request->result->shipment = result_message(request, &sparsed__shipment__descriptor);

    if (!shipment)
        return;
    shipment->ticket = (ProtobufCBinaryData){TICKET_BYTES, result_alloc(request, TICKET_BYTES)};
    shipment->types = result_alloc(request, SPREAD_ARRAYS * sizeof *shipment->types);
    shipment->ranks = result_alloc(request, ranks * sizeof(void *));
    shipment->run_ranks = result_alloc(request, runs * sizeof *shipment->run_ranks);
    shipment->run_lengths = result_alloc(request, runs * sizeof *shipment->run_lengths);
    if (request->starved)
        return;
    memcpy(shipment->ticket.data, &object->berth.ticket, TICKET_BYTES);
    for (int i = 0; i < object->spread.count; i++)
        shipment->types[shipment->n_types++] = (Sparsed__Type)types[i];
    for (size_t i = 0; i < ranks; i++)
        shipment->ranks[shipment->n_ranks++] = describe_endpoint(request, &directions[i]);
    for (size_t i = 0; i < runs; i++) {
        shipment->run_ranks[shipment->n_run_ranks++] = (uint32_t)placement->stretches[i].rank;
        shipment->run_lengths[shipment->n_run_lengths++] = (uint32_t)placement->stretches[i].count;
    }
}

static void screen(void *spread, int array, size_t first, size_t end)
{
    spread_screen(spread, array, first, end);
}

static Status take_berth(Request *request, ShipmentObject *shipment, Error *err)
{
    const Spread *spread = &shipment->spread;
    Berth *berth = &shipment->berth;
    Status status = comm_agree(request->group, wire_random(&berth->ticket, sizeof berth->ticket, err), err);

    if (status != STATUS_OK)
        return status;
    comm_broadcast(request->group, &berth->ticket, sizeof berth->ticket);
    berth->holder = request->caller->credentials;
    berth->tenant = request->tenant->number;
    berth->screen = screen;
    berth->context = &shipment->spread;
    for (int i = 0; i < spread->count; i++) {
        berth->arrays[i] = spread->arrays[i];
        berth->sizes[i] = (size_t)spread->placement.mine * spread->sizes[i];
    }
    status = dock_add(request->replica->dock, berth, err);
    shipment->dock = status == STATUS_OK ? request->replica->dock : NULL;
    return comm_agree(request->group, status, err);
}

/* Those of every rank, from host_alloc(); or NULL if the client cannot reach one that it needs. */
static Directions *gather_directions(Request *request, const Spread *spread)
{
    Directions *all = host_alloc((size_t)request->group->size, sizeof *all), own = {0};

    if (spread->placement.mine)
        own = dock_directions(request->replica->dock, &request->caller->credentials);

    int64_t is_fine = all && (own.endpoint[0] || !spread->placement.mine);
    comm_minimum(request->group, &is_fine, 1);
    if (!is_fine) {
        host_free(all);
        return NULL;
    }
    comm_allgather(request->group, &own, all, sizeof own);
    return all;
}

ShipmentObject *shipment_offer(Request *request, Spread *spread, const int *types, bool is_outgoing)
{
    bool is_possible = request_ok(request) && request->replica->dock && spread->placement.placed
                       && spread->placement.count <= MOST_RUNS;
    Directions *directions = is_possible ? gather_directions(request, spread) : NULL;
    ShipmentObject *shipment = directions ? as_shipment(request_create(request, &SHIPMENT_OBJECT)) : NULL;

    if (shipment) {
        shipment->spread = *spread;
        *spread = (Spread){0};
        shipment->berth.is_outgoing = is_outgoing;
        if (request_adopt(request, take_berth(request, shipment, request->err)))
            describe(request, shipment, types, directions);
        request->result->shipped_bytes = is_outgoing ? shipment_bytes(shipment) : 0;
    }
    spread_release(spread);
    host_free(directions);
    return request_ok(request) ? shipment : NULL;
}

void shipment_offer_vector(Request *request, const Sparsed__Array *array, const Vector *vector, int64_t first,
                           const char *what)
{
    Spread spread;

    if (!array || array->buffer) {
        request_fail(request, STATUS_INVALID, "%s: a shipment needs an array with a type and a count", what);
        return;
    }
    range_check(request, vector, first, array->count);
    type_check(request, array->type, vector->type, what);
    if (!request_ok(request))
        return;
    spread_of_vector(&spread, vector, first, array->count, &(Error){0});
    shipment_offer(request, &spread, (int[SPREAD_ARRAYS]){vector->type}, true);
}
