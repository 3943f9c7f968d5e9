/* A user's program for the daemon of $SPARSED_ENDPOINT, with what the second release added. Frozen with it. */
#include <math.h>
#include <sparsed.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The sizes that the option structs had. */
enum {
    CONNECT_SIZE = 56,
    VALUES_SIZE = 80,
    SOLVE_SIZE = 328,
};

static const int32_t OFFSETS[] = {0, 2, 5, 7}, ROWS[] = {0, 0, 1, 1, 1, 2, 2}, COLS[] = {0, 1, 0, 1, 2, 1, 2};
static const double VALUES[] = {4, -1, -1, 5, -1, -1, 3}, DOUBLED[] = {8, -2, -2, 10, -2, -2, 6}, B[] = {2, 6, 7};

static sparsed_client *client;

static void expect(bool holds, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d failed; the last error is: %s\n", line, sparsed_error(client));
    exit(1);
}

#define EXPECT(condition) expect(condition, __LINE__)
#define OK(call) EXPECT((call) == SPARSED_OK)

static bool is_multiple(const double *x, double factor)
{
    return fabs(x[0] - factor) + fabs(x[1] - 2 * factor) + fabs(x[2] - 3 * factor) < 1e-6;
}

/* The options as an old binary holds them: so many bytes, and then memory that the library must not read. */
static const void *old(void *options, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    EXPECT(memory != MAP_FAILED && mprotect(memory + page, page, PROT_NONE) == 0);
    *(size_t *)options = size;
    return memcpy(memory + page - size, options, size);
}

static void solve(sparsed_matrix a)
{
    static const double labels[] = {0, 1, 0};
    sparsed_values values = {.values = sparsed_f64(DOUBLED, 7)};
    sparsed_solve_options direct = {.method = "direct"}, factors = {.preconditioner = "lu"},
                          split = {.preconditioner = "split", .fields = sparsed_f64(labels, 3)};
    sparsed_report report;
    sparsed_job job;
    double x[3];

    OK(sparsed_solve_with_values(client, a.handle, old(&values, VALUES_SIZE), sparsed_f64(B, 3), sparsed_f64_out(x, 3),
                                 old(&direct, SOLVE_SIZE), &report));
    EXPECT(is_multiple(x, 0.5) && report.error_estimate <= 1e-6);
    EXPECT(report.facts && report.facts->inertia[0] == 3 && fabs(report.facts->log_determinant - log(8 * 53)) < 1e-9);
    OK(sparsed_precondition(client, a.handle, sparsed_f64(B, 3), sparsed_f64_out(x, 3), old(&factors, SOLVE_SIZE),
                            NULL));
    EXPECT(is_multiple(x, 1));
    OK(sparsed_submit_with_values(client, a.handle, old(&values, VALUES_SIZE), sparsed_f64(B, 3), sparsed_none_out(),
                                  old(&split, SOLVE_SIZE), &job));
    OK(sparsed_job_wait(client, job, sparsed_f64_out(x, 3), NULL, NULL, &report));
    EXPECT(is_multiple(x, 0.5) && !strcmp(report.preconditioner, "split"));
    OK(sparsed_job_forget(client, job));
}

static void update(sparsed_matrix a, sparsed_pattern pattern)
{
    double x[3];

    OK(sparsed_matrix_update_coo(client, a, &pattern, sparsed_f64(DOUBLED, 7), NULL));
    OK(sparsed_solve(client, a, sparsed_f64(B, 3), sparsed_f64_out(x, 3), NULL, NULL));
    EXPECT(is_multiple(x, 0.5));
    pattern.row_indices = sparsed_i32(OFFSETS, 4);
    OK(sparsed_matrix_update_csr(client, a, &pattern, sparsed_f64(VALUES, 7), NULL));
    OK(sparsed_solve(client, a, sparsed_f64(B, 3), sparsed_f64_out(x, 3), NULL, NULL));
    EXPECT(is_multiple(x, 1));
}

int main(void)
{
    sparsed_connect_options connection = {.wait = 5, .scratch = true};
    sparsed_pattern pattern = {
        .rows = 3, .cols = 3, .row_indices = sparsed_i32(ROWS, 7), .col_indices = sparsed_i32(COLS, 7)};
    sparsed_matrix a;
    const char *discarded;

    client = sparsed_client_new();
    OK(sparsed_connect(client, NULL, old(&connection, CONNECT_SIZE)));
    OK(sparsed_matrix_from_coo(client, &pattern, sparsed_f64(VALUES, 7), &a));
    solve(a);
    update(a, pattern);
    sparsed_client_free(client);

    client = sparsed_client_new();
    OK(sparsed_start(client, &(sparsed_start_options){.backend = "cpu"}));
    EXPECT(!sparsed_backend_warning(client)[0]);
    OK(sparsed_matrix_from_coo(client, &pattern, sparsed_f64(VALUES, 7), &a));
    OK(sparsed_name(client, a.handle, "lost"));
    OK(sparsed_daemon_shutdown_with_list(client, &discarded));
    EXPECT(strstr(discarded, "lost"));
    sparsed_client_free(client);
    puts("all is as it was");
    return 0;
}
