/* Host allocation with a count of live blocks and fault injection. */
#include "kernels/host_memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_int_least64_t live_blocks, countdown;
static atomic_bool fault_persists, fault_fired;

void allocation_fault_arm(int64_t nth, bool persistent)
{
    fault_persists = persistent && nth > 0;
    fault_fired = false;
    countdown = nth;
}

bool allocation_fault_fired(void)
{
    return fault_fired;
}

bool allocation_fault_due(void)
{
    if (countdown > 0 && --countdown == 0) {
        fault_fired = true;
        return true;
    }
    return fault_persists && fault_fired;
}

static void *counted(void *memory)
{
    if (memory)
        live_blocks++;
    return memory;
}

void *host_alloc(size_t count, size_t size)
{
    return host_realloc(NULL, count, size);
}

void *host_calloc(size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX || allocation_fault_due())
        return NULL;
    return counted(calloc(bytes ? bytes : 1, 1));
}

void *host_realloc(void *memory, size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX || allocation_fault_due())
        return NULL;
    return memory ? realloc(memory, bytes ? bytes : 1) : counted(malloc(bytes ? bytes : 1));
}

void host_free(void *memory)
{
    if (memory)
        live_blocks--;
    free(memory);
}

void host_ask_for_huge_pages(void *memory, size_t bytes)
{
    size_t into_page = (uintptr_t)memory % (size_t)getpagesize();

    if (memory && bytes >= HUGE_PAGE)
        madvise((char *)memory - into_page, bytes + into_page, MADV_HUGEPAGE);
}

int64_t host_live_blocks(void)
{
    return live_blocks;
}
