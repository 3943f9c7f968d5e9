/* Choosing a back end, and loading its module. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/backend.h"
#include "kernels/cpu/backend.h"
#include "kernels/factorization.h"
#include "kernels/gpu_presence.h"
#include "kernels/host_memory.h"
#include "kernels/pool.h"

typedef struct {
    const char *name, *vendor, *toolchain, *targets_variable;
    const char *without_driver, *denied, *unseen; /* the ways out of those faults */
} GpuKind;

static const GpuKind GPU_KINDS[] = {
    {"hip", "AMD", "ROCm", "HIP_TARGETS", "there is no /dev/kfd. In a container, pass it /dev/kfd and /dev/dri",
     "this user may not open /dev/kfd. Join the group that owns it, usually render",
     "Ask the scheduler for one, or check ROCR_VISIBLE_DEVICES and access to /dev/dri"},
    {"cuda", "NVIDIA", "CUDA", "CUDA_TARGETS", "there is no /dev/nvidiactl",
     "this user may not open /dev/nvidiactl. Join the group that owns it, usually video",
     "Ask the scheduler for one, or check CUDA_VISIBLE_DEVICES and the driver's version"},
};

/* Modules lie in SPARSED_MODULE_DIR, or in lib/sparsed beside the program's own folder. */
static void module_path(const char *name, char *path, size_t size)
{
    const char *folder = getenv("SPARSED_MODULE_DIR");
    char program[PATH_MAX] = "";

    if (folder) {
        snprintf(path, size, "%s/%s.so", folder, name);
        return;
    }

    char *slash = readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;

    if (slash)
        *slash = 0;
    snprintf(path, size, "%s/../lib/sparsed/%s.so", slash ? program : ".", name);
}

/* A module is never unloaded: GPU runtimes register exit handlers that must stay mapped. */
static Status load_module(const char *name, const Backend **backend, Error *err)
{
    char path[PATH_MAX + 64];
    BackendEntry *entry;

    module_path(name, path, sizeof path);
    if (access(path, F_OK))
        return fail(err, STATUS_UNSUPPORTED, "the %s module was not built", name);

    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    void *symbol = module ? dlsym(module, "sparsed_backend") : NULL;

    if (!symbol)
        return fail(err, STATUS_UNSUPPORTED, "the %s module does not load (%.140s)", name, dlerror());
    memcpy(&entry, &symbol, sizeof entry);
    *backend = entry();
    if (strcmp((*backend)->version, SPARSED_VERSION) != 0)
        return fail(err, STATUS_UNSUPPORTED, "the %s module is from release %s, not " SPARSED_VERSION, name,
                    (*backend)->version);
    return STATUS_OK;
}

static Status start_backend(Device *device, const Backend *backend, int local_rank, Error *err)
{
    Status status = backend->open(device, local_rank, err);

    if (status == STATUS_OK)
        device->backend = backend;
    return status;
}

/* Some releases of HIP abort at their first call where they have no code for any GPU, so that is ruled out before. */
static Status check_targets(const Backend *backend, const GpuPresence *presence, Error *err)
{
    if (!backend->targets || !presence->architectures[0] || getenv("HSA_OVERRIDE_GFX_VERSION")
        || strstr(backend->targets, "generic") || architectures_meet(backend->targets, presence->architectures))
        return STATUS_OK;
    return fail(err, STATUS_UNSUPPORTED, "the module holds code only for %.100s", backend->targets);
}

/* Adds the way out to the cause of a failure. */
static Status advise(const GpuKind *kind, const char *architectures, Error cause, Error *err)
{
    const char *targets = architectures + (strncmp(architectures, "sm_", 3) == 0 ? 3 : 0);

    if (cause.status == STATUS_NOT_FOUND)
        return fail(err, STATUS_UNSUPPORTED, "%.200s. %s", cause.message, kind->unseen);
    if (cause.status != STATUS_UNSUPPORTED)
        return fail(err, STATUS_UNSUPPORTED, "%.200s. Check that it is free, and that the driver suits this %s",
                    cause.message, kind->toolchain);
    if (!targets[0])
        return fail(err, STATUS_UNSUPPORTED, "%.200s. Install %s, and run make GPU=%s", cause.message, kind->toolchain,
                    kind->name);
    return fail(err, STATUS_UNSUPPORTED, "%.200s. With a %s that knows this GPU, run make GPU=%s %s='%s'",
                cause.message, kind->toolchain, kind->name, kind->targets_variable, targets);
}

