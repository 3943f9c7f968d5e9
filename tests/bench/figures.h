/* What the benchmark programs share: timing, workloads, and the lines that they print for run.py. */
#ifndef TESTS_BENCH_FIGURES_H
#define TESTS_BENCH_FIGURES_H

#include "client/cli/workloads.h"
#include "proto/units.h"

/* Prints one line: `figure`, the measure, the workload, the value and a remark, with tabs between them. */
__attribute__((format(printf, 4, 5))) void figure(const char *measure, const char *workload, double value,
                                                  const char *remark, ...);

/* Ends the program: a benchmark whose answer is wrong has no figure. */
__attribute__((noreturn, format(printf, 1, 2))) void give_up(const char *format, ...);

double median(double *values, int count);

/* Zeroed host memory, or the end of the program. */
void *host_array(int64_t count, size_t size);

Workload workload_named(const char *text);

/* Rows [first, first + count), made by `threads` threads. With `varied`, nonzero p is scaled by 1 + (p mod 97) / 1000.
 */
WorkloadCsr workload_rows(const Workload *workload, int64_t first, int64_t count, int threads, bool varied);

/* A named method stops as its peers do, on the plain residual. The text lasts until the next call. */
const char *comparable_parameters(const char *method, const char *parameters);

#endif
