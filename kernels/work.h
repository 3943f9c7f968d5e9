/* A scope for set-up code: it owns temporary memory and remembers the first failure.
 *
 * After a failure every call on the Work does nothing: allocations give NULL, reads give 0 and steps
 * do not run. So an algorithm reads as straight-line code, and tests work_ok() only before the host
 * itself follows a pointer. dist/comm/comm.h says how a failure reaches the other ranks. */
#ifndef KERNELS_WORK_H
#define KERNELS_WORK_H

#include "kernels/device.h"

/* References to pooled memory, released together. Zero-initialised is empty. */
typedef struct {
    const void **items;
    int32_t count, capacity;
} Holdings;

typedef struct {
    Device *device;
    struct Group *group;
    Error *err;
    Status status;
    bool all_failed; /* every rank knows of the failure */
    Holdings temporaries;
} Work;

static inline bool work_ok(const Work *work)
{
    return work->status == STATUS_OK;
}

/* Records a failure, unless there is one already. */
__attribute__((format(printf, 3, 4))) void work_fail(Work *work, Status status, const char *format, ...);

/* For a long loop that allocates nothing: fails the Work if its lane is cancelled. Returns work_ok(). */
bool work_goes_on(Work *work);

/* Frees the temporaries. Local; collective code ends with work_finish() instead. */
Status work_end(Work *work);

/* A scope within `work`, for temporaries that should go sooner. work_return() frees them, and hands the status back.
 * Results move out with work_keep(inner, &work->temporaries, ...). */
static inline Work work_nested(const Work *work)
{
    Work inner = {work->device, work->group, work->err, work->status, work->all_failed, {NULL, 0, 0}};

    return inner;
}

void work_return(Work *work, Work *inner);

/* Temporaries, alive until the Work ends. Only work_zeros() and work_host() clear theirs. */
void *work_alloc(Work *work, int64_t count, size_t size);
void *work_zeros(Work *work, int64_t count, size_t size);
void *work_host(Work *work, int64_t count, size_t size);
void *work_pinned(Work *work, int64_t count, size_t size);
void *work_upload(Work *work, const void *host, int64_t count, size_t size);
void *work_download(Work *work, const void *from, int64_t count, size_t size);
void *work_clone(Work *work, const void *from, int64_t count, size_t size);

/* Drops a temporary early. Ignores NULL, and memory that is not this Work's. */
void work_free(Work *work, const void *memory);

/* Gives `holdings` a reference of its own to pooled memory, so that it outlives the Work. Returns it. */
void *work_keep(Work *work, Holdings *holdings, const void *memory);
void holdings_release(Device *device, Holdings *holdings);
size_t holdings_size(const Device *device, const Holdings *holdings); /* device bytes */

void work_copy(Work *work, void *to, const void *from, int64_t count, size_t size);
void work_set(Work *work, void *to, int byte, int64_t count, size_t size);
void work_clear(Work *work, void *to, int64_t count, size_t size); /* to zeros; it fails if it is cancelled */

/* array[index] from device memory. It waits for the device. */
int32_t work_read(Work *work, const int32_t *array, int64_t index);
int64_t work_read64(Work *work, const int64_t *array, int64_t index);

/* Kernels may step a little past a count without overflowing 32 bits. */
enum {
    MAX_LOCAL_COUNT = INT32_MAX - 65535
};

/* Narrows a local count, or fails with STATUS_LIMIT and a message about `what`, such as "rows". */
int32_t work_narrow(Work *work, int64_t count, const char *what);

#endif
