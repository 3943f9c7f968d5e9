/* A rank's own endpoint, and the thread that serves it. It only moves the bytes of shipments that rank 0 has allowed.
 */
#ifndef DAEMON_FRONT_PORTER_H
#define DAEMON_FRONT_PORTER_H

#include "daemon/front/endpoints.h"
#include "daemon/state/replica.h"

typedef struct Porter Porter;

/* Collective. Listens in the ways that rank 0 does, which alone gives `listening`, and sets the replica's dock. If the
 * daemon makes no shipments, *out is NULL. After a failure, close it all the same. */
Status porter_open(Replica *replica, const Listening *listening, Porter **out, Error *err);
/* After the shipments have been destroyed. Accepts NULL. */
void porter_close(Porter *porter);

#endif
