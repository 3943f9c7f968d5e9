/* Scales a matrix on the device, so that the largest entry of each row and column is about 1. */
#ifndef DIST_DIRECT_SCALING_H
#define DIST_DIRECT_SCALING_H

#include "kernels/steps.h"

/* Local. Gives `a` its exponents, as temporaries, for each of its sets of values. A symmetric matrix stays symmetric.
 * A general one starts from the column exponents in `start`, which may be NULL. */
void equilibrate(Work *work, ScaledMatrix *a, int32_t sets, bool symmetric, const int32_t *start);

#endif
