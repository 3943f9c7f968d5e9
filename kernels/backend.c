/* Copies and launches, checked and passed to the back end. */
#include <unistd.h>

#include "kernels/backend.h"

enum {
    PIECE_BYTES = 8 << 20,   /* of a copy, after which it may be paused */
    LAUNCH_EFFORT = 1 << 17, /* the elements that a GPU handles in the time of a launch */
    QUEUED_EFFORT = 1 << 27, /* and in about two milliseconds */
    BYTES_PER_ELEMENT = 16,
};

typedef void Copy(Device *device, void *to, const void *from, size_t bytes);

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

void *device_reserve(Device *device, MemoryKind kind, size_t bytes)
{
    return device->backend->allocate(device, kind, bytes);
}

void device_unreserve(Device *device, MemoryKind kind, void *memory, size_t bytes)
{
    if (memory)
        device->backend->release(device, kind, memory, bytes);
}

bool device_open_lane(Device *device, int lane)
{
    return !device->backend->open_lane || device->backend->open_lane(device, lane);
}

/* An empty download marks a point in the queue. The host waits for the mark before, so the device never runs dry. */
void device_pace(Device *device, int64_t elements)
{
    if (device->pause.due == 0)
        return;
    if (!device->backend->is_gpu) {
        pause_after(&device->pause, EFFORT_PER_LOOK / 16);
        return;
    }
    if (device->queued >= QUEUED_EFFORT) {
        device->queued = 0;
        device_wait_download(device);
        device_start_download(device, NULL, NULL, 0);
    }
    device->queued += elements + LAUNCH_EFFORT;
    device_give_way(device);
}

/* A GPU's own copies are quick, and are left whole. */
static size_t next_piece(Device *device, size_t left, bool is_within_device)
{
    size_t piece = left < PIECE_BYTES || (is_within_device && device->backend->is_gpu) ? left : PIECE_BYTES;

    if (piece >= EFFORT_PER_LOOK)
        device_give_way(device);
    device_pace(device, (int64_t)(piece / BYTES_PER_ELEMENT));
    return piece;
}

static void copy_in_pieces(Device *device, Copy *copy, char *to, const char *from, size_t bytes, bool is_within_device)
{
    for (size_t done = 0, piece; done < bytes; done += piece) {
        piece = next_piece(device, bytes - done, is_within_device);
        copy(device, to + done, from + done, piece);
    }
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
        copy_in_pieces(device, device->backend->upload, to, host, bytes, false);
}

void device_download(Device *device, void *host, const void *from, size_t bytes)
{
    if (address_is_exported(device, host))
        copy_exported(device, host, from, bytes);
    else if (bytes)
        copy_in_pieces(device, device->backend->download, host, from, bytes, false);
}

void device_copy(Device *device, void *to, const void *from, size_t bytes)
{
    if (to != from)
        copy_in_pieces(device, device->backend->copy, to, from, bytes, true);
}

void device_set(Device *device, void *to, int byte, size_t bytes)
{
    for (size_t done = 0, piece; done < bytes; done += piece) {
        piece = next_piece(device, bytes - done, true);
        device->backend->set(device, (char *)to + done, byte, piece);
    }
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
    device_pace(device, launch->count * launch->columns);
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
    for (const FrontCall *call = calls; call < calls + count; call++) {
        device_pace(device, (int64_t)call->share_count * arrays->columns * FRONT_BLOCK * FRONT_BLOCK);
        device->backend->kernels[type]->run_fronts(device, arrays, call, 1);
    }
}
