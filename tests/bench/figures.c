/* Timing, workloads and output for the benchmarks. */
#include "tests/bench/figures.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_THREADS = 64
};

void figure(const char *measure, const char *workload, double value, const char *remark, ...)
{
    va_list arguments;

    va_start(arguments, remark);
    printf("figure\t%s\t%s\t%.5g\t", measure, workload, value);
    vprintf(remark, arguments);
    putchar('\n');
    fflush(stdout);
    va_end(arguments);
}

void give_up(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(stdout);
    _exit(EXIT_FAILURE); /* other threads may be inside ZeroMQ */
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, int count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

void *host_array(int64_t count, size_t size)
{
    void *memory = calloc(count + 1, size);

    if (!memory)
        give_up("no host memory for %lld values", (long long)count);
    return memory;
}

Workload workload_named(const char *text)
{
    Workload workload;
    Error err;

    if (workload_parse(text, &workload, &err))
        give_up("%s", err.message);
    return workload;
}

typedef struct {
    const Workload *workload;
    int64_t first, count;
    WorkloadCsr rows, *whole;
    int64_t row_offset, entry_offset;
    bool varied;
} TimeShare;

static void *make_share(void *data)
{
    TimeShare *share = data;
    Error err;

    if (workload_csr(share->workload, share->first, share->count, &share->rows, &err))
        give_up("%s", err.message);
    return NULL;
}

static void *place_share(void *data)
{
    TimeShare *share = data;
    int64_t entries = share->rows.offsets[share->count], base = share->entry_offset;

    for (int64_t row = 1; row <= share->count; row++)
        share->whole->offsets[share->row_offset + row] = base + share->rows.offsets[row];
    memcpy(share->whole->columns + base, share->rows.columns, entries * sizeof(int64_t));
    for (int64_t p = 0; p < entries; p++)
        share->whole->values[base + p] =
            share->rows.values[p] * (share->varied ? 1 + (double)((base + p) % 97) / 1000 : 1);
    workload_csr_free(&share->rows);
    return NULL;
}

static void run_shares(void *(*job)(void *), TimeShare *shares, int count)
{
    pthread_t threads[MOST_THREADS];

    for (int t = 0; t < count; t++)
        if (pthread_create(&threads[t], NULL, job, &shares[t]))
            give_up("a thread does not start");
    for (int t = 0; t < count; t++)
        pthread_join(threads[t], NULL);
}

WorkloadCsr workload_rows(const Workload *workload, int64_t first, int64_t count, int threads, bool varied)
{
    TimeShare shares[MOST_THREADS];
    WorkloadCsr whole;
    int64_t entries = 0;

    threads = threads < 1 ? 1 : threads < MOST_THREADS ? threads : MOST_THREADS;
    for (int t = 0; t < threads; t++) {
        int64_t begin = count * t / threads, end = count * (t + 1) / threads;

        shares[t] = (TimeShare){workload, first + begin, end - begin, {0}, &whole, begin, 0, varied};
    }
    run_shares(make_share, shares, threads);
    for (int t = 0; t < threads; t++) {
        shares[t].entry_offset = entries;
        entries += shares[t].rows.offsets[shares[t].count];
    }
    whole = (WorkloadCsr){host_array(count + 1, sizeof(int64_t)), host_array(entries, sizeof(int64_t)),
                          host_array(entries, sizeof(double))};
    run_shares(place_share, shares, threads);
    return whole;
}

const char *comparable_parameters(const char *method, const char *parameters)
{
    static char text[1024];

    snprintf(text, sizeof text, "%s,%s", strcmp(method, "auto") == 0 ? "" : "stop=residual",
             parameters ? parameters : "");
    return text;
}
