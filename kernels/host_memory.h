/* Host allocation for the daemon's layers, with a switch that makes the Nth allocation fail. */
#ifndef KERNELS_HOST_MEMORY_H
#define KERNELS_HOST_MEMORY_H

#include "proto/types.h"

/* These return NULL only on failure, an overflowing size included; a count of 0 is fine. */
void *host_alloc(size_t count, size_t size);
void *host_calloc(size_t count, size_t size);
void *host_realloc(void *memory, size_t count, size_t size); /* keeps `memory` on failure */
void host_free(void *memory);

enum {
    HUGE_PAGE = 2 << 20
};

/* For a fresh block from any allocator, or NULL: faulting in small pages takes longer than filling them. */
void host_ask_for_huge_pages(void *memory, size_t bytes);

/* Blocks from the allocating functions above that have not been freed. */
int64_t host_live_blocks(void);

/* For tests: the `nth` host or device allocation from now fails (1 is the next; 0 disarms), and if
 * `persistent`, so does every later one. */
void allocation_fault_arm(int64_t nth, bool persistent);
bool allocation_fault_fired(void);

/* Counts one allocation, and says whether it must fail. */
bool allocation_fault_due(void);

#endif
