/* Offering a shipment to its client. Everything here is collective.
 *
 * A shipment is only a faster way. So where there is no room for it, or a rank has no endpoint for this client, the
 * command succeeds without one, and the client goes through rank 0. */
#ifndef DAEMON_HANDLERS_TICKETS_H
#define DAEMON_HANDLERS_TICKETS_H

#include "daemon/handlers/request.h"
#include "daemon/objects/shipment.h"

/* Takes the spread, which is empty if it could not be made, and puts the shipment in the result; or gives NULL.
 * `types` are those of the spread's arrays. */
ShipmentObject *shipment_offer(Request *request, Spread *spread, const int *types, bool is_outgoing);

/* Offers a copy of the elements of a vector from `first` on that `array` asks for. */
void shipment_offer_vector(Request *request, const Sparsed__Array *array, const Vector *vector, int64_t first,
                           const char *what);

#endif
