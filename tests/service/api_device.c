/* Operands in a device buffer. This program has no kernels, so the daemon fills the buffer and reads it back. */
#include "tests/service/api_test.h"

void test_device_buffers(void)
{
    double b[N], x[N], *device;
    void *memory = NULL;
    sparsed_matrix a = make_chain(N, 1);
    sparsed_vector v;

    for (int i = 0; i < N; i++)
        b[i] = i;
    OK(sparsed_device_buffer_new(client, sizeof b + sizeof x, &memory));
    device = memory;
    OK(sparsed_vector_new(client, SPARSED_F64, N, 1, &v));
    OK(sparsed_vector_write(client, v, 0, sparsed_f64(b, N)));
    OK(sparsed_vector_read(client, v, 0, sparsed_f64_out(device, N)));
    OK(sparsed_solve(client, a, sparsed_f64(device, N), sparsed_f64_out(device + N, N), NULL, NULL));
    OK(sparsed_vector_write(client, v, 0, sparsed_f64(device + N, N)));
    OK(sparsed_vector_read(client, v, 0, sparsed_f64_out(x, N)));
    CHECK(chain_residual(N, 1, x, b) < 1e-6);
    OK(sparsed_buffer_free(client, memory));
    OK(sparsed_destroy(client, v.handle));
    OK(sparsed_destroy(client, a.handle));
}
