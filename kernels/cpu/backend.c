/* The CPU back end's table and memory. Device memory is host memory, and all work is done when a call returns. */
#include "kernels/cpu/backend.h"
#include "kernels/cpu/blas.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/steps/recurrences/all.h"

enum {
    FIRST_STRETCH = 256,
    LARGE_LAUNCH = 1 << 20, /* begins with fewer, since each element may touch a fresh huge page */
    LONGEST_STRETCH = 1 << 14,
};

static const double STRETCH_SECONDS = 2e-4;

/* SPARSED_CPU_VECTORS=portable or avx2 sets a ceiling. Every level gives the same bits. */
static VectorLevel vector_level(void)
{
#ifdef __x86_64__
    const char *ceiling = getenv("SPARSED_CPU_VECTORS");

    if (ceiling && strcmp(ceiling, "portable") == 0)
        return VECTORS_PORTABLE;
    if (!(ceiling && strcmp(ceiling, "avx2") == 0) && __builtin_cpu_supports("avx512vl")
        && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
        return VECTORS_AVX512;
    if (__builtin_cpu_supports("avx2"))
        return VECTORS_AVX2;
#endif
    return VECTORS_PORTABLE;
}

static Status cpu_open(Device *device, int local_rank, Error *err)
{
    static const char *const names[] = {"portable code", "AVX2", "AVX-512"};
    CpuState *state = calloc(1, sizeof *state);

    (void)local_rank;
    if (!state)
        return fail(err, STATUS_NO_MEMORY, "no memory to open the CPU back end");
    state->vectors = vector_level();
    blas_configure(state->vectors == VECTORS_AVX512);
    device->state = state;
    device->memory_size = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    device->shares_host_memory = true;
    snprintf(device->description, sizeof device->description, "CPU with %s", names[state->vectors]);
    return STATUS_OK;
}

static void cpu_close(Device *device)
{
    free(device->state);
}

static void *cpu_allocate(Device *device, MemoryKind kind, size_t bytes)
{
    void *memory;

    (void)device, (void)kind;
    if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : 256, bytes))
        return NULL;
    host_ask_for_huge_pages(memory, bytes);
    return memory;
}

static void cpu_release(Device *device, MemoryKind kind, void *memory, size_t bytes)
{
    (void)device, (void)kind, (void)bytes;
    free(memory);
}

static void cpu_copy(Device *device, void *to, const void *from, size_t bytes)
{
    (void)device;
    if (bytes)
        memcpy(to, from, bytes);
}

static void cpu_set(Device *device, void *to, int byte, size_t bytes)
{
    (void)device;
    memset(to, byte, bytes);
}

static void cpu_wait(Device *device)
{
    (void)device;
}

static int64_t cpu_scan(Work *work, int32_t *counts, int64_t count)
{
    int64_t total = 0;

    FOR_PAUSING (i, count, &work->device->pause) {
        int32_t here = counts[i];

        counts[i] = (int32_t)total;
        total += here;
    }
    counts[count] = (int32_t)total;
    return total;
}

int64_t cpu_stretch(Device *device, Pace *pace, int64_t left)
{
    if (device->pause.due == 0 || (!pace->length && left <= FIRST_STRETCH)) {
        pause_after(&device->pause, left);
        return left;
    }

    double now = seconds_now(), seconds = now - pace->began;
    if (!pace->length)
        pace->length = left < LARGE_LAUNCH ? FIRST_STRETCH : FIRST_STRETCH / 32;
    else if (seconds < STRETCH_SECONDS / 8)
        pace->length = 8 * pace->length < LONGEST_STRETCH ? 8 * pace->length : LONGEST_STRETCH;
    else if (seconds > STRETCH_SECONDS)
        pace->length = 1 + (int64_t)((double)pace->length * STRETCH_SECONDS / seconds / 2);
    if (now >= device->pause.due) {
        device->pause.give_way();
        now = seconds_now();
    }
    pace->began = now;
    return pace->length < left ? pace->length : left;
}

void cpu_deliver(const Reduction *reduction, int32_t column, const Number *results, int count)
{
    Coefficients *state = reduction->state ? &reduction->state[column] : NULL;

    if (state && state->stop)
        return;
    memcpy(reduction->results + (int64_t)column * reduction->stride, results, count * sizeof *results);
    if (state)
        recurrence_run(reduction->then, state);
}

static void cpu_finish_dot(Device *device, int32_t columns, const Reduction *reduction)
{
    Number *dots = cpu_dots(device);

    for (int32_t column = 0; column < columns; column++)
        cpu_deliver(reduction, column, &dots[column], 1);
    memset(dots, 0, MULTIPLY_COLUMNS * sizeof *dots);
}

const Backend cpu_backend = {
    .version = SPARSED_VERSION,
    .name = "cpu",
    .is_host = true,
    .open = cpu_open,
    .close = cpu_close,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .upload = cpu_copy,
    .download = cpu_copy,
    .copy = cpu_copy,
    .set = cpu_set,
    .wait = cpu_wait,
    .start_upload = cpu_copy,
    .start_download = cpu_copy,
    .wait_download = cpu_wait,
    .scan = cpu_scan,
    .sort = cpu_sort,
    .product_pattern = cpu_product_pattern,
    .finish_dot = cpu_finish_dot,
    .prepare_fronts = blas_load,
    .kernels = {&cpu_kernels_0, &cpu_kernels_1, &cpu_kernels_2, &cpu_kernels_3},
};
