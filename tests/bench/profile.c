/* The profile puts a timing table in front of the back end's own. */
#include "tests/bench/profile.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/backend.h"
#include "tests/bench/figures.h"

enum {
    MOST_ENTRIES = 4096,
    SHOWN = 28
};

typedef struct {
    const char *name;
    int64_t size, calls;
    double seconds;
} ProfileEntry;

static const Backend *real;
static Backend timed;
static Kernels timed_kernels[SCALAR_TYPE_COUNT];
static ProfileEntry by_size[MOST_ENTRIES], by_name[MOST_ENTRIES];
static double accounted;

static void add_to(ProfileEntry *entries, const char *name, int64_t size, double seconds)
{
    ProfileEntry *entry = entries;

    while (entry < entries + MOST_ENTRIES - 1 && entry->name && (entry->name != name || entry->size != size))
        entry++;
    *entry = (ProfileEntry){name, size, entry->calls + 1, entry->seconds + seconds};
}

typedef struct {
    double began, accounted;
} Timer;

static Timer timer_start(Device *device)
{
    real->wait(device);
    return (Timer){seconds_now(), accounted};
}

/* Calls made within this one are left out of its time. */
static void timer_stop(Device *device, Timer timer, const char *name, int64_t size)
{
    real->wait(device);

    double seconds = seconds_now() - timer.began - (accounted - timer.accounted);

    accounted += seconds;
    add_to(by_size, name, size, seconds);
    add_to(by_name, name, 0, seconds);
}

#define TIMED(device, name, size, call) \
    do { \
        Timer timer = timer_start(device); \
        call; \
        timer_stop(device, timer, name, size); \
    } while (0)

#define NAME(name) #name,
#define REDUCING_NAME(name, results) #name,

static const char *step_name(StepFunction *step)
{
    static const char *const names[] = {ALL_STEPS(NAME, NAME, NAME, REDUCING_NAME, REDUCING_NAME)};

    for (int type = 0; type < SCALAR_TYPE_COUNT; type++)
        for (int id = 0; id < STEP_COUNT; id++)
            if (real->kernels[type]->steps[id] == step)
                return names[id];
    return "a step";
}

static void timed_step(Device *device, StepFunction *step, const Launch *launch, const void *arguments, size_t size)
{
    TIMED(device, step_name(step), launch->count,
          real->run_step ? real->run_step(device, step, launch, arguments, size) : step(device, launch, arguments));
}

static void *timed_allocate(Device *device, MemoryKind kind, size_t bytes)
{
    void *memory;

    TIMED(device, "allocate", 0, memory = real->allocate(device, kind, bytes));
    return memory;
}

static int64_t timed_scan(Work *work, int32_t *counts, int64_t count)
{
    int64_t total;

    TIMED(work->device, "scan", count, total = real->scan(work, counts, count));
    return total;
}

static void timed_sort(Work *work, void **keys, size_t key_size, int32_t **values, int64_t count, int bits)
{
    TIMED(work->device, "sort", count, real->sort(work, keys, key_size, values, count, bits));
}

static void timed_pattern(Work *work, const Csr *a, const Csr *b, Csr *c)
{
    TIMED(work->device, "product pattern", a->entries, real->product_pattern(work, a, b, c));
}

#define TYPED_TIMERS(id) \
    static void slices_##id(Device *device, const Slices *slices, const void *values, const Multiply *m) \
    { \
        TIMED(device, \
              m->scale    ? "slices, scaled" \
              : m->z.data ? "slices, added" \
                          : "slices", \
              slices->rows, real->kernels[id]->multiply_slices(device, slices, values, m)); \
    } \
    static void runs_##id(Device *device, const Runs *runs, const void *values, const Multiply *m) \
    { \
        TIMED(device, "runs", runs->entries, real->kernels[id]->multiply_runs(device, runs, values, m)); \
    } \
    static void product_##id(Work *work, const Csr *a, const Csr *b, const Csr *c) \
    { \
        TIMED(work->device, "product values", a->entries, real->kernels[id]->product_values(work, a, b, c)); \
    }

TYPED_TIMERS(0)
TYPED_TIMERS(1)

#define INSTALL_TIMERS(id) \
    (timed_kernels[id] = *real->kernels[id], timed_kernels[id].multiply_slices = slices_##id, \
     timed_kernels[id].multiply_runs = runs_##id, timed_kernels[id].product_values = product_##id, \
     timed.kernels[id] = &timed_kernels[id])

void profile_start(Device *device)
{
    real = device->backend;
    timed = *real;
    timed.run_step = timed_step;
    timed.allocate = timed_allocate;
    timed.scan = timed_scan;
    timed.sort = timed_sort;
    timed.product_pattern = timed_pattern;
    INSTALL_TIMERS(0);
    INSTALL_TIMERS(1);
    memset(by_size, 0, sizeof by_size);
    memset(by_name, 0, sizeof by_name);
    accounted = 0;
    device->backend = &timed;
}

static int costliest_first(const void *a, const void *b)
{
    double first = ((const ProfileEntry *)a)->seconds, second = ((const ProfileEntry *)b)->seconds;

    return (first < second) - (first > second);
}

void profile_stop(Device *device, const char *title)
{
    device->backend = real;
    qsort(by_size, MOST_ENTRIES, sizeof(ProfileEntry), costliest_first);
    qsort(by_name, MOST_ENTRIES, sizeof(ProfileEntry), costliest_first);
    printf("profile of %s: %.2f ms in kernels; name, calls, ms | name, size, calls, ms for each\n", title,
           1e3 * accounted);
    for (int i = 0; i < SHOWN && by_size[i].name; i++)
        printf("  %-22s %5lld %8.2f | %-22s %10lld %4lld %8.3f\n", by_name[i].name ? by_name[i].name : "",
               (long long)by_name[i].calls, 1e3 * by_name[i].seconds, by_size[i].name, (long long)by_size[i].size,
               (long long)by_size[i].calls, 1e3 * by_size[i].seconds / (double)by_size[i].calls);
}
