/* Bringing the saved objects back at the start. */
#ifndef DAEMON_STATE_RESTORE_H
#define DAEMON_STATE_RESTORE_H

#include "daemon/state/directory.h"

/* Collective. Fails if the manifest is damaged. An object that cannot be restored becomes an UnloadedObject. It does
 * nothing for a NULL directory. */
Status restore_objects(StateDirectory *directory, Tenants *tenants, Error *err);

#endif
