/* A shipment: arrays on their way between one client and the ranks that own their elements. Each rank's share waits in
 * a berth of its dock. */
#ifndef DAEMON_OBJECTS_SHIPMENT_H
#define DAEMON_OBJECTS_SHIPMENT_H

#include "daemon/channel/dock.h"
#include "daemon/objects/registry.h"
#include "dist/assembly/spread.h"

typedef struct {
    Object base;
    Spread spread;
    Berth berth;
    Dock *dock; /* while the berth is in it */

    /* Of one that comes in. */
    uint64_t target; /* an upload or a vector */
    Sparsed__ShipmentOpen__Content content;
    int64_t first; /* in a vector */
} ShipmentObject;

extern const ObjectType SHIPMENT_OBJECT;

static inline ShipmentObject *as_shipment(const Object *object)
{
    return object_as(object, OBJECT_SHIPMENT);
}

/* Of all ranks. */
size_t shipment_bytes(const ShipmentObject *shipment);

#endif
