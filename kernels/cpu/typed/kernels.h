/* The CPU kernels of the scalar type being compiled. */
#ifndef KERNELS_CPU_TYPED_KERNELS_H
#define KERNELS_CPU_TYPED_KERNELS_H

#include "kernels/cpu/backend.h"
#include "kernels/steps/element.h"

extern StepFunction *const TYPED_NAME(cpu_steps)[STEP_COUNT];

void TYPED_NAME(cpu_multiply_slices)(Device *device, const Slices *slices, const void *values,
                                     const Multiply *multiply);
void TYPED_NAME(cpu_multiply_runs)(Device *device, const Runs *runs, const void *values, const Multiply *multiply);
void TYPED_NAME(cpu_run_fronts)(Device *device, const FrontArrays *arrays, const FrontCall *calls, int64_t count);

#endif
