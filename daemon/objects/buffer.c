/* The operations of a shared buffer. */
#include "daemon/objects/buffer.h"

#include <stdlib.h>

static Status open_on_host(BufferObject *buffer, Device *device, Error *err)
{
    buffer->charge = device_charge(device, MEMORY_HOST);
    if (charge_check(&buffer->charge, "a shared buffer", buffer->bytes, err) != STATUS_OK
        || charge_grow(&buffer->charge, buffer->bytes, err) != STATUS_OK
        || buffer_create(buffer->bytes, &buffer->offer.file, &buffer->memory, err) != STATUS_OK)
        return err->status;
    device_pin(device, buffer->memory, buffer->bytes);
    return STATUS_OK;
}

/* The tenant pays once, for the device's memory. The host's copy gets pages only if other ranks need it. */
static Status open_on_device(BufferObject *buffer, Device *device, Error *err)
{
    size_t size = device_buffer_size(buffer->bytes);

    buffer->charge = device_charge(device, MEMORY_DEVICE);
    buffer->copy_charge = device_charge(device, MEMORY_HOST);
    buffer->copy_charge.tenant = NULL;
    if (charge_check(&buffer->charge, "a device buffer", size, err) != STATUS_OK
        || charge_grow(&buffer->charge, size, err) != STATUS_OK
        || charge_grow(&buffer->copy_charge, buffer->bytes, err) != STATUS_OK)
        return err->status;

    void *copy = malloc(buffer->bytes);
    if (!copy)
        return fail(err, STATUS_NO_MEMORY, "no host memory for a device buffer");
    if (exported_open(device, &buffer->exported, buffer->bytes, &buffer->offer.file, err) != STATUS_OK) {
        free(copy);
        return err->status;
    }
    buffer->memory = copy;
    return STATUS_OK;
}

Status buffer_object_open(BufferObject *buffer, size_t bytes, bool on_device, Channel *channel, Error *err)
{
    Device *device = buffer->base.registry->group->device;

    buffer->bytes = bytes;
    buffer->base.owner->buffers++;
    if (!channel)
        return STATUS_OK;
    if (wire_random(&buffer->offer.ticket, sizeof buffer->offer.ticket, err) != STATUS_OK
        || (on_device && !device_is_host(device) ? open_on_device : open_on_host)(buffer, device, err) != STATUS_OK)
        return err->status;
    buffer->channel = channel;
    channel_offer(channel, &buffer->offer);
    return STATUS_OK;
}

static void release(Object *object)
{
    BufferObject *buffer = as_buffer(object);
    Device *device = object->registry->group->device;

    object->owner->buffers -= buffer->bytes > 0;
    charge_set(&buffer->charge, 0);
    charge_set(&buffer->copy_charge, 0);
    if (!buffer->channel)
        return;
    channel_withdraw(buffer->channel, &buffer->offer);
    if (buffer->exported.memory) {
        exported_close(device, &buffer->exported);
        free(buffer->memory);
    } else {
        device_unpin(device, buffer->memory);
        buffer_unmap(buffer->memory, buffer->bytes);
    }
}

const ObjectType BUFFER_OBJECT = {
    .kind = OBJECT_BUFFER,
    .size = sizeof(BufferObject),
    .description = "a buffer",
    .release = release,
};
