/* A back end for tests, whose "device" memory the host cannot touch. It wraps the CPU back end, and opens its memory
 * only for the length of a call, so a missing copy is a crash. It also behaves like a GPU where that finds faults:
 * fresh memory holds NaN, steps run backwards, a host address among a step's arguments is fatal, and a queued download
 * arrives only when it is waited for. With SPARSED_MOCK_LOST=FILE, the device is lost once that file exists. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/cpu/backend.h"

enum {
    PAGE = 4096,
    MAX_HOLES = 1 << 16
};

static const size_t arena_size = (size_t)16 << 30;

typedef struct {
    char *memory;
    size_t size;
} Range;

static struct {
    char *arena;
    size_t used;
    int depth;
    int key; /* for memory protection, where the processor has them: it spares two system calls a launch; or -1 */
    Range holes[MAX_HOLES];
    int hole_count;
    Range pending; /* the target of the queued download */
    char *pending_data;
} mock;

static Backend backend;
static Kernels kernels[SCALAR_TYPE_COUNT];

static void protect(char *memory, size_t bytes)
{
    if (mock.key >= 0)
        pkey_mprotect(memory, bytes, PROT_READ | PROT_WRITE, mock.key);
    else
        mprotect(memory, bytes, mock.depth ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static void protect_all(void)
{
    if (mock.key >= 0)
        pkey_set(mock.key, mock.depth ? 0 : PKEY_DISABLE_ACCESS);
    else
        protect(mock.arena, mock.used);
}

static void enter(void)
{
    if (mock.depth++ == 0)
        protect_all();
}

static void leave(void)
{
    if (--mock.depth == 0)
        protect_all();
}

#define OPENED(call) (enter(), (call), leave())

static bool in_arena(const void *address)
{
    return (uintptr_t)address - (uintptr_t)mock.arena < arena_size;
}

static void expect(const char *call, const void *device_address, const void *host_address)
{
    if (!in_arena(device_address) || in_arena(host_address))
        device_fatal(call, "a host address and a device address are mixed up");
}

static Status mock_open(Device *device, int local_rank, Error *err)
{
    mock.arena = mmap(NULL, arena_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mock.arena == MAP_FAILED)
        return fail(err, STATUS_NO_MEMORY, "no address space for the test device");
    madvise(mock.arena, arena_size, MADV_HUGEPAGE);
    mock.key = pkey_alloc(0, PKEY_DISABLE_ACCESS);

    Status status = cpu_backend.open(device, local_rank, err);

    device->shares_host_memory = false;
    device->memory_size = arena_size / 2;
    snprintf(device->description, sizeof device->description, "a test device");
    return status;
}

static size_t in_pages(size_t bytes)
{
    return (bytes + PAGE - 1) / PAGE * PAGE;
}

static char *take_range(size_t size)
{
    for (int i = 0; i < mock.hole_count; i++) {
        if (mock.holes[i].size == size) {
            char *memory = mock.holes[i].memory;

            mock.holes[i] = mock.holes[--mock.hole_count];
            return memory;
        }
    }
    if (size > arena_size - mock.used)
        return NULL;
    mock.used += size;
    return mock.arena + mock.used - size;
}

static void *mock_allocate(Device *device, MemoryKind kind, size_t bytes)
{
    if (kind != MEMORY_DEVICE)
        return cpu_backend.allocate(device, kind, bytes);

    char *memory = take_range(in_pages(bytes));

    if (memory)
        protect(memory, in_pages(bytes));
    return memory;
}

static void mock_release(Device *device, MemoryKind kind, void *memory, size_t bytes)
{
    if (kind != MEMORY_DEVICE) {
        cpu_backend.release(device, kind, memory, bytes);
        return;
    }
    madvise(memory, in_pages(bytes), MADV_DONTNEED);
    if (mock.hole_count < MAX_HOLES)
        mock.holes[mock.hole_count++] = (Range){memory, in_pages(bytes)};
}

static Status mock_export_memory(Device *device, Exported *exported, int *file, Error *err)
{
    char *memory = mock_allocate(device, MEMORY_DEVICE, exported->bytes);

    if (!memory)
        return fail(err, STATUS_NO_MEMORY, "the test device is full");
    *file = memfd_create("mock-device", MFD_CLOEXEC);
    if (*file < 0 || ftruncate(*file, (off_t)exported->bytes)
        || mmap(memory, exported->bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, *file, 0) == MAP_FAILED)
        device_fatal("an export", "the test device has no file for it");
    protect(memory, exported->bytes);
    exported->memory = memory;
    return STATUS_OK;
}

static void mock_release_exported(Device *device, Exported *exported)
{
    if (mmap(exported->memory, exported->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1,
             0)
        != MAP_FAILED)
        mock_release(device, MEMORY_DEVICE, exported->memory, exported->bytes);
}

static void mock_upload(Device *device, void *to, const void *host, size_t bytes)
{
    expect("upload", to, host);
    OPENED(cpu_backend.copy(device, to, host, bytes));
}

static void mock_download(Device *device, void *host, const void *from, size_t bytes)
{
    expect("download", from, host);
    OPENED(cpu_backend.copy(device, host, from, bytes));
}

static void mock_copy(Device *device, void *to, const void *from, size_t bytes)
{
    expect("copy", to, NULL);
    expect("copy", from, NULL);
    OPENED(cpu_backend.copy(device, to, from, bytes));
}

static void mock_set(Device *device, void *to, int byte, size_t bytes)
{
    expect("set", to, NULL);
    OPENED(cpu_backend.set(device, to, byte, bytes));
}

static void mock_wait(Device *device)
{
    if (!mock.pending.size)
        return;
    memcpy(mock.pending.memory, mock.pending_data, mock.pending.size);
    cpu_backend.release(device, MEMORY_PINNED, mock.pending_data, mock.pending.size);
    mock.pending.size = 0;
}

static void mock_start_download(Device *device, void *pinned, const void *from, size_t bytes)
{
    mock_wait(device);
    if (!bytes)
        return;
    mock.pending = (Range){pinned, bytes};
    mock.pending_data = cpu_backend.allocate(device, MEMORY_PINNED, bytes);
    if (!mock.pending_data)
        device_fatal("download", "no memory to hold it back");
    mock_download(device, mock.pending_data, from, bytes);
}

static int64_t mock_scan(Work *work, int32_t *counts, int64_t count)
{
    int64_t total;

    expect("scan", counts, NULL);
    OPENED(total = cpu_backend.scan(work, counts, count));
    return total;
}

/* Like a GPU's sort, it leaves the result in other arrays. */
static void mock_sort(Work *work, void **keys, size_t key_size, int32_t **values, int64_t count, int bits)
{
    void *old_keys = *keys, *new_keys = work_clone(work, *keys, count, key_size);
    int32_t *old_values = *values, *new_values = work_clone(work, *values, count, sizeof **values);

    if (!work_ok(work))
        return;
    *keys = new_keys;
    *values = new_values;
    OPENED(cpu_backend.sort(work, keys, key_size, values, count, bits));
    work_set(work, old_keys, -1, count, key_size);
    work_set(work, old_values, -1, count, sizeof **values);
    work_free(work, old_keys);
    work_free(work, old_values);
}

static void mock_product_pattern(Work *work, const Csr *a, const Csr *b, Csr *c)
{
    OPENED(cpu_backend.product_pattern(work, a, b, c));
}

static void mock_finish_dot(Device *device, int32_t columns, const Reduction *reduction)
{
    expect("finish_dot", reduction->results, reduction);
    OPENED(cpu_backend.finish_dot(device, columns, reduction));
}

/* A word counts as a host address if it is mapped. Padding beside a small integer can look like one, so those pass. */
static void refuse_host_addresses(const char *arguments, size_t size)
{
    for (size_t offset = 0; offset + sizeof(char *) <= size; offset += sizeof(char *)) {
        char *word;
        unsigned char resident;

        memcpy(&word, arguments + offset, sizeof word);

        uintptr_t bits = (uintptr_t)word;

        if (bits >> 44 && bits >> 47 == 0 && bits % 8 == 0 && (uint32_t)bits >> 24 && !in_arena(word)
            && mincore(word - bits % PAGE, 1, &resident) == 0)
            device_fatal("a step", "one of its arguments is a host address");
    }
}

#if __has_builtin(__builtin_clear_padding)
#define CLEAR_CASE(name) \
    case STEP_##name: \
        __builtin_clear_padding((struct name *)arguments); \
        break;
#define CLEAR_REDUCING_CASE(name, results) CLEAR_CASE(name)

/* Padding holds what the stack held before, which beside a large integer can spell a mapped address. */
static void clear_padding(StepFunction *step, void *arguments)
{
    for (int type = 0; type < SCALAR_TYPE_COUNT; type++)
        for (int id = 0; id < STEP_COUNT; id++)
            switch (kernels[type].steps[id] == step ? id : -1) {
                ALL_STEPS(CLEAR_CASE, CLEAR_CASE, CLEAR_CASE, CLEAR_REDUCING_CASE, CLEAR_REDUCING_CASE)
            }
}
#else
#define clear_padding(step, arguments) ((void)0)
#endif

static void mock_run_step(Device *device, StepFunction *step, const Launch *launch, const void *arguments, size_t size)
{
    const char *lost = getenv("SPARSED_MOCK_LOST");

    if (lost && access(lost, F_OK) == 0)
        device_fatal("a step", "the test device is lost");
    clear_padding(step, (void *)arguments);
    refuse_host_addresses(arguments, size);
    refuse_host_addresses((const char *)&launch->reduction.results, sizeof(void *));
    refuse_host_addresses((const char *)&launch->reduction.state, sizeof(void *));
    OPENED(step(device, launch, arguments));
}

#define TYPED_WRAPPERS(id) \
    static void multiply_slices_##id(Device *device, const Slices *slices, const void *values, \
                                     const Multiply *multiply) \
    { \
        OPENED(cpu_kernels_##id.multiply_slices(device, slices, values, multiply)); \
    } \
    static void multiply_runs_##id(Device *device, const Runs *runs, const void *values, const Multiply *multiply) \
    { \
        OPENED(cpu_kernels_##id.multiply_runs(device, runs, values, multiply)); \
    } \
    static void product_values_##id(Work *work, const Csr *a, const Csr *b, const Csr *c) \
    { \
        OPENED(cpu_kernels_##id.product_values(work, a, b, c)); \
    } \
    static void gather_sum_##id(Device *device, const GatherSum *sum) \
    { \
        OPENED(cpu_kernels_##id.gather_sum(device, sum)); \
    } \
    static void run_fronts_##id(Device *device, const FrontArrays *arrays, const FrontCall *calls, int64_t count) \
    { \
        OPENED(cpu_kernels_##id.run_fronts(device, arrays, calls, count)); \
    }

TYPED_WRAPPERS(0)
TYPED_WRAPPERS(1)
TYPED_WRAPPERS(2)
TYPED_WRAPPERS(3)

#define WRAPPED_KERNELS(id) \
    (Kernels) \
    { \
        cpu_kernels_##id.steps, multiply_slices_##id, multiply_runs_##id, product_values_##id, gather_sum_##id, \
            run_fronts_##id \
    }

__attribute__((visibility("default"))) BackendEntry sparsed_backend;

const Backend *sparsed_backend(void)
{
    kernels[0] = WRAPPED_KERNELS(0);
    kernels[1] = WRAPPED_KERNELS(1);
    kernels[2] = WRAPPED_KERNELS(2);
    kernels[3] = WRAPPED_KERNELS(3);
    backend = (Backend){
        .version = SPARSED_VERSION,
        .name = "mock",
        .is_gpu = true,
        .poisons = true,
        .open = mock_open,
        .close = cpu_backend.close,
        .allocate = mock_allocate,
        .release = mock_release,
        .export_memory = mock_export_memory,
        .release_exported = mock_release_exported,
        .upload = mock_upload,
        .download = mock_download,
        .copy = mock_copy,
        .set = mock_set,
        .wait = mock_wait,
        .start_upload = mock_upload,
        .start_download = mock_start_download,
        .wait_download = mock_wait,
        .scan = mock_scan,
        .sort = mock_sort,
        .product_pattern = mock_product_pattern,
        .finish_dot = mock_finish_dot,
        .prepare_fronts = cpu_backend.prepare_fronts,
        .kernels = {&kernels[0], &kernels[1], &kernels[2], &kernels[3]},
        .run_step = mock_run_step,
    };
    return &backend;
}
