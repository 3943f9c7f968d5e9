/* A user's program for the daemon of $SPARSED_ENDPOINT. Frozen with the first release. */
#include <math.h>
#include <sparsed.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The sizes that the option structs had. */
enum {
    CONNECT_SIZE = 40,
    START_SIZE = 48,
    STORAGE_SIZE = 24,
    PATTERN_SIZE = 128,
    UPDATE_SIZE = 24,
    RESULT_SIZE = 32,
    SOLVE_SIZE = 272,
};

static const int32_t ROWS[] = {0, 0, 1, 1, 1, 2, 2};
static const int64_t COLS[] = {0, 1, 0, 1, 2, 1, 2};
static const double VALUES[] = {4, -1, -2, 5, -1, -1, 3}, X[] = {1, 2, 3}, B[] = {2, 5, 7};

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

static bool is(const double *x, double first, double second, double third)
{
    return fabs(x[0] - first) + fabs(x[1] - second) + fabs(x[2] - third) < 1e-6;
}

/* The options as an old binary holds them: so many bytes, and then memory that the library must not read. */
static const void *old(const void *options, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    EXPECT(memory != MAP_FAILED && mprotect(memory + page, page, PROT_NONE) == 0);
    return memcpy(memory + page - size, options, size);
}

static const sparsed_pattern *pattern(void)
{
    sparsed_storage storage = {.format = SPARSED_FORMAT_SELL, .slice_height = 2};
    sparsed_pattern entries = {.rows = 3,
                               .cols = 3,
                               .row_indices = sparsed_i32(ROWS, 7),
                               .col_indices = sparsed_i64(COLS, 7),
                               .storage = old(&storage, STORAGE_SIZE)};

    return old(&entries, PATTERN_SIZE);
}

static void check_product(sparsed_matrix a, double first, double second, double third)
{
    double y[3];

    OK(sparsed_multiply(client, a, sparsed_f64(X, 3), sparsed_f64_out(y, 3)));
    EXPECT(is(y, first, second, third));
}

static void assemble(void)
{
    sparsed_update_options add = {.size = UPDATE_SIZE, .add = true, .part = 4}, insert = {.part = 4};
    sparsed_assembly assembly;
    sparsed_matrix a;

    OK(sparsed_assembly_new(client, SPARSED_F64, 3, 3, NULL, &assembly));
    OK(sparsed_assembly_add(client, assembly, 4, pattern(), sparsed_f64(VALUES, 7)));
    OK(sparsed_assembly_commit(client, assembly, &a));
    OK(sparsed_matrix_update(client, a, sparsed_f64(VALUES, 7), old(&add, UPDATE_SIZE)));
    check_product(a, 4, 10, 14);
    OK(sparsed_matrix_update(client, a, sparsed_f64(VALUES, 7), old(&insert, UPDATE_SIZE)));
    OK(sparsed_matrix_extend(client, a, 5, pattern(), sparsed_f64(VALUES, 7)));
    check_product(a, 4, 10, 14);
    OK(sparsed_destroy(client, a.handle));
}

static void operate(sparsed_matrix a)
{
    sparsed_result_options again = {0};
    sparsed_entries entries;
    sparsed_matrix c;
    double y[3] = {1, 1, 1}, norm;

    OK(sparsed_multiply_add(client, sparsed_real(2), SPARSED_OP_TRANSPOSE, a, sparsed_f64(X, 3), sparsed_real(1),
                            sparsed_f64_out(y, 3)));
    EXPECT(is(y, 1, 13, 15));
    OK(sparsed_matrix_product(client, a, a, NULL, &c));
    check_product(c, 3, 14, 16);
    again.reuse = c;
    OK(sparsed_matrix_sum(client, sparsed_real(3), a, sparsed_real(-1), a, old(&again, RESULT_SIZE), &c));
    OK(sparsed_matrix_shift(client, c, sparsed_real(1)));
    OK(sparsed_matrix_zero_rows(client, c, sparsed_i32(ROWS, 1), sparsed_real(6)));
    OK(sparsed_matrix_diagonal(client, c, sparsed_f64_out(y, 3)));
    EXPECT(is(y, 6, 11, 7));
    OK(sparsed_matrix_norm(client, a, SPARSED_NORM_INF, &norm));
    EXPECT(norm == 8);
    OK(sparsed_matrix_read(client, a, 1, 1, &entries));
    EXPECT(entries.count == 3 && entries.col_indices[2] == 2 && is(entries.values, -2, 5, -1));
    sparsed_entries_free(&entries);
}

