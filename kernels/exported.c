/* The list of a device's exported memory. */
#include "kernels/backend.h"

Status exported_open(Device *device, Exported *exported, size_t bytes, int *file, Error *err)
{
    Status status;

    *exported = (Exported){.next = device->exported, .bytes = device_buffer_size(bytes)};
    status = device->backend->export_memory(device, exported, file, err);
    if (status == STATUS_NO_MEMORY) {
        device_trim(device);
        status = device->backend->export_memory(device, exported, file, err);
    }
    if (status != STATUS_OK)
        return status;
    device->exported = exported;
    device_set(device, exported->memory, 0, exported->bytes);
    device_wait(device);
    return STATUS_OK;
}

void exported_close(Device *device, Exported *exported)
{
    Exported **link = &device->exported;

    if (!exported->memory)
        return;
    while (*link != exported)
        link = &(*link)->next;
    *link = exported->next;
    device_wait(device);
    device->backend->release_exported(device, exported);
    exported->memory = NULL;
}

bool address_is_exported(const Device *device, const void *address)
{
    for (const Exported *exported = device->exported; exported; exported = exported->next)
        if ((uintptr_t)address - (uintptr_t)exported->memory < exported->bytes)
            return true;
    return false;
}
