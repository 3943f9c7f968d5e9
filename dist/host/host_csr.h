/* Square sparse matrices in host memory, and the serial algorithms on them.
 *
 * Values are double complex whatever the matrix's own type, so each algorithm is compiled once. Everything is
 * allocated from a task's pool. A function that fails returns false or NULL, with the cause in the task. An order
 * lists, for each new position, the old index that goes there. */
#ifndef DIST_HOST_HOST_CSR_H
#define DIST_HOST_HOST_CSR_H

#include "dist/host/task.h"

#include <complex.h>
#include <math.h>

typedef struct {
    int32_t rows;
    int32_t *offsets, *columns;
    double complex *values; /* NULL for a pattern */
    int32_t *sources;       /* NULL, or where each entry's value lies in some other array; -1 for a zero */
    size_t capacity;
} HostCsr;

/* Factors L U of the matrix whose (i, j) is A(row_order[i], column_order[j]), in one matrix with sorted rows. The unit
 * diagonal of L is not stored. */
typedef struct {
    HostCsr lu;
    int32_t *row_order, *column_order;
} HostFactors;

/* The entries of diag(rows) A diag(columns) are at most about 1. */
typedef struct {
    double *rows, *columns;
} HostScaling;

/* Within a factor of sqrt(2) of the modulus, and much cheaper. */
static inline double magnitude(double complex value)
{
    return fabs(creal(value)) + fabs(cimag(value));
}

static inline int32_t host_csr_entries(const HostCsr *a)
{
    return a->offsets[a->rows];
}

/* host_csr.c */
bool host_csr_create(Task *task, HostCsr *a, int32_t rows, size_t capacity, bool values, bool sources);
bool host_csr_reserve(Task *task, HostCsr *a, size_t entries);
void host_csr_free(Task *task, HostCsr *a);
/* Its rows are sorted, whether or not those of `a` are. */
bool host_csr_transpose(Task *task, const HostCsr *a, HostCsr *out);
/* A NULL order is the identity. The rows of the result are not sorted. */
bool host_csr_permute(Task *task, const HostCsr *a, const int32_t *row_order, const int32_t *column_order,
                      HostCsr *out);
void host_csr_sort_rows(HostCsr *a);
int32_t *order_identity(Task *task, int32_t count);
/* The order that `first` followed by `second` gives. Either may be NULL, for the identity. */
int32_t *order_compose(Task *task, const int32_t *first, const int32_t *second, int32_t count);

/* scaling.c. Scalings are powers of two, so they round nothing. */
bool host_equilibrate(Task *task, const HostCsr *a, HostScaling *scaling);
void host_scale(HostCsr *a, const HostScaling *scaling);
/* Turns the factors of the scaled matrix into those of the matrix itself. */
void host_unscale_factors(HostFactors *factors, const HostScaling *scaling);

/* matching.c. Finds the column order that maximises the product of the diagonal, and the scaling that makes that
 * diagonal about 1. Returns the structural rank of the nonzero values, or -1; the order is complete in any case. */
int32_t host_match(Task *task, const HostCsr *a, int32_t **column_order, HostScaling *scaling);
int32_t host_structural_rank(Task *task, const HostCsr *a);

/* ordering.c. Both order the graph of A + A^T. */
int32_t *host_order_rcm(Task *task, const HostCsr *a);
/* No two rows of one colour touch. */
int32_t *host_order_colours(Task *task, const HostCsr *a, int32_t *colour_count);

#endif
