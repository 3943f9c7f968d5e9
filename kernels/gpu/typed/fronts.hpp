/* What the GPU's kernels on fronts share. The grid's first dimension is the blocks of a call, and its second the sets
 * of values or the columns. */
#ifndef KERNELS_GPU_TYPED_FRONTS_HPP
#define KERNELS_GPU_TYPED_FRONTS_HPP

#include "kernels/gpu/typed/kernels.hpp"

#include "kernels/steps/front_regions.h"

struct BlockShare {
    FrontalMatrix front;
    int region;
    int block; /* within the share */
};

/* It reads only the structure, so it may run before the previous kernel has ended. */
STEP BlockShare share_of_block(const FrontArrays &a, const FrontCall &call)
{
    const FrontShare *shares = a.shares + call.first_share;
    int block = blockIdx.x;
    int low = max(0, block - (call.blocks - call.share_count)), high = min(block, call.share_count - 1);

    while (low < high) {
        int middle = (low + high + 1) / 2;

        if (shares[middle].first_block <= block)
            low = middle;
        else
            high = middle - 1;
    }
    return {a.fronts[shares[low].front], shares[low].region, block - shares[low].first_block};
}

template <class Kernel>
void launch_fronts(Device *device, Kernel kernel, int threads, size_t shared_bytes, const FrontArrays &a,
                   const FrontCall &call)
{
    launch_with(device, kernel, {dim3(call.blocks, a.columns), threads, shared_bytes, true}, a, call);
}

void TYPED_NAME(gpu_solve_fronts)(Device *device, const FrontArrays &arrays, const FrontCall &call);

#endif
