/* The service's benchmark: what its parts share. A failed call or a wrong answer ends the program. */
#ifndef TESTS_BENCH_SERVICE_H
#define TESTS_BENCH_SERVICE_H

#include "client/sparsed.h"
#include "tests/bench/figures.h"

typedef struct {
    bool quick; /* small sizes, to show only that it runs and that its answers are right */
    int ranks;
    const char *workload; /* of the rows that solve with one */
} Settings;

typedef void Row(const Settings *settings);
Row row_round_trip, row_upload, row_idle, row_memory, row_batching, row_mixed_load, row_responsiveness;
Row row_parallel_upload, row_placement, row_sweep, row_spare_rank, row_parts;

void must(sparsed_client *client, sparsed_status status);

/* A client with a private daemon, which logs every request as a real one does; and a further client of that daemon. */
sparsed_client *start_daemon(int ranks);
sparsed_client *join_daemon(const sparsed_client *first);

/* `seconds` receives the time of the upload, unless it is NULL. */
sparsed_matrix make_workload(sparsed_client *client, const char *name, sparsed_info *info, double *seconds);
sparsed_vector make_filled(sparsed_client *client, int64_t rows, double value);

/* One figure of each rank's status. */
void rank_figures(sparsed_client *client, const char *key, double *figures, int ranks);

/* Sorts the samples. */
double percentile(double *samples, size_t count, double share);
/* Prints a row. Where the target is an upper bound, `at_most` is true. */
__attribute__((format(printf, 6, 7))) void print_row(const char *name, double figure, const char *unit, bool at_most,
                                                     double target, const char *detail, ...);

#endif
