/* rider CONNECTION_FILE: works on named objects, with handles from its start, until its standard input ends. It prints
 * a line after each round, and fails if a call does or an answer is wrong. The daemon is restarted meanwhile. */
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/sparsed.h"

enum {
    SMALL = 1000,
    LARGE = 600000 /* more than a frame holds */
};

static sparsed_client *client;
static int32_t indices[LARGE];
static double values[LARGE], b[LARGE], x[LARGE];

static void require(bool holds, int line)
{
    if (holds)
        return;
    fprintf(stderr, "rider.c:%d: %s\n", line, sparsed_error(client));
    exit(1);
}

#define REQUIRE(holds) require(holds, __LINE__)
#define OK(call) REQUIRE((call) == SPARSED_OK)

static void fill(double *array, int64_t count, double value)
{
    for (int64_t i = 0; i < count; i++)
        array[i] = value;
}

static bool all_are(const double *array, int64_t count, double value)
{
    while (count && fabs(array[count - 1] - value) < 1e-6)
        count--;
    return !count;
}

static sparsed_matrix twice_the_identity(int64_t rows)
{
    sparsed_pattern pattern = {.rows = rows,
                               .cols = rows,
                               .row_indices = sparsed_i32(indices, rows),
                               .col_indices = sparsed_i32(indices, rows)};
    sparsed_matrix a;

    fill(values, rows, 2);
    OK(sparsed_matrix_from_coo(client, &pattern, sparsed_f64(values, rows), &a));
    return a;
}

static void work(sparsed_matrix a, int64_t rows, double *load, double factor)
{
    sparsed_solve_options options = {.size = sizeof options, .method = "cg", .preconditioner = "none"};
    sparsed_entries entries;

    fill(values, rows, factor);
    fill(load, rows, 1);
    OK(sparsed_matrix_update(client, a, sparsed_f64(values, rows), NULL));
    OK(sparsed_solve(client, a, sparsed_f64(load, rows), sparsed_f64_out(x, rows), &options, NULL));
    REQUIRE(all_are(x, rows, 1 / factor));
    OK(sparsed_multiply(client, a, sparsed_f64(load, rows), sparsed_f64_out(x, rows)));
    REQUIRE(all_are(x, rows, factor));
    OK(sparsed_matrix_read(client, a, 0, -1, &entries));
    REQUIRE(entries.count == rows && all_are(entries.values, rows, factor));
    sparsed_entries_free(&entries);
}

int main(int count, char **words)
{
    sparsed_matrix large;
    void *shared;

    client = sparsed_client_new();
    REQUIRE(count == 2);
    for (int32_t i = 0; i < LARGE; i++)
        indices[i] = i;
    OK(sparsed_connect(client, words[1], NULL));
    OK(sparsed_buffer_new(client, SMALL * sizeof(double), &shared));

    sparsed_matrix small = twice_the_identity(SMALL), unnamed = twice_the_identity(SMALL);
    OK(sparsed_name(client, small.handle, "small"));
    OK(sparsed_name(client, twice_the_identity(LARGE).handle, "large"));
    OK(sparsed_matrix_open(client, "large", &large));
    for (int round = 1; !poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 0); round++) {
        work(small, SMALL, shared, round);
        work(large, LARGE, b, round);
        printf("%d\n", round);
        fflush(stdout);
    }
    REQUIRE(sparsed_matrix_drop_plan(client, unnamed) == SPARSED_STALE);
    sparsed_client_free(client);
    return 0;
}
