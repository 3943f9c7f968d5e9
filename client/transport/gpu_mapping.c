/* CUDA's and HIP's calls for virtual memory differ only in their prefix, and take handles and addresses as words. */
#include "client/transport/gpu_mapping.h"

#include <dlfcn.h>
#include <string.h>

enum {
    BY_FILE = 1,
    ON_DEVICE = 1,
    READ_WRITE = 3,
    ROCM_7_1 = 70100000, /* before it, a descriptor is passed by its address */
    MISSING = -1,
};

typedef void Function(void);

static Function *driver_function(const GpuMapping *m, const char *name)
{
    char symbol[64];
    Function *function;

    snprintf(symbol, sizeof symbol, "%s%s", m->is_cuda ? "cu" : "hip", name);

    void *address = dlsym(m->driver, symbol);
    return *(Function **)memcpy(&function, &address, sizeof function);
}

/* The status of one of the driver's functions, which is 0 for success. */
#define DRIVER(m, name, parameters, ...) \
    (driver_function(m, name) ? ((int(*) parameters)driver_function(m, name))(__VA_ARGS__) : MISSING)

/* Between these two the GPU is the thread's current one. */
static int enter(const GpuMapping *m, int *before)
{
    if (m->is_cuda)
        return DRIVER(m, "CtxPushCurrent_v2", (void *), m->context);

    int status = DRIVER(m, "GetDevice", (int *), before);
    return status ? status : DRIVER(m, "SetDevice", (int), m->number);
}

static int leave(const GpuMapping *m, int before)
{
    void *context;

    return m->is_cuda ? DRIVER(m, "CtxPopCurrent_v2", (void **), &context) : DRIVER(m, "SetDevice", (int), before);
}

static int import(const GpuMapping *m, int file, void **handle)
{
    int version = ROCM_7_1, status = m->is_cuda ? 0 : DRIVER(m, "RuntimeGetVersion", (int *), &version);
    intptr_t argument = version < ROCM_7_1 ? (intptr_t)&file : file;

    return status ? status
                  : DRIVER(m, "MemImportFromShareableHandle", (void **, intptr_t, int), handle, argument, BY_FILE);
}

static int free_addresses(const GpuMapping *m, void *memory, bool is_mapped)
{
    int status = is_mapped ? DRIVER(m, "MemUnmap", (void *, size_t), memory, m->bytes) : 0;

    return status ? status : DRIVER(m, "MemAddressFree", (void *, size_t), memory, m->bytes);
}

static int map(GpuMapping *m, void *handle)
{
    const int access[] = {ON_DEVICE, m->number, READ_WRITE};
    void *memory = NULL;
    int status =
        DRIVER(m, "MemAddressReserve", (void **, size_t, size_t, void *, uint64_t), &memory, m->bytes, 0, NULL, 0);

    if (status)
        return status;
    status = DRIVER(m, "MemMap", (void *, size_t, size_t, void *, uint64_t), memory, m->bytes, 0, handle, 0);

    bool is_mapped = !status;
    if (is_mapped)
        status = DRIVER(m, "MemSetAccess", (void *, size_t, const int *, size_t), memory, m->bytes, access, 1);
    if (status)
        free_addresses(m, memory, is_mapped);
    else
        m->memory = memory;
    return status;
}

/* The mapping keeps the allocation alive, so its handle goes at once. */
static int import_and_map(GpuMapping *m, int file)
{
    void *handle = NULL;
    int before = 0, status = enter(m, &before);

    if (status)
        return status;
    if (!(status = import(m, file, &handle))) {
        status = map(m, handle);
        DRIVER(m, "MemRelease", (void *), handle);
    }
    leave(m, before);
    return status;
}

Status gpu_map(GpuMapping *m, const char *backend, const char *pci_address, int file, size_t bytes, Error *err)
{
    *m = (GpuMapping){.is_cuda = !strcmp(backend, "cuda"), .bytes = bytes};
    m->driver = dlopen(m->is_cuda ? "libcuda.so.1" : "libamdhip64.so", RTLD_NOW | RTLD_NODELETE);
    if (!m->driver)
        return fail(err, STATUS_UNSUPPORTED, "this process cannot load the GPU's driver (%.200s)", dlerror());
    if ((m->is_cuda && DRIVER(m, "Init", (unsigned), 0))
        || DRIVER(m, "DeviceGetByPCIBusId", (int *, const char *), &m->number, pci_address))
        return fail(err, STATUS_UNSUPPORTED, "this process does not see the daemon's GPU, which is at %.40s",
                    pci_address);

    int status = m->is_cuda ? DRIVER(m, "DevicePrimaryCtxRetain", (void **, int), &m->context, m->number) : 0;
    if (status || (status = import_and_map(m, file)))
        return fail(err, STATUS_UNSUPPORTED, "the GPU's driver cannot share memory (error %d)", status);
    return STATUS_OK;
}

bool gpu_wait(const GpuMapping *m)
{
    int before = 0;

    if (enter(m, &before))
        return false;

    int status = DRIVER(m, m->is_cuda ? "CtxSynchronize" : "DeviceSynchronize", (void), );
    return !leave(m, before) && !status;
}

void gpu_unmap(GpuMapping *m)
{
    int before = 0;

    gpu_wait(m);
    if (!enter(m, &before)) {
        free_addresses(m, m->memory, true);
        leave(m, before);
    }
    *m = (GpuMapping){0};
}
