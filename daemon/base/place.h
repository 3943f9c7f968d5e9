/* A place is a run of ranks that form a group. Its size is a power of two that divides its first rank, or else it is
 * the whole job. So two places are apart or one lies within the other, and a rank belongs to few of them. */
#ifndef DAEMON_BASE_PLACE_H
#define DAEMON_BASE_PLACE_H

#include <stdbool.h>

typedef struct {
    int first, count; /* the first rank leads it */
} Place;

// NOLINTNEXTLINE(bugprone-macro-parentheses): `rank` is a declarator
#define FOR_EACH_RANK(rank, place) for (int rank = (place).first; (rank) < (place).first + (place).count; (rank)++)

static inline bool place_equal(Place a, Place b)
{
    return a.first == b.first && a.count == b.count;
}

static inline bool place_has(Place place, int rank)
{
    return rank >= place.first && rank < place.first + place.count;
}

static inline bool places_overlap(Place a, Place b)
{
    return place_has(a, b.first) || place_has(b, a.first);
}

#endif
