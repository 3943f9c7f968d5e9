/* The C library's side of visitor.py: visitor travel|share CONNECTION_FILE ROWS. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/sparsed.h"

static bool travel(sparsed_client *client, double *values, int64_t rows, double sign)
{
    double *back = values + rows;
    sparsed_vector vector;

    for (int64_t i = 0; i < rows; i++)
        values[i] = sign * (double)i;
    return !sparsed_vector_from(client, sparsed_f64(values, rows), 1, &vector)
           && !sparsed_vector_read(client, vector, 0, sparsed_f64_out(back, rows))
           && !memcmp(values, back, (size_t)rows * sizeof *back);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;

    sparsed_client *client = sparsed_client_new();
    int64_t rows = strtol(argv[3], NULL, 10);
    size_t bytes = 2 * (size_t)rows * sizeof(double);
    void *plain = strcmp(argv[1], "share") != 0 ? malloc(bytes) : NULL, *memory = plain;
    bool is_right = !sparsed_connect(client, argv[2], NULL) && (plain || !sparsed_buffer_new(client, bytes, &memory))
                    && travel(client, memory, rows, 1) && travel(client, memory, rows, -1);

    if (!is_right)
        fprintf(stderr, "the values did not come back: %s\n", sparsed_error(client));
    sparsed_client_free(client);
    free(plain);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
