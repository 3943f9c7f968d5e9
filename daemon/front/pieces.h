/* The one request that a rank's own endpoint serves. */
#ifndef DAEMON_FRONT_PIECES_H
#define DAEMON_FRONT_PIECES_H

#include "daemon/channel/dock.h"
#include "daemon/channel/envelope.h"

/* Decodes the envelope, which has its peer, and moves its piece into a berth or out of one. The outcome is left in the
 * envelope. A refused piece does not count. */
void piece_serve(Dock *dock, uint64_t instance, Envelope *envelope);

#endif
