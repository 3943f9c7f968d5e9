/* The allocator behind device_alloc(). */
#ifndef KERNELS_POOL_H
#define KERNELS_POOL_H

#include "kernels/device.h"
#include "proto/units.h"

Pool *pool_create(void);
/* Lets the budget take back the pages of freed blocks. For a device whose memory is the host's. */
void pool_share_with_host(Device *device);
void pool_destroy(Device *device);

/* Blocks of any kind that have not been freed. */
int64_t pool_live_blocks(const Device *device);

/* Their bytes. Unlike the budget's count, no other thread changes it. */
size_t pool_live_bytes(const Device *device);

/* How many holders a block has. */
int pool_references(const Device *device, const void *memory);

/* The bytes that the budget and the current account still allow. */
size_t pool_available(Device *device);

/* What they would allow if nothing were in use. */
size_t pool_limit(const Device *device);

#endif
