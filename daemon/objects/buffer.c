/* The operations of a shared buffer. */
#include "daemon/objects/buffer.h"

Status buffer_object_open(BufferObject *buffer, size_t bytes, Channel *channel, Error *err)
{
    Tenant *owner = buffer->base.owner;
    Device *device = buffer->base.registry->group->device;

    buffer->bytes = bytes;
    owner->buffers++;
    if (!channel)
        return STATUS_OK;
    buffer->charge = device_charge(device, MEMORY_HOST);
    if (charge_check(&buffer->charge, "a shared buffer", bytes, err) != STATUS_OK
        || wire_random(&buffer->offer.ticket, sizeof buffer->offer.ticket, err) != STATUS_OK
        || buffer_create(bytes, &buffer->offer.file, &buffer->memory, err) != STATUS_OK)
        return err->status;
    buffer->channel = channel;
    charge_set(&buffer->charge, bytes);
    device_pin(device, buffer->memory, bytes);
    channel_offer(channel, &buffer->offer);
    return STATUS_OK;
}

static void release(Object *object)
{
    BufferObject *buffer = as_buffer(object);

    object->owner->buffers -= buffer->bytes > 0;
    if (!buffer->channel)
        return;
    channel_withdraw(buffer->channel, &buffer->offer);
    device_unpin(object->registry->group->device, buffer->memory);
    buffer_unmap(buffer->memory, buffer->bytes);
    charge_set(&buffer->charge, 0);
}

const ObjectType BUFFER_OBJECT = {
    .kind = OBJECT_BUFFER,
    .size = sizeof(BufferObject),
    .description = "a buffer",
    .release = release,
};
