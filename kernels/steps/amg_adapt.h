/* Steps by which multigrid adapts to a real matrix, in double precision. Arrays by column have room for the ghosts. */
#ifndef KERNELS_STEPS_AMG_ADAPT_H
#define KERNELS_STEPS_AMG_ADAPT_H

#include "kernels/csr.h"

/* Sums over the rows that have couplings. A row's sum is over the unknowns of its own kind, in units of its diagonal.
 */
enum {
    SURVEY_ROWS,
    SURVEY_NEGATIVE,     /* the sum is below -0.01 */
    SURVEY_FAR_NEGATIVE, /* below -4 */
    SURVEY_POSITIVE,     /* the part of the couplings' weight that has the diagonal's sign */
    SURVEY_RESULTS
};

struct survey_rows {
    Csr a;
    const int32_t *unknown; /* NULL if there is one kind */
};

/* Column c of x is unit_scale on the unknowns of kind c. The weights of Jacobi sweeps keep the spectrum under 1. */
struct start_relaxing {
    Dense x;
    double *weights;
    Csr a;
    const double *unit_scale, *diagonal;
    const int32_t *unknown;
    int32_t kinds;
};

/* Each row's own column of x, kept above a small part of where it started. */
struct finish_relaxing {
    double *scale;
    Dense x;
    const double *unit_scale;
    const int32_t *unknown;
};

/* In teams. values = scale(i) a(i, j) scale(j) */
struct scale_both_sides {
    double *values;
    Csr a;
    const double *scale;
    int32_t shift;
};

/* A search has a basis of three blocks of `width` columns: the vectors, their corrections and their last steps. */
enum {
    SEARCH_WIDTH = 6,
    SEARCH_BASIS = 3 * SEARCH_WIDTH,
    GRAM_RUN = 4,
    GRAM_RUNS = (SEARCH_BASIS + GRAM_RUN - 1) / GRAM_RUN
};

/* y = random numbers times the root of |diagonal| */
struct random_loads {
    Dense y;
    const double *diagonal;
    int64_t first;
};

/* y = product - value diagonal x, with each column's own value. Without `product`, y = diagonal x. */
struct eigen_residuals {
    Dense y, x, product;
    const double *diagonal;
    double values[SEARCH_WIDTH];
};

/* Column i * GRAM_RUNS + run gives, for GRAM_RUN columns j up to i: basis(i)' product(j), basis(i)' diagonal basis(j)
 */
struct gram_matrices {
    Dense basis, product;
    const double *diagonal;
};

/* In place: the vectors become the basis times `factors`, and the steps the same without the old vectors' part. */
struct combine_basis {
    Dense basis;
    const double *factors; /* 3 width for each vector */
    int32_t width;
};

/* y = factor x / scale, with each column's own factor, where `scale` may be NULL */
struct unscale_vectors {
    Dense y, x;
    const double *scale;
    double factors[SEARCH_WIDTH];
};

// clang-format off
#define AMG_ADAPT_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    SUMS(survey_rows, SURVEY_RESULTS) INDEX(start_relaxing) INDEX(finish_relaxing) INDEX(scale_both_sides) \
    COLUMNS(random_loads) COLUMNS(eigen_residuals) SUMS(gram_matrices, 2 * GRAM_RUN) INDEX(combine_basis) \
    COLUMNS(unscale_vectors)
// clang-format on

#endif
