/* ILU(0) and exact triangular solves on one rank. A GPU back end has the vendor's; the others run steps in order. */
#ifndef KERNELS_FACTORIZATION_H
#define KERNELS_FACTORIZATION_H

#include "kernels/steps.h"

/* A plan serves one Lu that has rows, whose arrays stay where they are. It starts as NULL, is made on first use, and
 * keeps its device memory in `holdings`. */
typedef struct VendorFactorization {
    int32_t most_rows;
    /* The pattern is analysed only once. */
    void (*factor)(Work *work, Holdings *holdings, void **plan, const Lu *lu, ScalarType type);
    /* Must follow every change of the values. */
    void (*analyse)(Work *work, Holdings *holdings, void **plan, const Lu *lu, ScalarType type);
    void (*solve)(Device *device, void *plan, const void *r, void *z);
    void (*destroy)(Device *device, void *plan);
} VendorFactorization;

/* All zeros is an empty one. */
typedef struct {
    Lu lu;
    ScalarType type;
    void *plan;
    Holdings holdings;
} Factorization;

/* Takes references to the pattern's arrays, which has a full diagonal, and makes room for the values. */
void factorization_create(Work *work, Factorization *f, const Csr *pattern, ScalarType type);
void factorization_release(Device *device, Factorization *f);

/* Whether long rows meet many short ones. The vendors' ILU(0) walks the whole of a row for each one that it meets,
 * which then takes quadratic time. */
bool factorization_has_dense_rows(Work *work, const Factorization *f);

/* Whether `length` rows, rounded up to a power of two, must wait one for another in either triangle. It follows only
 * each row's nearest entry, which finds the longest chain of a band or a grid. */
bool factorization_has_chain(Work *work, const Factorization *f, int64_t length);

/* ILU(0) in place. After a zero pivot, later rows hold NaN or garbage. */
void factorization_factor(Work *work, Factorization *f);

/* Readies the solves for the present values. */
void factorization_analyse(Work *work, Factorization *f);

/* z = U^-1 L^-1 r, where z may be r. It allocates nothing. */
void factorization_solve(Device *device, const Factorization *f, Dense r, Dense z, int32_t columns);

/* The same on the CPU, whatever the back end, with every array in host memory. The solve is in place on one column. */
void factorization_factor_on_host(Work *work, const Lu *lu, ScalarType type);
void factorization_solve_on_host(Device *device, const Lu *lu, ScalarType type, void *x);

/* What the CPU does for both, in blocks of rows between which it gives way. `launch` is like step_launch(). */
typedef void Launcher(Device *device, ScalarType type, StepId step, const Launch *launch, const void *arguments,
                      size_t size);
void factor_row_by_row(Work *work, Launcher *launch, const Lu *lu, ScalarType type);
void substitute_row_by_row(Device *device, Launcher *launch, const Lu *lu, ScalarType type, Dense r, Dense z,
                           int32_t columns);

#endif
