/* Which commands may be sent again when nobody knows whether they ran. docs/saved-state.md states the same rule. */
#ifndef CLIENT_TRANSPORT_REPEATS_H
#define CLIENT_TRANSPORT_REPEATS_H

#include "rpc/wire.h"

/* Whether running it in the daemon's next run too gives what running it once does. `upload_adds` remembers whether
 * the last upload that was begun adds to what its target holds. */
bool command_is_repeatable(const Sparsed__Command *command, bool *upload_adds);

#endif
