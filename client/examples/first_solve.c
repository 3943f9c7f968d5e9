/* The shortest program: solves a 3 by 3 system on the daemon at the given endpoint, or on a private one. */
#include <sparsed.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const int32_t rows[] = {0, 0, 1, 1, 1, 2, 2}, cols[] = {0, 1, 0, 1, 2, 1, 2};
    const double values[] = {2, -1, -1, 2, -1, -1, 2}, b[] = {0, 0, 4};
    const sparsed_pattern pattern = {
        .rows = 3, .cols = 3, .row_indices = sparsed_i32(rows, 7), .col_indices = sparsed_i32(cols, 7)};
    double x[3];

    sparsed_client *client = sparsed_client_new();
    sparsed_matrix a;
    sparsed_report report;
    int failed = (argc > 1 ? sparsed_connect(client, argv[1], NULL) : sparsed_start(client, NULL))
                 || sparsed_matrix_from_coo(client, &pattern, sparsed_f64(values, 7), &a)
                 || sparsed_solve(client, a, sparsed_f64(b, 3), sparsed_f64_out(x, 3), NULL, &report);

    if (failed)
        fprintf(stderr, "%s\n", sparsed_error(client));
    else
        printf("x = (%g, %g, %g) by %s\n", x[0], x[1], x[2], report.method);
    sparsed_client_free(client);
    return failed;
}
