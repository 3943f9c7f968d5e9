/* Estimating a matrix's eigenvalues. */
#ifndef DIST_OPS_SPECTRUM_H
#define DIST_OPS_SPECTRUM_H

#include "dist/linear/matrix.h"

/* Collective. The spectral radius of A with its rows times `scale`, or 0 after a failure. The iterations approach it
 * from below, so the result is raised by a tenth. */
double estimate_radius(Work *work, const Matrix *a, const void *scale, int iterations);

#endif
