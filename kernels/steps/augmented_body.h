/* The bodies of kernels/steps/augmented.h. */
#ifndef KERNELS_STEPS_AUGMENTED_BODY_H
#define KERNELS_STEPS_AUGMENTED_BODY_H

#include "kernels/steps/augmented.h"
#include "kernels/steps/element.h"

STEP void place_unknowns_step(const struct place_unknowns *a, int64_t i)
{
    a->index[i] += a->row_starts[lower_bound64(a->column_starts, 0, a->ranks, a->index[i] + 1)];
}

STEP void place_equations_step(const struct place_equations *a, int64_t i)
{
    a->to[i] = a->first + a->from[i];
}

#endif
