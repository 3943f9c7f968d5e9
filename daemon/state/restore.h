/* Bringing the saved objects and jobs back at the start. */
#ifndef DAEMON_STATE_RESTORE_H
#define DAEMON_STATE_RESTORE_H

#include "daemon/state/replica.h"

/* Collective. Fails if the manifest is damaged. An object that cannot be restored becomes an UnloadedObject. It does
 * nothing without a state directory. */
Status restore_state(Replica *replica, Error *err);

#endif
