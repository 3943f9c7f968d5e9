/* Where long work gives way.
 *
 * Work that runs in a lane (dist/comm/lane.h) may be paused at any launch, copy or wait for a message, and inside the
 * CPU's kernels, while other lanes use the rank. So nothing static may be kept across such a point. A pause changes no
 * result. Outside a lane, nothing here has any effect. */
#ifndef KERNELS_PAUSE_H
#define KERNELS_PAUSE_H

#include "proto/units.h"

enum {
    LANE_COUNT = 32,          /* with lane 0, which is the thread's own stack and is never paused */
    EFFORT_PER_LOOK = 1 << 15 /* elements, between looks at the clock */
};

typedef struct {
    int lane;
    double due;         /* when the lane must give way; zero for never */
    bool is_cancelled;  /* the lane's Works fail at their next allocation */
    bool has_long_rows; /* its call has met a row on which one GPU thread may spend milliseconds */
    int64_t effort;     /* since the last look at the clock */
    void (*give_way)(void);
} Pause;

static inline void pause_if_due(Pause *pause)
{
    if (pause->due > 0 && seconds_now() >= pause->due)
        pause->give_way();
}

/* For a loop whose steps are too short to read the clock in each: counts `elements` of light work. */
static inline void pause_after(Pause *pause, int64_t elements)
{
    if ((pause->effort += elements) >= EFFORT_PER_LOOK) {
        pause->effort = 0;
        pause_if_due(pause);
    }
}

/* The end of the next stretch of a loop that has done `done` of `count` light elements. */
static inline int64_t pause_stretch(Pause *pause, int64_t done, int64_t count)
{
    int64_t length = count - done < EFFORT_PER_LOOK ? count - done : (int64_t)EFFORT_PER_LOOK;

    pause_after(pause, length);
    return done + length;
}

/* A loop from 0 to `count` over light elements, whose inner part the compiler can vectorise. It takes no `break`. */
// NOLINTBEGIN(bugprone-macro-parentheses): `i` is a declarator
#define FOR_PAUSING(i, count, pause) \
    for (int64_t i = 0, i##_count = (count); i < i##_count;) \
        for (int64_t i##_end = pause_stretch(pause, i, i##_count); i < i##_end; i++)
// NOLINTEND(bugprone-macro-parentheses)

#endif
