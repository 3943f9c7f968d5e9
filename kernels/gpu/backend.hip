/* The GPU back end's table, its memory and its copies. */
#include <new>

#include "kernels/gpu/aside.hpp"

namespace
{

constexpr size_t STAGING_BYTES = 2 << 20;

/* Smaller copies are staged even from pinned memory, so that an upload need not wait for the device. */
constexpr size_t INLINE_BYTES = 16 << 10;

__global__ void do_nothing()
{
}

hipError_t start(Gpu *gpu, Device *device, int number)
{
    hipDeviceProp_t properties;
    size_t total;
    hipError_t status;

    if ((status = hipGetDeviceProperties(&properties, number)))
        return status;
    name_architecture(device->architecture, sizeof device->architecture, properties);
    if ((status = hipSetDevice(number))
        || (status = hipDeviceGetPCIBusId(device->identity, sizeof device->identity, number))
        || (status = hipStreamCreateWithPriority(&gpu->stream, hipStreamNonBlocking, MAIN_PRIORITY)))
        return status;

    /* This fails if the module holds no code for the device. */
    start_kernel(do_nothing, 1, 1, 0, gpu->stream, false);
    if ((status = hipGetLastError()) || (status = hipEventCreateWithFlags(&gpu->downloaded, EVENT_FLAGS))
        || (status = hipMalloc((void **)&gpu->partials, 2 * sizeof(double) * PARTIAL_COUNT)))
        return status;
    gpu->number = number;
    gpu->chains = can_chain(do_nothing);
    gpu->multiprocessors = properties.multiProcessorCount;
    gpu->spare_shared_bytes = spare_shared_bytes(properties);
    gpu->dots[0].partials = gpu->partials + PARTIAL_COUNT;
    for (int i = 0; i < 2; i++)
        if ((status = hipHostMalloc((void **)&gpu->staging[i], STAGING_BYTES))
            || (status = hipEventCreateWithFlags(&gpu->staging_free[i], EVENT_FLAGS)))
            return status;
    snprintf(device->description, sizeof device->description, "%.64s (%s) at %s", properties.name, device->architecture,
             device->identity);
    device->shares_host_memory = properties.integrated;
    return hipMemGetInfo(&device->memory_size, &total);
}

/* Errors are ignored: the process is about to end, or the device never worked. */
void close_gpu(Device *device)
{
    Gpu *gpu = gpu_of(device);

    gpu_close_asides(gpu);
    if (gpu->sparse)
        (void)hipsparseDestroy(gpu->sparse);
    for (int i = 0; i < 2; i++) {
        if (gpu->staging_free[i])
            (void)hipEventDestroy(gpu->staging_free[i]);
        if (gpu->staging[i])
            (void)hipHostFree(gpu->staging[i]);
    }
    if (gpu->partials)
        (void)hipFree(gpu->partials);
    for (int lane = 1; lane < LANE_COUNT; lane++)
        if (gpu->dots[lane].partials)
            (void)hipFree(gpu->dots[lane].partials);
    if (gpu->downloaded)
        (void)hipEventDestroy(gpu->downloaded);
    if (gpu->stream)
        (void)hipStreamDestroy(gpu->stream);
    delete gpu;
}

Status open_gpu(Device *device, int local_rank, Error *err)
{
    int count = 0;
    hipError_t status = hipGetDeviceCount(&count);

    if (status || count < 1)
        return fail(err, STATUS_NOT_FOUND, "the runtime sees no GPU (%s)",
                    status ? hipGetErrorString(status) : "the driver lists none");
    device->state = new (std::nothrow) Gpu();
    if (!device->state)
        return fail(err, STATUS_NO_MEMORY, "no memory to open the GPU");
    status = start(gpu_of(device), device, local_rank % count);
    if (status == hipSuccess)
        return STATUS_OK;
    close_gpu(device);
    if (means_no_code(status))
        return fail(err, STATUS_UNSUPPORTED, "the module holds no code for it (%s)", hipGetErrorString(status));
    return fail(err, STATUS_IO, "it does not start (%s)", hipGetErrorString(status));
}

void wait(Device *device)
{
    GPU_CHECK(hipStreamSynchronize(gpu_of(device)->stream));
}

void *allocate(Device *, MemoryKind kind, size_t bytes)
{
    void *memory = nullptr;
    hipError_t status = kind == MEMORY_DEVICE ? hipMalloc(&memory, bytes) : hipHostMalloc(&memory, bytes);

    if (status != hipErrorOutOfMemory) {
        gpu_check(status, "an allocation");
        return memory;
    }
    (void)hipGetLastError();
    return nullptr;
}

bool open_lane(Device *device, int lane)
{
    double *&partials = gpu_of(device)->dots[lane].partials;

    if (!partials)
        partials = (double *)allocate(device, MEMORY_DEVICE, sizeof(double) * PARTIAL_COUNT);
    return partials != nullptr;
}

void release(Device *device, MemoryKind kind, void *memory, size_t)
{
    wait(device);
    GPU_CHECK(kind == MEMORY_DEVICE ? hipFree(memory) : hipHostFree(memory));
}

/* A range that cannot be pinned is staged like any other. */
void pin(Device *device, void *host, size_t bytes)
{
    for (PinnedRange &range : gpu_of(device)->pinned) {
        if (bytes && !range.begin) {
            if (hipHostRegister(host, bytes, hipHostRegisterDefault) == hipSuccess)
                range = {(char *)host, bytes};
            (void)hipGetLastError();
            return;
        }
        if (!bytes && range.begin && range.begin == host) {
            GPU_CHECK(hipHostUnregister(host));
            range = {};
        }
    }
}

bool is_pinned(const Gpu *gpu, const void *host, size_t bytes)
{
    for (const PinnedRange &range : gpu->pinned)
        if (bytes <= range.size && (uintptr_t)host - (uintptr_t)range.begin <= range.size - bytes)
            return true;
    return false;
}

void start_upload(Device *device, void *to, const void *pinned, size_t bytes)
{
    GPU_CHECK(hipMemcpyAsync(to, pinned, bytes, hipMemcpyHostToDevice, gpu_of(device)->stream));
}

void queue_download(Gpu *gpu, void *pinned, const void *from, size_t bytes, hipEvent_t done)
{
    if (bytes)
        GPU_CHECK(hipMemcpyAsync(pinned, from, bytes, hipMemcpyDeviceToHost, gpu->stream));
    GPU_CHECK(hipEventRecord(done, gpu->stream));
}

void start_download(Device *device, void *pinned, const void *from, size_t bytes)
{
    queue_download(gpu_of(device), pinned, from, bytes, gpu_of(device)->downloaded);
}

void wait_download(Device *device)
{
    GPU_CHECK(hipEventSynchronize(gpu_of(device)->downloaded));
}

/* The host fills one staging buffer while the device empties the other. */
void upload(Device *device, void *to, const void *host, size_t bytes)
{
    Gpu *gpu = gpu_of(device);

    if (bytes > INLINE_BYTES && is_pinned(gpu, host, bytes)) {
        start_upload(device, to, host, bytes);
        wait(device);
        return;
    }
    for (size_t done = 0; done < bytes; done += STAGING_BYTES) {
        size_t piece = std::min(STAGING_BYTES, bytes - done);

        GPU_CHECK(hipEventSynchronize(gpu->staging_free[0]));
        memcpy(gpu->staging[0], (const char *)host + done, piece);
        start_upload(device, (char *)to + done, gpu->staging[0], piece);
        GPU_CHECK(hipEventRecord(gpu->staging_free[0], gpu->stream));
        std::swap(gpu->staging[0], gpu->staging[1]);
        std::swap(gpu->staging_free[0], gpu->staging_free[1]);
    }
}

void download(Device *device, void *host, const void *from, size_t bytes)
{
    Gpu *gpu = gpu_of(device);

    if (bytes > INLINE_BYTES && is_pinned(gpu, host, bytes)) {
        start_download(device, host, from, bytes);
        wait(device);
        return;
    }
    queue_download(gpu, gpu->staging[0], from, std::min(STAGING_BYTES, bytes), gpu->staging_free[0]);
    for (size_t done = 0, turn = 0; done < bytes; done += STAGING_BYTES, turn ^= 1) {
        size_t next = done + STAGING_BYTES;

        if (next < bytes)
            queue_download(gpu, gpu->staging[turn ^ 1], (const char *)from + next,
                           std::min(STAGING_BYTES, bytes - next), gpu->staging_free[turn ^ 1]);
        GPU_CHECK(hipEventSynchronize(gpu->staging_free[turn]));
        memcpy((char *)host + done, gpu->staging[turn], std::min(STAGING_BYTES, bytes - done));
    }
}

void copy(Device *device, void *to, const void *from, size_t bytes)
{
    GPU_CHECK(hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, gpu_of(device)->stream));
}

