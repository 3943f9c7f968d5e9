/* Lanes let collective calls be paused anywhere, while others use the same ranks.
 *
 * A lane is a stack with its own communicators, message tags and buffers. Each rank pauses by its own clock, so the
 * ranks of a paused call stand at different points of it. Calls in different lanes must therefore share nothing but
 * memory that neither changes. All ranks of a call use the same lane, from 1 to LANE_COUNT - 1. */
#ifndef DIST_COMM_LANE_H
#define DIST_COMM_LANE_H

#include "dist/comm/group.h"

typedef enum {
    LANE_PAUSED,
    LANE_MEETING, /* it waits in lane_meet() */
    LANE_ENDED,
} LaneState;

/* These are called outside the lanes. */

/* Local. Gives the lane its memory, unless it has that already; false if there is none. */
bool lane_open(Group *world, int lane);
/* Collective. The first frees what a group has in the lanes, and the second the lanes themselves too. */
void lanes_leave(Group *group);
void lanes_close(Group *world);

/* Collective, and they bracket a lane's collective calls on a group. The first opens the lane, and is false on every
 * rank if one is not `is_ready` or has no memory. All are known to be ready once a first call has succeeded. */
bool lane_join(Group *group, int lane, bool is_ready);
void lane_part(Group *group, int lane);

/* Local. Sets the call that lane_run() begins. */
void lane_load(int lane, void (*call)(void *), void *argument);
/* Local. Runs the lane until its call ends, or gives way after the time `until`. A meeting stays as it is. */
LaneState lane_run(int lane, double until);
/* Local, once every rank's lane is meeting: lets it go on. */
void lane_admit(int lane);
/* Local. From now on, the call's Works fail with STATUS_CANCELLED at their next allocation. */
void lane_cancel(int lane);

/* These are called by the work itself, in a lane or not. */

/* Collective. Between the two, all ranks are at the same point and none is paused. So the call may look at what other
 * lanes change, and sees the same on every rank. */
void lane_meet(Group *group);
void lane_leave_meeting(Group *group);

/* Collective. For a long loop that allocates nothing. */
bool lane_is_cancelled(Group *group);

#endif
