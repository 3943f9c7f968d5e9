/* The operations of a shipment. */
#include "daemon/objects/shipment.h"

size_t shipment_bytes(const ShipmentObject *shipment)
{
    size_t element = 0;

    for (int i = 0; i < shipment->spread.count; i++)
        element += shipment->spread.sizes[i];
    return (size_t)shipment->spread.placement.placed * element;
}

static void release(Object *object)
{
    ShipmentObject *shipment = as_shipment(object);

    if (shipment->dock)
        dock_remove(shipment->dock, &shipment->berth);
    spread_release(&shipment->spread);
}

const ObjectType SHIPMENT_OBJECT = {
    .kind = OBJECT_SHIPMENT,
    .size = sizeof(ShipmentObject),
    .description = "a shipment",
    .release = release,
};