void set(Device *device, void *to, int byte, size_t bytes)
{
    GPU_CHECK(hipMemsetAsync(to, byte, bytes, gpu_of(device)->stream));
}

} // namespace

void gpu_check(hipError_t status, const char *call)
{
    if (status != hipSuccess)
        device_fatal(call, hipGetErrorString(status));
}

extern "C" __attribute__((visibility("default"))) const Backend *sparsed_backend()
{
    static Backend backend;

    backend.version = SPARSED_VERSION;
    backend.name = BACKEND_NAME;
    backend.targets = GPU_TARGETS;
    backend.is_gpu = true;
    backend.has_teams = true;
    backend.open = open_gpu;
    backend.close = close_gpu;
    backend.open_lane = open_lane;
    backend.allocate = allocate;
    backend.release = release;
    backend.pin = pin;
    backend.export_memory = gpu_export_memory;
    backend.release_exported = gpu_release_exported;
    backend.upload = upload;
    backend.download = download;
    backend.copy = copy;
    backend.set = set;
    backend.wait = wait;
    backend.start_upload = start_upload;
    backend.start_download = start_download;
    backend.wait_download = wait_download;
    backend.scan = gpu_scan;
    backend.sort = gpu_sort;
    backend.product_pattern = gpu_product_pattern;
    backend.finish_dot = gpu_finish_dot;
    backend.vendor = gpu_vendor_multiply();
    backend.factorization = gpu_vendor_factorization();
    backend.kernels[0] = gpu_kernels_0();
    backend.kernels[1] = gpu_kernels_1();
    backend.kernels[2] = gpu_kernels_2();
    backend.kernels[3] = gpu_kernels_3();
    return &backend;
}
