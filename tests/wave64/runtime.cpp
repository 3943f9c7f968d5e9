/* The emulated GPUs, their memory, and the module's entry. The environment describes the machine:
 *
 *   WAVE64_LANES        of a wavefront: 64, or 32 as on Radeon cards
 *   WAVE64_GPUS         the PCI bus of each GPU that the process sees, as one digit each; "0" by default
 *   WAVE64_MEMORY_MIB   what each reports as free
 *   WAVE64_INTEGRATED   1 if that memory is the host's
 *   WAVE64_ARCHITECTURE any but gfx90a is one that the module holds no code for
 *   WAVE64_FACTOR_ROWS  a lower limit on the rows of the library's factors, which a test can reach
 */
#include <cstdio>
#include <cstdlib>
#include <utility>

#include <hip/hip_runtime.h>

extern "C" {
#include "kernels/backend.h"
#include "kernels/factorization.h"
}

namespace
{

hipError_t last_error;
bool has_code;

const char *setting(const char *name, const char *usual)
{
    return getenv(name) ? getenv(name) : usual;
}

const char *buses()
{
    return setting("WAVE64_GPUS", "0");
}

const char *architecture()
{
    return setting("WAVE64_ARCHITECTURE", "gfx90a");
}

} // namespace

void wave64::launch_closure(dim3 grid, dim3 block, size_t shared_bytes, void (*body)(const void *), const void *closure)
{
    if (!has_code)
        last_error = hipErrorInvalidDeviceFunction;
    else if (!run_grid(grid, block, shared_bytes, body, closure))
        last_error = hipErrorInvalidConfiguration;
}

hipError_t hipGetDeviceCount(int *count)
{
    wave64::lanes = atoi(setting("WAVE64_LANES", "64")) == 32 ? 32 : 64;
    has_code = strcmp(architecture(), "gfx90a") == 0;
    *count = (int)strlen(buses());
    return *count ? hipSuccess : hipErrorNoDevice;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int number)
{
    *properties = {};
    snprintf(properties->name, sizeof properties->name, "an emulator of %u lanes", wave64::lanes);
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s:sramecc+:xnack-", architecture());
    properties->multiProcessorCount = 3;
    properties->integrated = atoi(setting("WAVE64_INTEGRATED", "0"));
    properties->pciBusID = buses()[number] - '0';
    properties->sharedMemPerBlock = wave64::SHARED_BYTES;
    return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char *text, int size, int number)
{
    snprintf(text, size, "0000:0%c:00.0", buses()[number]);
    return hipSuccess;
}

hipError_t hipGetLastError()
{
    return std::exchange(last_error, hipSuccess);
}

const char *hipGetErrorString(hipError_t status)
{
    static const char *const texts[] = {"no error",
                                        "out of memory",
                                        "invalid configuration argument",
                                        "no ROCm-capable device is detected",
                                        "invalid device function",
                                        "no kernel image is available for execution on the device",
                                        "shared object initialization failed",
                                        "invalid argument",
                                        "device not ready"};

    return texts[status];
}

hipError_t hipMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    *free_bytes = *total_bytes = (size_t)atol(setting("WAVE64_MEMORY_MIB", "8192")) << 20;
    return hipSuccess;
}

hipError_t hipMalloc(void **memory, size_t bytes)
{
    return posix_memalign(memory, 256, bytes) ? last_error = hipErrorOutOfMemory : hipSuccess;
}

hipError_t hipFree(void *memory)
{
    free(memory);
    return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind, hipStream_t)
{
    if ((uintptr_t)to - (uintptr_t)from < bytes || (uintptr_t)from - (uintptr_t)to < bytes)
        device_fatal("a copy", "its source and its target overlap");
    memcpy(to, from, bytes);
    return hipSuccess;
}

hipError_t hipMemsetAsync(void *to, int byte, size_t bytes, hipStream_t)
{
    memset(to, byte, bytes);
    return hipSuccess;
}

/* The build gives this name to the entry in kernels/gpu/backend.hip. */
extern "C" BackendEntry emulated_backend;

extern "C" __attribute__((visibility("default"))) const Backend *sparsed_backend()
{
    static Backend backend = *emulated_backend();
    static VendorFactorization factorization = *backend.factorization;

    if (const char *rows = getenv("WAVE64_FACTOR_ROWS"))
        factorization.most_rows = atoi(rows);
    backend.factorization = &factorization;
    backend.poisons = true;
    return &backend;
}
