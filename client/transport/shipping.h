/* Moves the bytes of a shipment between the caller's arrays and the ranks' own endpoints. */
#ifndef CLIENT_TRANSPORT_SHIPPING_H
#define CLIENT_TRANSPORT_SHIPPING_H

#include "client/transport/client.h"

/* The caller's side of a shipment: arrays of equal length. */
typedef struct {
    bool is_sent; /* they are only read */
    size_t count;
    sparsed_output arrays[WIRE_SHIPMENT_ARRAYS];
} Load;

/* The least bytes that are worth a shipment; SIZE_MAX if all must go through rank 0. */
size_t shipping_threshold(const sparsed_client *client);

/* False unless every byte has passed, and then the load must go through rank 0. That is no error. If a rank could not
 * be reached, so must all later loads for this run of the daemon. */
bool shipping_move(sparsed_client *client, const Sparsed__Shipment *shipment, const Load *load);

/* Closes the links to the ranks. */
void shipping_close(sparsed_client *client);

#endif
