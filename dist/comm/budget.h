/* The memory that a rank may use. */
#ifndef DIST_COMM_BUDGET_H
#define DIST_COMM_BUDGET_H

#include "dist/comm/group.h"

/* Collective. Limits the device's two budgets to this rank's shares of the device and of the node's memory.
 * `device_limit` is the user's own figure for the first, or 0. */
void budgets_set(Group *group, size_t device_limit);

#endif
