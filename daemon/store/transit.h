/* An object on its way to another group is described as for a save, but its series are whole Shares in host memory. */
#ifndef DAEMON_STORE_TRANSIT_H
#define DAEMON_STORE_TRANSIT_H

#include "daemon/store/pending.h"

/* Collective. Each copies this rank's piece, and gives the description of the series. */
json_t *transit_pack_matrix(StoreWriter *writer, const Matrix *a);
json_t *transit_pack_vector(StoreWriter *writer, const Vector *vector);
json_t *transit_pack_part(StoreWriter *writer, const Assembly *assembly, int32_t index);

/* Local. Hands over this rank's piece of the series that was described last, and forgets that series. */
Share transit_take_last(StoreWriter *writer);

/* Local. Takes the piece for the "data" of `holder` out of those of series 1, 2 and so on. */
Share transit_unpack(Share *pieces, const json_t *holder);

#endif
