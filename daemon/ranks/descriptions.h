/* Asks an object's group for what the catalog does not know of it. */
#ifndef DAEMON_RANKS_DESCRIPTIONS_H
#define DAEMON_RANKS_DESCRIPTIONS_H

#include "daemon/ranks/orders.h"

/* The object's home must be free, and that of a solver's matrix. */
void description_complete(Orders *orders, const Caller *caller, Sparsed__ObjectInfo *info);

#endif
