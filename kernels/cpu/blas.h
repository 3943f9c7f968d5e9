/* The system's optimised BLAS, on one thread. It is loaded on first use, so a daemon on a GPU never needs it. */
#ifndef KERNELS_CPU_BLAS_H
#define KERNELS_CPU_BLAS_H

#include "proto/types.h"

/* The Fortran interface, whose numbers all travel by address. */
typedef void Gemm(const char *op_a, const char *op_b, const int *m, const int *n, const int *k, const void *alpha,
                  const void *a, const int *lda, const void *b, const int *ldb, const void *beta, void *c,
                  const int *ldc);
typedef void Gemv(const char *op, const int *m, const int *n, const void *alpha, const void *a, const int *lda,
                  const void *x, const int *x_step, const void *beta, void *y, const int *y_step);

typedef struct {
    Gemm *gemm[SCALAR_TYPE_COUNT];
    Gemv *gemv[SCALAR_TYPE_COUNT];
} Blas;

/* Filled once blas_load() has succeeded. */
extern Blas blas;

/* Sets the environment that the library will read. Call it before the process has threads that read theirs. */
void blas_configure(bool has_avx512);

Status blas_load(Error *err);

#endif
