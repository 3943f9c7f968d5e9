/* Weighs a system's equations and unknowns, so that their units decide nothing. */
#ifndef DIST_SOLVER_WEIGHTS_H
#define DIST_SOLVER_WEIGHTS_H

#include "dist/solver/system.h"

/* Collective. From the 1-norms of the rows of system->a, sets its weights and its weighting. It may replace the
 * iterated matrix and its diagnosis. */
void weigh_equations(Work *work, System *system, const Choice *choice, const Vector *sizes);

/* Collective. Sets the adjoint and the units of a least-squares system. */
void weigh_unknowns(Work *work, System *system);

#endif
