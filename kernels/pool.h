/* The allocator behind device_alloc(). */
#ifndef KERNELS_POOL_H
#define KERNELS_POOL_H

#include "kernels/device.h"
#include "proto/units.h"

Pool *pool_create(void);
void pool_destroy(Device *device);

/* Blocks of any kind that have not been freed. */
int64_t pool_live_blocks(const Device *device);

/* How many holders a block has. */
int pool_references(const Device *device, const void *memory);

/* The bytes that the budget and the current account still allow. */
size_t pool_available(const Device *device);

/* What they would allow if nothing were in use. */
size_t pool_limit(const Device *device);

#endif
