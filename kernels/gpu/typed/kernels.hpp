/* The GPU kernels of the scalar type being compiled. */
#ifndef KERNELS_GPU_TYPED_KERNELS_HPP
#define KERNELS_GPU_TYPED_KERNELS_HPP

#include "kernels/gpu/runtime.hpp"

#include "kernels/steps/element.h"

StepFunction *const *TYPED_NAME(gpu_steps)();
void TYPED_NAME(gpu_multiply_slices)(Device *device, const Slices *slices, const void *values,
                                     const Multiply *multiply);
void TYPED_NAME(gpu_multiply_runs)(Device *device, const Runs *runs, const void *values, const Multiply *multiply);

void TYPED_NAME(gpu_product_values)(Work *work, const Csr *a, const Csr *b, const Csr *c);
void TYPED_NAME(gpu_run_fronts)(Device *device, const FrontArrays *arrays, const FrontCall *calls, int64_t count);

/* Fills runs.segment_sums for one column. */
void TYPED_NAME(gpu_sum_spans)(Device *device, const Runs &runs, const void *values, const void *x);

/* The doubles in a Wide. */
constexpr int PARTS = IS_COMPLEX ? 2 : 1;

#endif
