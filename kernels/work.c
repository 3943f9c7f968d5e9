/* The Work scope and its temporaries. */
#include "kernels/work.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    CLEARED_BYTES = 4 << 20 /* at a time; fresh host pages are slow */
};

void work_fail(Work *work, Status status, const char *format, ...)
{
    va_list arguments;

    if (!work_ok(work))
        return;
    va_start(arguments, format);
    vsnprintf(work->err->message, sizeof work->err->message, format, arguments);
    va_end(arguments);
    work->status = work->err->status = status;
}

bool work_goes_on(Work *work)
{
    if (work->device->pause.is_cancelled)
        work_fail(work, STATUS_CANCELLED, "the work was cancelled");
    return work_ok(work);
}

Status work_end(Work *work)
{
    holdings_release(work->device, &work->temporaries);
    return work->status;
}

void work_return(Work *work, Work *inner)
{
    if (work_end(inner) != STATUS_OK)
        work->status = inner->status;
    work->all_failed |= inner->all_failed;
}

static bool make_room(Work *work, Holdings *holdings)
{
    if (!work_ok(work) || holdings->count < holdings->capacity)
        return work_ok(work);

    int32_t capacity = holdings->capacity ? 2 * holdings->capacity : 16;
    const void **items = work->device->fault_due() ? NULL : realloc(holdings->items, capacity * sizeof(void *));

    if (!items) {
        work_fail(work, STATUS_NO_MEMORY, "the host has no memory for a list of %" PRId32 " arrays", capacity);
        return false;
    }
    holdings->items = items;
    holdings->capacity = capacity;
    return true;
}

static void *allocate(Work *work, MemoryKind kind, int64_t count, size_t size)
{
    size_t bytes;
    void *memory;

    if (!work_goes_on(work) || !make_room(work, &work->temporaries))
        return NULL;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;
    work->status = device_alloc(work->device, kind, bytes, &memory, work->err);
    if (memory)
        work->temporaries.items[work->temporaries.count++] = memory;
    return memory;
}

void *work_alloc(Work *work, int64_t count, size_t size)
{
    return allocate(work, MEMORY_DEVICE, count, size);
}

void *work_zeros(Work *work, int64_t count, size_t size)
{
    void *memory = work_alloc(work, count, size);

    work_clear(work, memory, count, size);
    return work_ok(work) ? memory : NULL;
}

void *work_host(Work *work, int64_t count, size_t size)
{
    char *memory = allocate(work, MEMORY_HOST, count, size);

    if (memory)
        FOR_PAUSING (i, (int64_t)(count * size), &work->device->pause)
            memory[i] = 0;
    return memory;
}

void *work_pinned(Work *work, int64_t count, size_t size)
{
    return allocate(work, MEMORY_PINNED, count, size);
}

void *work_upload(Work *work, const void *host, int64_t count, size_t size)
{
    void *memory = work_alloc(work, count, size);

    if (memory)
        device_upload(work->device, memory, host, count * size);
    return memory;
}

void *work_download(Work *work, const void *from, int64_t count, size_t size)
{
    void *memory = allocate(work, MEMORY_HOST, count, size);

    if (memory)
        device_download(work->device, memory, from, count * size);
    return memory;
}

void *work_clone(Work *work, const void *from, int64_t count, size_t size)
{
    void *memory = work_alloc(work, count, size);

    work_copy(work, memory, from, count, size);
    return memory;
}

void work_free(Work *work, const void *memory)
{
    Holdings *list = &work->temporaries;

    for (int32_t i = list->count - 1; memory && i >= 0; i--) {
        if (list->items[i] == memory) {
            list->items[i] = list->items[--list->count];
            device_free(work->device, memory);
            return;
        }
    }
}

void *work_keep(Work *work, Holdings *holdings, const void *memory)
{
    if (!memory || !make_room(work, holdings))
        return NULL;
    device_share(work->device, memory);
    holdings->items[holdings->count++] = memory;
    return (void *)memory;
}

void holdings_release(Device *device, Holdings *holdings)
{
    Holdings list = *holdings;

    /* The list may live inside one of its own blocks. */
    *holdings = (Holdings){0};
    for (int32_t i = list.count - 1; i >= 0; i--)
        device_free(device, list.items[i]);
    free(list.items);
}

size_t holdings_size(const Device *device, const Holdings *holdings)
{
    size_t bytes = 0;

    for (int32_t i = 0; i < holdings->count; i++) {
        int32_t first = 0;

        while (holdings->items[first] != holdings->items[i])
            first++;
        bytes += first == i ? device_size_of(device, holdings->items[i]) : 0;
    }
    return bytes;
}

void work_copy(Work *work, void *to, const void *from, int64_t count, size_t size)
{
    if (work_ok(work))
        device_copy(work->device, to, from, count * size);
}

void work_set(Work *work, void *to, int byte, int64_t count, size_t size)
{
    if (work_ok(work))
        device_set(work->device, to, byte, count * size);
}

void work_clear(Work *work, void *to, int64_t count, size_t size)
{
    size_t bytes = count * size, most = device_is_gpu(work->device) ? bytes : CLEARED_BYTES;

    for (size_t done = 0; done < bytes && work_goes_on(work); done += most)
        device_set(work->device, (char *)to + done, 0, bytes - done < most ? bytes - done : most);
}

int32_t work_read(Work *work, const int32_t *array, int64_t index)
{
    int32_t value = 0;

    if (work_ok(work))
        device_download(work->device, &value, array + index, sizeof value);
    return value;
}

int64_t work_read64(Work *work, const int64_t *array, int64_t index)
{
    int64_t value = 0;

    if (work_ok(work))
        device_download(work->device, &value, array + index, sizeof value);
    return value;
}

int32_t work_narrow(Work *work, int64_t count, const char *what)
{
    if (count > MAX_LOCAL_COUNT)
        work_fail(work, STATUS_LIMIT, "one rank would hold %" PRId64 " %s, and its limit is %d; use more ranks", count,
                  what, MAX_LOCAL_COUNT);
    return work_ok(work) ? (int32_t)count : 0;
}
