/* What the tests of the C API share. Matrices are compared with dense ones in double-precision complex. */
#ifndef TESTS_SERVICE_API_TEST_H
#define TESTS_SERVICE_API_TEST_H

#include <complex.h>

#include "client/sparsed.h"

enum {
    N = 9
};

typedef struct {
    double complex at[N][N];
} Square;

extern sparsed_client *client;

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == SPARSED_OK)
#define REFUSED(call, status, text) CHECK(was_refused(call, status, text))

void check(bool holds, const char *condition, const char *file, int line);
bool was_refused(sparsed_status given, sparsed_status status, const char *text);
void *allocate(size_t bytes);

sparsed_client *connect_again(void);
/* The n by n matrix with 2 + shift on the diagonal and -1 beside it, from CSR. */
sparsed_matrix make_chain(int32_t n, double shift);
/* The largest entry of b - A x for that matrix. */
double chain_residual(int32_t n, double shift, const double *x, const double *b);

void test_matrices(sparsed_type type);
void test_assembly(void);
void test_large_arrays(void);
void test_device_buffers(void);
void test_batches(void);
void test_solvers(void);
void test_preconditioner(void);
void test_jobs(void);
void test_values(void);
void test_misuse(void);
void test_private_daemons(void);

#endif
