/* Exported memory, through the runtime's calls for virtual memory. Its older IPC handles would not do: they are mere
 * bytes, which serve any process that comes by them, and they dangle once the memory is freed. */
#include <fcntl.h>
#include <unistd.h>

#include "kernels/gpu/runtime.hpp"

namespace
{

MappingStatus map(MappingHandle handle, size_t bytes, const MappingLocation &location, char **memory)
{
    MappingAccess access = {};
    MappingAddress address;
    MappingStatus status = MAPPING(AddressReserve)(&address, bytes, DEVICE_GRANULE, 0, 0);

    if (status)
        return status;
    access.location = location;
    access.flags = MAPPING_READ_WRITE;
    if (!(status = MAPPING(Map)(address, bytes, 0, handle, 0))
        && (status = MAPPING(SetAccess)(address, bytes, &access, 1)))
        (void)MAPPING(Unmap)(address, bytes);
    if (status)
        (void)MAPPING(AddressFree)(address, bytes);
    else
        *memory = (char *)address;
    return status;
}

} // namespace

Status gpu_export_memory(Device *, Exported *exported, int *file, Error *err)
{
    MappingProperties properties = properties_to_export();
    MappingHandle handle;

    GPU_CHECK(hipGetDevice(&properties.location.id));

    MappingStatus status = MAPPING(Create)(&handle, exported->bytes, &properties, 0);

    if (!status) {
        if (!(status = MAPPING(ExportToShareableHandle)(file, handle, MAPPING_BY_FILE, 0))
            && (status = map(handle, exported->bytes, properties.location, &exported->memory)))
            close(*file);
        if (status)
            (void)MAPPING(Release)(handle);
    }
    (void)hipGetLastError();
    if (status == MAPPING_NO_MEMORY)
        return fail(err, STATUS_NO_MEMORY, "the device has no room for a buffer of %zu bytes", exported->bytes);
    if (status)
        return fail(err, STATUS_UNSUPPORTED, "the GPU's driver cannot share its memory (error %d)", (int)status);
    fcntl(*file, F_SETFD, FD_CLOEXEC);
    exported->handle = (uint64_t)handle;
    return STATUS_OK;
}

void gpu_release_exported(Device *, Exported *exported)
{
    MappingAddress address = (MappingAddress)exported->memory;

    if (MAPPING(Unmap)(address, exported->bytes) || MAPPING(AddressFree)(address, exported->bytes)
        || MAPPING(Release)((MappingHandle)exported->handle))
        device_fatal("the end of a buffer", "the driver cannot unmap it");
}
