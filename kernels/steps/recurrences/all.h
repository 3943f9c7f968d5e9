/* Runs a recurrence of kernels/coefficients.h on one column that has not stopped. */
#ifndef KERNELS_STEPS_RECURRENCES_ALL_H
#define KERNELS_STEPS_RECURRENCES_ALL_H

#include "kernels/steps/recurrences/bicg.h"
#include "kernels/steps/recurrences/bicgstab.h"
#include "kernels/steps/recurrences/cg.h"
#include "kernels/steps/recurrences/gmres.h"
#include "kernels/steps/recurrences/lsqr.h"
#include "kernels/steps/recurrences/minres.h"

#define RECURRENCE_CASE(name) \
    case THEN_##name: \
        name(c); \
        break;

STEP void recurrence_run(Recurrence recurrence, Coefficients *c)
{
    switch (recurrence) {
        ALL_RECURRENCES(RECURRENCE_CASE)
    case THEN_NOTHING:
        break;
    }
}

#endif
