/* Work that may hold the GPU for long, and cannot be cut, goes aside: to a stream of its own lane, which has a lower
 * priority than the main one. The lane gives way until that work is done, so it frees nothing meanwhile and other lanes
 * need no ordering with it. Such work must not use the Gpu's partial sums or staging buffers. */
#ifndef KERNELS_GPU_ASIDE_HPP
#define KERNELS_GPU_ASIDE_HPP

#include "kernels/gpu/runtime.hpp"

void gpu_close_asides(Gpu *gpu);

/* What is launched between these two goes aside. */
void gpu_step_aside(Device *device);
void gpu_come_back(Device *device);

template <class Launches> void launch_aside_if(bool is_long, Device *device, Launches launches)
{
    bool goes_aside = is_long && device->pause.due > 0;

    if (goes_aside)
        gpu_step_aside(device);
    launches();
    if (goes_aside)
        gpu_come_back(device);
}

using LibraryCall = hipsparseStatus_t(hipsparseHandle_t handle, const void *context);
hipsparseStatus_t gpu_call_aside(Device *device, LibraryCall *call, const void *context);

/* Gives call(handle). The sparse library also waits on the host, so it runs on another thread, and may allocate nothing
 * of ours. A library that does not start gives HIPSPARSE_STATUS_ALLOC_FAILED. */
template <class Call> hipsparseStatus_t call_aside(Device *device, const Call &call)
{
    return gpu_call_aside(
        device, [](hipsparseHandle_t handle, const void *context) { return (*(const Call *)context)(handle); }, &call);
}

#endif
