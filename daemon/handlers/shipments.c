/* Shipments that come in. They fill a run of an upload or a range of a vector, and change nothing until the commit. */
#include "daemon/handlers/handlers.h"
#include "daemon/handlers/operands.h"
#include "daemon/handlers/tickets.h"
#include "daemon/handlers/uploads.h"

#define CONTENT(name) SPARSED__SHIPMENT_OPEN__CONTENT__CONTENT_##name
#define TARGETS (KINDS(OBJECT_UPLOAD) | KINDS(OBJECT_VECTOR))

static int index_type(int32_t size)
{
    return size == 4 ? SPARSED__TYPE__TYPE_I32 : SPARSED__TYPE__TYPE_I64;
}

/* A shipment holds a whole run, in its turn. */
static bool check_turn(Request *request, const UploadObject *upload, Sparsed__ShipmentOpen__Content content)
{
    const PartShape *shape = upload->part && !upload->indexed ? part_shape(upload->part) : NULL;

    if (content == CONTENT(VALUES) && upload->values_given)
        request_fail(request, STATUS_INVALID, "a shipment holds all of an upload's values, but some have come");
    if (content == CONTENT(ROW_OFFSETS) && (!shape || !shape->csr || upload->offsets))
        request_fail(request, STATUS_INVALID, "the upload takes no row offsets, or some have come");
    if (content == CONTENT(INDICES) && (!shape || upload->indices))
        request_fail(request, STATUS_INVALID, "the upload takes no indices, or some have come");
    if (content == CONTENT(INDICES) && shape && shape->csr && upload->offsets <= shape->rows)
        request_fail(request, STATUS_INVALID, "all row offsets must come before the column indices");
    return request_ok(request);
}

static ShipmentObject *offer_vector(Request *request, const Vector *vector, int64_t first, int64_t count)
{
    Spread spread = {0};

    type_check(request, request->command->shipment_open->type, vector->type, "the values");
    range_check(request, vector, first, count);
    if (request_ok(request))
        spread_for_vector(&spread, vector, first, count, &(Error){0});
    return shipment_offer(request, &spread, (int[]){vector->type}, false);
}

static ShipmentObject *offer_values(Request *request, UploadObject *upload)
{
    Spread spread = {0};

    if (upload->purpose == PURPOSE(VECTOR))
        return offer_vector(request, upload->vector, 0, upload->entries);
    type_check(request, request->command->shipment_open->type, upload->type, "the values");
    if (upload_open_values(request, upload))
        spread_for_values(&spread, upload->values, &(Error){0});
    return shipment_offer(request, &spread, (int[]){upload->type}, false);
}

static ShipmentObject *offer_offsets(Request *request, const Part *part)
{
    Spread spread;

    spread_for_offsets(&spread, part, &(Error){0});
    return shipment_offer(request, &spread, (int[]){index_type(part_shape(part)->row_size)}, false);
}

static ShipmentObject *offer_indices(Request *request, Part *part)
{
    const Sparsed__Array *samples = request->command->shipment_open->samples;
    const PartShape *shape = part_shape(part);
    int types[] = {index_type(shape->row_size), index_type(shape->column_size)};
    const void *rows = shape->csr ? NULL : array_input(request, samples, types[0], "the samples");
    Spread spread = {0};

    if (request_ok(request) && !shape->csr)
        request_adopt(request, part_place(part, samples->count, rows, request->err));
    if (request_ok(request))
        spread_for_indices(&spread, part, &(Error){0});
    return shipment_offer(request, &spread, types + shape->csr, false);
}

static ShipmentObject *offer_run(Request *request, UploadObject *upload, Sparsed__ShipmentOpen__Content content)
{
    if (!check_turn(request, upload, content))
        return NULL;
    if (content == CONTENT(VALUES))
        return offer_values(request, upload);
    return content == CONTENT(INDICES) ? offer_indices(request, upload->part) : offer_offsets(request, upload->part);
}

/* Like a chunk, it ends its upload if it fails. */
void shipment_open_run(Request *request)
{
    const Sparsed__ShipmentOpen *command = request->command->shipment_open;
    Object *target = request_write(request, command->target, TARGETS);

    if (as_vector(target) && command->content != CONTENT(VALUES))
        request_fail(request, STATUS_INVALID, "a vector takes values alone");
    if (!request_ok(request))
        return;

    ShipmentObject *shipment = as_vector(target)
                                   ? offer_vector(request, as_vector(target)->vector, command->first, command->count)
                                   : offer_run(request, as_upload(target), command->content);
    if (shipment) {
        shipment->target = command->target;
        shipment->content = command->content;
        shipment->first = command->first;
    }
    if (!request_ok(request) && as_upload(target))
        object_destroy(target);
}

static void commit_run(Request *request, const ShipmentObject *shipment, UploadObject *upload)
{
    const Spread *spread = &shipment->spread;

    if (!check_turn(request, upload, shipment->content))
        return;
    if (shipment->content == CONTENT(ROW_OFFSETS)) {
        request_adopt(request, spread_into_offsets(spread, upload->part, request->err));
        upload->offsets = spread->placement.placed;
    } else if (shipment->content == CONTENT(INDICES)) {
        request_adopt(request, spread_into_indices(spread, upload->part, request->err));
        upload->indices = upload->entries;
    } else {
        request_adopt(request, upload->purpose == PURPOSE(VECTOR)
                                   ? spread_into_vector(spread, upload->vector, 0, request->err)
                                   : spread_into_values(spread, upload->values, request->err));
        upload->values_given = upload->entries;
    }
    if (!request_ok(request))
        object_destroy(&upload->base);
}

static void commit_range(Request *request, const ShipmentObject *shipment, VectorObject *object)
{
    Vector *vector = vector_to_change(request, object);

    if (vector && request_adopt(request, spread_into_vector(&shipment->spread, vector, shipment->first, request->err)))
        object_changed(&object->base);
}

static Status check_filled(const ShipmentObject *shipment, Error *err)
{
    if (shipment->berth.is_outgoing)
        return fail(err, STATUS_INVALID, "a shipment that the client fetches is not committed; destroy it");
    if (!dock_is_filled(shipment->dock, &shipment->berth))
        return fail(err, STATUS_INVALID, "the shipment is not whole: some of its pieces have not come");
    return STATUS_OK;
}

/* A filled berth takes no more pieces, so its memory may be checked and kept. */
void shipment_commit_run(Request *request)
{
    ShipmentObject *shipment =
        as_shipment(request_write(request, request->command->shipment_commit->handle, KINDS(OBJECT_SHIPMENT)));

    if (!shipment || !request_agree(request, check_filled(shipment, request->err)))
        return;

    Object *target = request_write(request, shipment->target, TARGETS);
    if (as_vector(target))
        commit_range(request, shipment, as_vector(target));
    else if (target)
        commit_run(request, shipment, as_upload(target));
    if (!request_ok(request))
        return;
    request->result->shipped_bytes = shipment_bytes(shipment);
    object_destroy(&shipment->base);
}