/* After a failure, `presence` names the architecture if the runtime knew it. */
static Status open_gpu(Device *device, const GpuKind *kind, GpuPresence *presence, int local_rank, Error *err)
{
    const Backend *backend = NULL;
    Error cause;

    if (presence->is_denied)
        return fail(err, STATUS_UNSUPPORTED, "%s", kind->denied);
    if (presence->architectures[0] && !presence->has_driver)
        return fail(err, STATUS_UNSUPPORTED, "%s", kind->without_driver);
    if (load_module(kind->name, &backend, &cause) == STATUS_OK && check_targets(backend, presence, &cause) == STATUS_OK
        && start_backend(device, backend, local_rank, &cause) == STATUS_OK)
        return STATUS_OK;
    if (device->architecture[0])
        snprintf(presence->architectures, sizeof presence->architectures, "%s", device->architecture);
    device->architecture[0] = device->identity[0] = '\0';
    return advise(kind, presence->architectures, cause, err);
}

static void note_unusable(Device *device, const GpuKind *kind, const GpuPresence *presence, const Error *cause)
{
    size_t used = strlen(device->reason);

    snprintf(device->reason + used, sizeof device->reason - used, "%sthe %s GPU %s%scannot be used: %.380s",
             used ? "; " : "", kind->vendor, presence->architectures, presence->architectures[0] ? " " : "",
             cause->message);
}

/* Loading a GPU's libraries takes a while, so a machine without a sign of one is spared that. Under WSL there is only
 * /dev/dxg, which does not tell the vendor. */
static Status open_any(Device *device, int local_rank, Error *err)
{
    for (const GpuKind *kind = GPU_KINDS; kind < GPU_KINDS + COUNT_OF(GPU_KINDS); kind++) {
        GpuPresence presence = gpu_presence(kind->name);
        Error cause;

        if (!presence.has_driver && !presence.architectures[0] && access("/dev/dxg", F_OK))
            continue;
        if (open_gpu(device, kind, &presence, local_rank, &cause) == STATUS_OK) {
            if (!device->reason[0])
                snprintf(device->reason, sizeof device->reason, "a GPU was found");
            return STATUS_OK;
        }
        if (presence.has_driver || presence.architectures[0])
            note_unusable(device, kind, &presence, &cause);
    }
    device->is_fallback = device->reason[0];
    if (!device->is_fallback)
        snprintf(device->reason, sizeof device->reason, "no GPU was found");
    return start_backend(device, &cpu_backend, local_rank, err);
}

static Status open_named(Device *device, const char *name, int local_rank, Error *err)
{
    const Backend *backend = &cpu_backend;

    snprintf(device->reason, sizeof device->reason, "it was asked for");
    for (const GpuKind *kind = GPU_KINDS; kind < GPU_KINDS + COUNT_OF(GPU_KINDS); kind++) {
        if (strcmp(name, kind->name) != 0)
            continue;

        GpuPresence presence = gpu_presence(name);
        Error cause;

        if (open_gpu(device, kind, &presence, local_rank, &cause) == STATUS_OK)
            return STATUS_OK;
        return fail(err, cause.status, "the %s back end is unavailable: %.380s. Or use --backend cpu", name,
                    cause.message);
    }
    if (strcmp(name, "cpu") != 0 && strcmp(name, "mock") != 0)
        return fail(err, STATUS_INVALID, "unknown back end '%.40s': use auto, hip, cuda or cpu", name);

    Status status = strcmp(name, "mock") == 0 ? load_module(name, &backend, err) : STATUS_OK;

    return status == STATUS_OK ? start_backend(device, backend, local_rank, err) : status;
}

Status device_open(const char *name, int local_rank, Device **out, Error *err)
{
    Device *device = calloc(1, sizeof *device);

    *out = NULL;
    if (!device || !(device->pool = pool_create())) {
        free(device);
        return fail(err, STATUS_NO_MEMORY, "no memory to open the device");
    }
    device->budget.name = "the memory budget";
    device->host_budget.name = "the budget of host memory";
    device->host_budget.is_beside_device = true;
    device->fault_due = allocation_fault_due;

    bool is_auto = !name || strcmp(name, "auto") == 0;
    Status status = is_auto ? open_any(device, local_rank, err) : open_named(device, name, local_rank, err);

    if (status == STATUS_OK && device_is_host(device))
        pool_share_with_host(device);
    if (status == STATUS_OK)
        *out = device;
    else
        device_close(device);
    return status;
}

void device_close(Device *device)
{
    if (!device)
        return;
    pool_destroy(device);
    if (device->backend)
        device->backend->close(device);
    free(device);
}

static void launch_on_host(Device *device, ScalarType type, StepId step, const Launch *launch, const void *arguments,
                           size_t size)
{
    (void)size;
    cpu_backend.kernels[type]->steps[step](device, launch, arguments);
}

void factorization_factor_on_host(Work *work, const Lu *lu, ScalarType type)
{
    factor_row_by_row(work, launch_on_host, lu, type);
}

void factorization_solve_on_host(Device *device, const Lu *lu, ScalarType type, void *x)
{
    substitute_row_by_row(device, launch_on_host, lu, type, (Dense){x, 0}, (Dense){x, 0}, 1);
}
