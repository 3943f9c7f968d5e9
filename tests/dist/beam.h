/* An elastic beam that is clamped at one end, with three unknowns at each node. */
#ifndef TESTS_DIST_BEAM_H
#define TESTS_DIST_BEAM_H

#include "tests/dist/problem.h"

Problem beam_problem(Group *group);

/* Nine columns: the coordinates, then three translations and three rotations. */
Vector *beam_geometry(const Problem *p);

#endif
