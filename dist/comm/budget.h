/* The memory that a rank may use when the user has given no limit. */
#ifndef DIST_COMM_BUDGET_H
#define DIST_COMM_BUDGET_H

#include "dist/comm/group.h"

/* Local. An equal share of the device, less a margin for what the pool does not see. */
size_t default_budget(const Group *group);

#endif