static void use_vectors(sparsed_matrix a)
{
    sparsed_vector x, y;
    sparsed_number dot;
    void *shared = NULL;

    OK(sparsed_vector_from(client, sparsed_f64(X, 3), 1, &x));
    OK(sparsed_vector_new(client, SPARSED_F64, 3, 1, &y));
    OK(sparsed_batch_begin(client));
    OK(sparsed_multiply(client, a, sparsed_resident(x), sparsed_resident_out(y)));
    OK(sparsed_vector_axpby(client, sparsed_real(-1), x, sparsed_real(1), y));
    OK(sparsed_vector_dot(client, x, y, &dot, 1));
    OK(sparsed_batch_end(client));
    OK(sparsed_buffer_new(client, sizeof X, &shared));
    OK(sparsed_vector_read(client, y, 0, sparsed_f64_out(shared, 3)));
    EXPECT(dot.re == 19 && is(shared, 1, 3, 4));
    OK(sparsed_buffer_free(client, shared));
}

static void solve(sparsed_matrix a)
{
    sparsed_solve_options options = {.method = "gmres", .preconditioner = "none", .parameters = "restart=5"};
    sparsed_report report;
    double x[3];

    OK(sparsed_solve(client, a, sparsed_f64(B, 3), sparsed_f64_out(x, 3), old(&options, SOLVE_SIZE), &report));
    EXPECT(is(x, 1, 2, 3) && report.converged && !strcmp(report.reason, "converged"));
    EXPECT(report.column_count == 1 && report.columns[0].relative_residual <= 1e-8);
    EXPECT(report.attempt_count == 1 && !strcmp(report.attempts[0].method, "gmres"));
    options.max_iterations = 1;
    EXPECT(sparsed_solve(client, a, sparsed_f64(B, 3), sparsed_f64_out(x, 3), old(&options, SOLVE_SIZE), &report)
           == SPARSED_NOT_SOLVED);
    EXPECT(!strcmp(report.reason, "max_iterations"));
    EXPECT(sparsed_solve(client, a, sparsed_f64(B, 2), sparsed_f64_out(x, 3), NULL, NULL) == SPARSED_INVALID);
}

static void submit_by_name(sparsed_matrix a)
{
    sparsed_solve_options options = {.size = SOLVE_SIZE, .detached = true, .key = "compat-program"};
    sparsed_job_info state;
    sparsed_info info;
    sparsed_job job;
    double x[3];

    OK(sparsed_name(client, a.handle, "compat-program"));
    OK(sparsed_matrix_open(client, "compat-program", &a));
    OK(sparsed_describe(client, a.handle, &info));
    EXPECT(info.nnz == 7 && info.format == SPARSED_FORMAT_SELL && !strcmp(info.name, "compat-program"));
    OK(sparsed_submit(client, a, sparsed_f64(B, 3), sparsed_none_out(), old(&options, SOLVE_SIZE), &job));
    OK(sparsed_job_wait(client, job, sparsed_f64_out(x, 3), NULL, NULL, NULL));
    OK(sparsed_job_poll(client, job, 0, &state));
    EXPECT(is(x, 1, 2, 3) && state.state == SPARSED_JOB_DONE && !strcmp(state.key, "compat-program"));
    OK(sparsed_job_forget(client, job));
    OK(sparsed_remove(client, "compat-program"));
    EXPECT(sparsed_matrix_open(client, "compat-program", &a) == SPARSED_NOT_FOUND);
}

int main(void)
{
    sparsed_connect_options connection = {.timeout = 30};
    sparsed_start_options start = {.backend = "cpu"};
    sparsed_matrix a;

    client = sparsed_client_new();
    OK(sparsed_connect(client, NULL, old(&connection, CONNECT_SIZE)));
    OK(sparsed_matrix_from_coo(client, pattern(), sparsed_f64(VALUES, 7), &a));
    assemble();
    operate(a);
    use_vectors(a);
    solve(a);
    submit_by_name(a);
    sparsed_client_free(client);

    client = sparsed_client_new();
    OK(sparsed_start(client, old(&start, START_SIZE)));
    EXPECT(!strcmp(sparsed_backend(client), "cpu"));
    sparsed_client_free(client);
    puts("all is as it was");
    return 0;
}
