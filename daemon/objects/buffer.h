/* A shared buffer: memory of rank 0's host or device that a client of the same node has mapped too. */
#ifndef DAEMON_OBJECTS_BUFFER_H
#define DAEMON_OBJECTS_BUFFER_H

#include "daemon/channel/channel.h"
#include "daemon/objects/registry.h"

typedef struct {
    Object base;
    size_t bytes;

    /* On rank 0, once it is open. */
    void *memory;      /* the host's. For a buffer on the device, it is only room for a copy */
    Exported exported; /* the device's */
    Offer offer;
    Channel *channel;
    Charge charge, copy_charge;
} BufferObject;

extern const ObjectType BUFFER_OBJECT;

static inline BufferObject *as_buffer(const Object *object)
{
    return object_as(object, OBJECT_BUFFER);
}

/* Local. On rank 0, which gives a `channel`, it maps the memory and offers it under a ticket. */
Status buffer_object_open(BufferObject *buffer, size_t bytes, bool on_device, Channel *channel, Error *err);

#endif
