/* Large arrays go straight to the ranks that own their elements, and come straight from them. Where that cannot be,
 * nothing has changed, and the call goes on through rank 0. */
#ifndef CLIENT_CALLS_SHIPMENTS_H
#define CLIENT_CALLS_SHIPMENTS_H

#include "client/calls/sinks.h"
#include "client/transport/shipping.h"

#define CONTENT(name) SPARSED__SHIPMENT_OPEN__CONTENT__CONTENT_##name

/* Whether to try it for an array that has been checked. */
bool call_ships(const Call *call, sparsed_array array);

/* These two are false if the arrays are still to be moved. The first opens, fills and commits a shipment of one array
 * or two; an empty one is left out. The second sends a command that asks for a shipment, and fetches it. */
bool ship_to_ranks(Call *call, Sparsed__ShipmentOpen *open, sparsed_array first, sparsed_array second);
bool ship_from_ranks(Call *call, Sparsed__Command__KindCase kind, void *body, sparsed_output output);

#endif
