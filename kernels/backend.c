/* Copies and launches, checked and passed to the back end. */
#include <unistd.h>

#include "kernels/backend.h"

void device_fatal(const char *call, const char *cause)
{
    dprintf(STDERR_FILENO, "sparsed: fatal device error in %s: %s\n", call, cause);
    _exit(1);
}

const char *device_backend_name(const Device *device)
{
    return device->backend->name;
}

bool device_is_host(const Device *device)
{
    return device->backend->is_host;
}

bool device_is_gpu(const Device *device)
{
    return device->backend->is_gpu;
}

static void copy_exported(Device *device, void *to, const void *from, size_t bytes)
{
    device_copy(device, to, from, bytes);
    device_wait(device);
}

void device_upload(Device *device, void *to, const void *host, size_t bytes)
{
    if (address_is_exported(device, host))
        copy_exported(device, to, host, bytes);
    else if (bytes)
        device->backend->upload(device, to, host, bytes);
}

void device_download(Device *device, void *host, const void *from, size_t bytes)
{
    if (address_is_exported(device, host))
        copy_exported(device, host, from, bytes);
    else if (bytes)
        device->backend->download(device, host, from, bytes);
}

void device_copy(Device *device, void *to, const void *from, size_t bytes)
{
    if (bytes && to != from)
        device->backend->copy(device, to, from, bytes);
}

void device_set(Device *device, void *to, int byte, size_t bytes)
{
    if (bytes)
        device->backend->set(device, to, byte, bytes);
}

void device_wait(Device *device)
{
    device->backend->wait(device);
}

void device_start_upload(Device *device, void *to, const void *pinned, size_t bytes)
{
    if (bytes)
        device->backend->start_upload(device, to, pinned, bytes);
}

void device_start_download(Device *device, void *pinned, const void *from, size_t bytes)
{
    device->backend->start_download(device, pinned, from, bytes);
}

void device_wait_download(Device *device)
{
    device->backend->wait_download(device);
}

void device_pin(Device *device, void *host, size_t bytes)
{
    if (bytes && device->backend->pin)
        device->backend->pin(device, host, bytes);
}

void device_unpin(Device *device, void *host)
{
    if (device->backend->pin)
        device->backend->pin(device, host, 0);
}

#define NO_RESULTS(name) 0,
#define SUMMED(name, results) results,
#define MAXIMISED(name, results) -(results),

int step_results(StepId step, bool *maxima)
{
    static const int8_t results[] = {ALL_STEPS(NO_RESULTS, NO_RESULTS, NO_RESULTS, SUMMED, MAXIMISED)};

    *maxima = results[step] < 0;
    return *maxima ? -results[step] : results[step];
}

void step_launch(Device *device, ScalarType type, StepId step, const Launch *launch, const void *arguments, size_t size)
{
    const Backend *backend = device->backend;
    StepFunction *function = backend->kernels[type]->steps[step];

    /* A reduction over nothing still delivers its zeros. */
    if (launch->columns <= 0 || (launch->count <= 0 && !launch->reduction.results))
        return;
    if (backend->run_step)
        backend->run_step(device, function, launch, arguments, size);
    else
        function(device, launch, arguments);
}

void fronts_prepare(Work *work)
{
    if (work_ok(work) && work->device->backend->prepare_fronts)
        work->status = work->device->backend->prepare_fronts(work->err);
}

void fronts_run(Device *device, ScalarType type, const FrontArrays *arrays, const FrontCall *calls, int64_t count)
{
    device->backend->kernels[type]->run_fronts(device, arrays, calls, count);
}
