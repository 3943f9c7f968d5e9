/* Choosing a back end, and loading its module. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/backend.h"
#include "kernels/cpu/backend.h"
#include "kernels/factorization.h"
#include "kernels/host_memory.h"
#include "kernels/pool.h"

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
        return fail(err, STATUS_UNSUPPORTED, "its module was not built");

    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    void *symbol = module ? dlsym(module, "sparsed_backend") : NULL;

    if (!symbol)
        return fail(err, STATUS_UNSUPPORTED, "its module does not load: %s", dlerror());
    memcpy(&entry, &symbol, sizeof entry);
    *backend = entry();
    if (strcmp((*backend)->version, SPARSED_VERSION) != 0)
        return fail(err, STATUS_UNSUPPORTED, "its module is from release %s, not " SPARSED_VERSION,
                    (*backend)->version);
    return STATUS_OK;
}

static Status try_backend(Device *device, const char *name, int local_rank, Error *err)
{
    const Backend *backend = &cpu_backend;
    Status status = strcmp(name, "cpu") == 0 ? STATUS_OK : load_module(name, &backend, err);

    if (status == STATUS_OK)
        status = backend->open(device, local_rank, err);
    if (status == STATUS_OK)
        device->backend = backend;
    return status;
}

static Status open_any(Device *device, int local_rank, Error *err)
{
    /* Loading a GPU's libraries takes a while, so a machine without the driver's file is spared that. */
    static const struct {
        const char *name, *driver;
    } gpus[] = {{"hip", "/dev/kfd"}, {"cuda", "/dev/nvidiactl"}};
    Error causes[COUNT_OF(gpus)];

    for (size_t i = 0; i < COUNT_OF(gpus); i++) {
        if (access(gpus[i].driver, F_OK) && access("/dev/dxg", F_OK)) {
            error_set(&causes[i], STATUS_UNSUPPORTED, "there is no %s", gpus[i].driver);
        } else if (try_backend(device, gpus[i].name, local_rank, &causes[i]) == STATUS_OK) {
            snprintf(device->reason, sizeof device->reason, "a GPU was found");
            return STATUS_OK;
        }
    }
    snprintf(device->reason, sizeof device->reason, "no GPU is usable (hip: %.160s; cuda: %.160s)", causes[0].message,
             causes[1].message);
    return try_backend(device, "cpu", local_rank, err);
}

static Status open_named(Device *device, const char *name, int local_rank, Error *err)
{
    static const char *const names[] = {"hip", "cuda", "cpu", "mock"};
    Error cause;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) != 0)
            continue;
        snprintf(device->reason, sizeof device->reason, "it was asked for");
        if (try_backend(device, name, local_rank, &cause) == STATUS_OK)
            return STATUS_OK;
        return fail(err, cause.status, "the %s back end is unavailable: %.300s. Use --backend cpu or auto", name,
                    cause.message);
    }
    return fail(err, STATUS_INVALID, "unknown back end '%.40s': use auto, hip, cuda or cpu", name);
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
    device->fault_due = allocation_fault_due;

    bool is_auto = !name || strcmp(name, "auto") == 0;
    Status status = is_auto ? open_any(device, local_rank, err) : open_named(device, name, local_rank, err);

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

void factorization_solve_on_host(const Lu *lu, ScalarType type, void *x)
{
    cpu_backend.kernels[type]->steps[STEP_substitute](NULL, &(Launch){.count = 1, .columns = 1},
                                                      &(struct substitute){*lu, {x, 0}, {x, 0}});
}
