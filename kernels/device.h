/* One rank's device: its back end, its memory and the copies to and from it.
 *
 * Work runs in the order in which it was queued, so memory may be freed while kernels still use it.
 * Copies and kernels return no status: a device error ends the process, and with it the job.
 * Only the thread that opened the device may use it. */
#ifndef KERNELS_DEVICE_H
#define KERNELS_DEVICE_H

#include "kernels/account.h"
#include "kernels/pause.h"

typedef struct Backend Backend;
typedef struct Pool Pool;

typedef enum {
    MEMORY_DEVICE,
    MEMORY_HOST,
    MEMORY_PINNED, /* host memory that the device can copy without waiting */
} MemoryKind;

enum {
    REASON_SIZE = 800
};

typedef struct Device {
    const Backend *backend;
    void *state; /* the back end's own */
    Pool *pool;
    struct Exported *exported; /* a list */
    char description[128];     /* "NVIDIA H100 80GB HBM3 (sm_90) at 0000:04:00.0", "AVX-512" */
    char architecture[24];     /* "gfx90a", "sm_90"; empty for the CPU */
    char identity[24];         /* a GPU's PCI address, by which a node's ranks know that they share it */
    char reason[REASON_SIZE];  /* why this back end was chosen */
    bool is_fallback;          /* it is the CPU although there is a GPU, and `reason` says how to mend that */
    bool shares_host_memory;   /* as the CPU and MI300A do */
    size_t memory_size;        /* what was free at the start */
    Account budget;            /* for device memory */
    Account host_budget;       /* for host memory, unless the device shares it */
    Account *account;          /* the tenant that allocations are charged to as well, or NULL */
    Tenure tenure;             /* of those allocations */
    bool (*fault_due)(void);
    Pause pause;
    int64_t queued; /* the effort that a GPU has been given since it was last known to keep up */
} Device;

/* `name` is auto, hip, cuda or cpu. Only auto falls back, and `reason` then says why. */
Status device_open(const char *name, int local_rank, Device **out, Error *err);
void device_close(Device *device);
const char *device_backend_name(const Device *device);
bool device_is_host(const Device *device); /* may the host touch device memory? */
bool device_is_gpu(const Device *device);  /* does it want many threads and few launches? */

/* An empty charge for memory of that kind, to the present tenant. Memory that is not from device_alloc() is paid for
 * with one of these, which may then be handed to another thread. */
static inline Charge device_charge(Device *device, MemoryKind kind)
{
    Charge charge = {kind == MEMORY_DEVICE || device->shares_host_memory ? &device->budget : &device->host_budget,
                     device->account, device->tenure, 0};

    return charge;
}

/* Says whom the allocations from now on are for. */
static inline void device_work_for(Device *device, Account *tenant, Tenure tenure)
{
    device->account = tenant;
    device->tenure = tenure;
}

/* Pooled, charged and reference-counted. A refusal comes before any allocation, and gives the size needed and
 * the size free. Zero bytes is fine. device_free() takes NULL, and memory of any kind. */
Status device_alloc(Device *device, MemoryKind kind, size_t bytes, void **out, Error *err);
void device_share(Device *device, const void *memory);
void device_free(Device *device, const void *memory);
size_t device_size_of(const Device *device, const void *memory); /* 0 unless it is device memory */

/* The rank's own few buffers, which are outside the pool and the budget. The first gives NULL without memory, and the
 * second takes that. */
void *device_reserve(Device *device, MemoryKind kind, size_t bytes);
void device_unreserve(Device *device, MemoryKind kind, void *memory, size_t bytes);
/* Readies the back end for work in that lane; false without memory. */
bool device_open_lane(Device *device, int lane);

/* A number that no other allocation of this rank has had, or 0 for NULL. Saves take it to stand for the contents, so
 * whoever changes a finished array in place must give it a new one. */
uint64_t device_stamp(const Device *device, const void *memory);
void device_restamp(Device *device, const void *memory);

/* Returns the pool's unused memory to the system. */
void device_trim(Device *device);
size_t device_reserved(const Device *device);

/* Both return once the host memory may be used again; it need not be aligned. */
void device_upload(Device *device, void *to, const void *host, size_t bytes);
void device_download(Device *device, void *host, const void *from, size_t bytes);
void device_copy(Device *device, void *to, const void *from, size_t bytes);
void device_set(Device *device, void *to, int byte, size_t bytes);
void device_wait(Device *device);

/* These only queue the copy. The wait is for the last download, and not for work queued after it. */
void device_start_upload(Device *device, void *to, const void *pinned, size_t bytes);
void device_start_download(Device *device, void *pinned, const void *from, size_t bytes);
void device_wait_download(Device *device);

/* Makes uploads from this range run at the bus's full rate, where the back end can. */
void device_pin(Device *device, void *host, size_t bytes);
void device_unpin(Device *device, void *host);

/* Device memory that another process can map. It has no name or handle that could be guessed: the only way to it is a
 * file descriptor. A mapping keeps the memory alive, so it never shows what the device holds later. */
typedef struct Exported {
    struct Exported *next;
    char *memory; /* NULL while it is not open */
    size_t bytes;
    uint64_t handle; /* the back end's own */
} Exported;

/* device_buffer_size(bytes) of zeros, which the caller charges for. The caller closes *file. */
Status exported_open(Device *device, Exported *exported, size_t bytes, int *file, Error *err);
void exported_close(Device *device, Exported *exported);

/* device_upload() and device_download() take such an address in place of the host's. They then copy on the device, and
 * return once that is done, so that the other process may go on. */
bool address_is_exported(const Device *device, const void *address);
/* A point at which long work may be paused; see kernels/pause.h. */
static inline void device_give_way(Device *device)
{
    pause_if_due(&device->pause);
}

/* The same, before a launch over about that many elements. It also keeps a GPU's queue short, since the work of other
 * lanes waits behind it. */
void device_pace(Device *device, int64_t elements);

/* Columns of scalars in device memory. Column c starts `c * stride` scalars after `data`. */
typedef struct {
    void *data;
    int64_t stride;
} Dense;

static inline Dense dense_from_column(Dense dense, ScalarType type, int32_t column)
{
    if (dense.data)
        dense.data = (char *)dense.data + (size_t)(column * dense.stride) * scalar_size(type);
    return dense;
}

#endif
