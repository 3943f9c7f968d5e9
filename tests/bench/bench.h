/* The benchmark of the layers below the daemon. Its arguments are pairs of a measure and a workload. */
#ifndef TESTS_BENCH_BENCH_H
#define TESTS_BENCH_BENCH_H

#include "dist/linear/matrix.h"
#include "tests/bench/figures.h"
#include "tests/bench/peer.h"

typedef struct {
    Group *group;
    const VendorPeer *peer; /* NULL without a GPU, or on several ranks */
    const char *name;       /* of the workload */
    const char *settings;   /* what follows the measure's name and a colon */
    bool profiled;
    Error err;
} Bench;

/* Ends the program unless the status is STATUS_OK. */
void must(const Bench *bench, Status status);

/* The workload's matrix, and this rank's rows of it on the host. Both belong to the benchmark. */
const Matrix *bench_matrix(Bench *bench, bool varied, const WorkloadCsr **rows);

/* The median milliseconds of a call, from `samples` batches of `batch` calls after one that is not timed. */
double bench_time(Bench *bench, int samples, int batch, void (*call)(Bench *, void *), void *data);

/* Prints a figure from rank 0. */
#define REPORT(bench, measure, ...) ((bench)->group->rank == 0 ? figure(measure, (bench)->name, __VA_ARGS__) : (void)0)

void measure_multiply(Bench *bench);
void measure_columns(Bench *bench);
void measure_formats(Bench *bench);
void measure_product(Bench *bench);
void measure_sum(Bench *bench);
void measure_assembly(Bench *bench);
void measure_iterations(Bench *bench);
void measure_solve(Bench *bench);

#endif
