/* Teams, for steps that walk long rows. A GPU reads a row best when a few neighbouring threads share it, so such a step
 * runs on rows << shift elements, with the shift from csr_team_shift(). On a CPU a team is one thread. All members must
 * make each call below together. */
#ifndef KERNELS_STEPS_TEAM_H
#define KERNELS_STEPS_TEAM_H

#include "kernels/steps/element.h"

typedef struct {
    int32_t row, member, size;
} Team;

#ifdef __cplusplus
#define TEAM_SHIFT(shift) (shift)
#define count_bits __popc
#else
#define TEAM_SHIFT(shift) ((void)(shift), 0)
#define count_bits __builtin_popcount
#define team_shuffle_xor(value, bits, width) (value)
#define team_ballot(condition, width) ((unsigned)(condition))
#endif

STEP Team team_of(int64_t element, int32_t shift)
{
    Team team = {(int32_t)(element >> TEAM_SHIFT(shift)), 0, 1 << TEAM_SHIFT(shift)};

    team.member = (int32_t)element & (team.size - 1);
    return team;
}

STEP double team_sum(Team team, double value)
{
    for (int bits = team.size / 2; bits; bits /= 2)
        value += team_shuffle_xor(value, bits, team.size);
    return value;
}

STEP double team_largest(Team team, double value)
{
    for (int bits = team.size / 2; bits; bits /= 2)
        value = fmax(value, team_shuffle_xor(value, bits, team.size));
    return value;
}

STEP bool team_any(Team team, bool condition)
{
    return team.size > 1 ? team_ballot(condition, team.size) != 0 : condition;
}

/* Gives the members that want one consecutive places from *next on, in their order, and advances *next. */
STEP int32_t team_place(Team team, bool wanted, int32_t *next)
{
    int32_t first = *next;

    if (team.size == 1) {
        *next += wanted;
        return first;
    }

    unsigned all = team_ballot(wanted, team.size);

    *next += count_bits(all);
    return first + count_bits(all & ((1u << team.member) - 1));
}

#endif
