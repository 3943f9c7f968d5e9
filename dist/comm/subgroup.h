/* Groups made from some of the ranks of another. */
#ifndef DIST_COMM_SUBGROUP_H
#define DIST_COMM_SUBGROUP_H

#include "dist/comm/group.h"

/* Collective over the new group alone, whose rank i is ranks[i] of `parent`. The other ranks take no part, and get NULL
 * if they call. It starts with the parent's settings, and takes no device memory. */
Status group_create(const Group *parent, const int *ranks, int count, Group **out, Error *err);

/* Collective, once its objects are gone. Takes NULL. */
void group_destroy(Group *group);

#endif
