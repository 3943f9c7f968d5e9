/* The lanes' own streams, and the waits for them. */
#include "kernels/gpu/aside.hpp"

#include <atomic>
#include <csignal>
#include <pthread.h>
#include <sched.h>

namespace
{

/* A sleep lasts too long for a short wait. */
constexpr double SPIN_SECONDS = 0.02;

template <class Test> void give_way_until(Device *device, Test is_done)
{
    for (double began = seconds_now(); !is_done(); device_give_way(device)) {
        timespec moment = {0, 100000};

        if (seconds_now() < began + SPIN_SECONDS)
            sched_yield();
        else
            nanosleep(&moment, nullptr);
    }
}

/* It first waits for the main stream, whose queue is short. */
Aside *enter(Device *device)
{
    Aside *aside = &gpu_of(device)->asides[device->pause.lane];

    if (!aside->stream)
        GPU_CHECK(hipStreamCreateWithPriority(&aside->stream, hipStreamNonBlocking, ASIDE_PRIORITY));
    device_wait(device);
    return aside;
}

bool is_idle(hipStream_t stream)
{
    hipError_t status = hipStreamQuery(stream);

    if (status == hipErrorNotReady)
        (void)hipGetLastError();
    else
        gpu_check(status, "a long kernel");
    return status == hipSuccess;
}

struct LibraryRun {
    int gpu_number;
    Aside *aside;
    LibraryCall *call;
    const void *context;
    hipsparseStatus_t status;
    std::atomic<bool> is_done;
};

void *run_library(void *argument)
{
    LibraryRun *run = static_cast<LibraryRun *>(argument);
    Aside *aside = run->aside;

    GPU_CHECK(hipSetDevice(run->gpu_number));
    if (aside->sparse || hipsparseCreate(&aside->sparse) == HIPSPARSE_STATUS_SUCCESS) {
        GPU_CHECK(hipsparseSetStream(aside->sparse, aside->stream));
        run->status = run->call(aside->sparse, run->context);
        GPU_CHECK(hipStreamSynchronize(aside->stream));
    } else {
        aside->sparse = nullptr;
    }
    run->is_done = true;
    return nullptr;
}

} // namespace

void gpu_close_asides(Gpu *gpu)
{
    for (const Aside &aside : gpu->asides) {
        if (aside.sparse)
            (void)hipsparseDestroy(aside.sparse);
        if (aside.stream)
            (void)hipStreamDestroy(aside.stream);
    }
}

void gpu_step_aside(Device *device)
{
    std::swap(gpu_of(device)->stream, enter(device)->stream);
}

void gpu_come_back(Device *device)
{
    hipStream_t &own = gpu_of(device)->asides[device->pause.lane].stream;

    std::swap(gpu_of(device)->stream, own);
    give_way_until(device, [&] { return is_idle(own); });
}

hipsparseStatus_t gpu_call_aside(Device *device, LibraryCall *call, const void *context)
{
    LibraryRun run = {gpu_of(device)->number, enter(device), call, context, HIPSPARSE_STATUS_ALLOC_FAILED, {false}};
    sigset_t all, before;
    pthread_t thread;

    /* Signals are for the thread that installed their handlers. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool is_threaded = device->pause.due > 0 && pthread_create(&thread, nullptr, run_library, &run) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);

    if (is_threaded) {
        give_way_until(device, [&] { return run.is_done.load(); });
        pthread_join(thread, nullptr);
    } else {
        run_library(&run);
    }
    return run.status;
}
