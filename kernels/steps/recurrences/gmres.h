/* The start of GMRES. Its rotations need whole arrays, so they are steps, in kernels/steps/gmres.h. */
#ifndef KERNELS_STEPS_RECURRENCES_GMRES_H
#define KERNELS_STEPS_RECURRENCES_GMRES_H

#include "kernels/steps/recurrences/stopping.h"

STEP void gmres_begin(Coefficients *c)
{
    c->gmres.inverse_norm = real_number(quotient(1, c->first_residual));
}

#endif
