/* Runs the tests of the C API against the daemon at the given endpoint, or with --private those that start their own.
 */
#include "tests/service/api_test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

sparsed_client *client;

void check(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, condition, sparsed_error(client));
    _exit(EXIT_FAILURE);
}

bool was_refused(sparsed_status given, sparsed_status status, const char *text)
{
    return given == status && strstr(sparsed_error(client), text);
}

void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);

    if (!memory)
        abort();
    return memory;
}

sparsed_client *connect_again(void)
{
    sparsed_client *other = sparsed_client_new();

    OK(sparsed_connect(other, sparsed_endpoint(client), NULL));
    return other;
}

sparsed_matrix make_chain(int32_t n, double shift)
{
    int64_t *offsets = allocate((n + 1) * sizeof *offsets), count = 0;
    int32_t *cols = allocate(3 * sizeof *cols * n);
    double *values = allocate(3 * sizeof *values * n);
    sparsed_matrix a;

    for (int32_t row = 0; row < n; offsets[++row] = count) {
        for (int32_t col = row ? row - 1 : 0; col < n && col <= row + 1; col++, count++) {
            cols[count] = col;
            values[count] = col == row ? 2 + shift : -1;
        }
    }

    sparsed_pattern pattern = {sizeof pattern, n, n, sparsed_i64(offsets, n + 1), sparsed_i32(cols, count), 0, NULL, 0};
    OK(sparsed_matrix_from_csr(client, &pattern, sparsed_f64(values, count), &a));
    free(offsets);
    free(cols);
    free(values);
    return a;
}

double chain_residual(int32_t n, double shift, const double *x, const double *b)
{
    double largest = 0;

    for (int32_t i = 0; i < n; i++) {
        double residual = fabs(b[i] - (2 + shift) * x[i] + (i ? x[i - 1] : 0) + (i + 1 < n ? x[i + 1] : 0));

        largest = isnan(residual) ? INFINITY : fmax(largest, residual);
    }
    return largest;
}

int main(int argc, char **argv)
{
    client = sparsed_client_new();
    CHECK(argc == 2 || argc == 3);
    if (!strcmp(argv[1], "--private")) {
        test_private_daemons();
    } else if (argc == 3 && !strcmp(argv[2], "--device-buffers")) {
        OK(sparsed_connect(client, argv[1], NULL));
        test_device_buffers();
    } else {
        OK(sparsed_connect(client, argv[1], NULL));
        for (int type = SPARSED_F64; type <= SPARSED_C64; type++)
            test_matrices((sparsed_type)type);
        test_assembly();
        test_large_arrays();
        test_device_buffers();
        test_batches();
        test_solvers();
        test_preconditioner();
        test_jobs();
        test_values();
        test_misuse();
    }
    sparsed_client_free(client);
    return EXIT_SUCCESS;
}
