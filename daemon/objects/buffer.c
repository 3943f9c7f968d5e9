/* The operations of a shared buffer. */
#include "daemon/objects/buffer.h"

Status buffer_object_open(BufferObject *buffer, size_t bytes, Account *account, Channel *channel, Error *err)
{
    Tenant *owner = buffer->base.owner;

    buffer->bytes = bytes;
    owner->buffers++;
    if (!channel)
        return STATUS_OK;
    if (account_check(account, "a shared buffer", bytes, err) != STATUS_OK
        || account_check(&owner->account, "a shared buffer", bytes, err) != STATUS_OK
        || wire_random(&buffer->offer.ticket, sizeof buffer->offer.ticket, err) != STATUS_OK
        || buffer_create(bytes, &buffer->offer.file, &buffer->memory, err) != STATUS_OK)
        return err->status;
    buffer->channel = channel;
    buffer->account = account;
    account->used += bytes;
    owner->account.used += bytes;
    device_pin(buffer->base.registry->group->device, buffer->memory, bytes);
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
    buffer->account->used -= buffer->bytes;
    object->owner->account.used -= buffer->bytes;
}

const ObjectType BUFFER_OBJECT = {
    .kind = OBJECT_BUFFER,
    .size = sizeof(BufferObject),
    .description = "a buffer",
    .release = release,
};
