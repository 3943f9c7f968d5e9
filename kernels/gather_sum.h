/* The one pass that turns input values into a matrix's. */
#ifndef KERNELS_GATHER_SUM_H
#define KERNELS_GATHER_SUM_H

#include "kernels/backend.h"

/* Only queues the work. GatherSum gives the formula. */
static inline void gather_sum(Device *device, ScalarType type, const GatherSum *sum)
{
    if (sum->count > 0)
        device->backend->kernels[type]->gather_sum(device, sum);
}

#endif
