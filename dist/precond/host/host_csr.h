/* Square sparse matrices in host memory, and the serial algorithms on them.
 *
 * Values are double complex whatever the matrix's own type, so each algorithm is compiled once. Everything is
 * allocated from a task's pool. A function that fails returns false or NULL, with the cause in the task. An order
 * lists, for each new position, the old index that goes there. */
#ifndef DIST_PRECOND_HOST_HOST_CSR_H
#define DIST_PRECOND_HOST_HOST_CSR_H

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
int32_t *order_inverse(Task *task, const int32_t *order, int32_t count);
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

/* fill.c. Patterns with sorted rows, a full diagonal, and sources taken from those of `a`, whose rows are sorted. */
bool host_fill_by_level(Task *task, const HostCsr *a, int32_t level, HostCsr *out);
/* Every position that LU without pivoting fills, once the entries over `bandwidth` from the diagonal are dropped. */
bool host_fill_band(Task *task, const HostCsr *a, int32_t bandwidth, HostCsr *out);

/* ilut.c */
typedef struct {
    double drop;  /* entries below this part of their row's largest are dropped */
    double fill;  /* each row of L and of U keeps at most this many times the mean row length of A */
    double pivot; /* columns are swapped where the diagonal is below this part of the largest entry beside it */
} IlutOptions;

/* Leaves row_order NULL. Counts the zero pivots that it replaced. */
bool host_ilut(Task *task, const HostCsr *a, const IlutOptions *options, HostFactors *out, int32_t *replaced);

/* superlu.c */
typedef struct {
    bool is_complex;
    bool prefer_diagonal;        /* the diagonal is likely to give good pivots, so order for A + A^T */
    const int32_t *column_order; /* from earlier factors of this pattern, or NULL */
} LuOptions;

/* Pivoted LU, in a helper process. A singular matrix gives STATUS_NOT_SOLVED, and its column in *zero_pivot. */
bool host_lu(Task *task, const HostCsr *a, const LuOptions *options, HostFactors *out, int32_t *zero_pivot);

/* recipe.c: the algorithms above, in turn. */
typedef enum {
    FILL_LEVEL,
    FILL_BAND,
    FILL_THRESHOLD,
    FILL_COMPLETE,
} FillRule;

#define ORDERINGS "natural|rcm|multicolor"
typedef enum {
    ORDERING_NATURAL,
    ORDERING_RCM,
    ORDERING_MULTICOLOR,
} Ordering;

typedef struct {
    FillRule rule;
    Ordering ordering;
    bool matching, scaling;
    int32_t level, bandwidth;
    IlutOptions ilut;
    LuOptions lu;
} Recipe;

/* The first two rules give a pattern with sources, for the device to factor. The others give the factors. */
static inline bool recipe_gives_values(const Recipe *recipe)
{
    return recipe->rule == FILL_THRESHOLD || recipe->rule == FILL_COMPLETE;
}

static inline bool recipe_reads_values(const Recipe *recipe)
{
    return recipe_gives_values(recipe) || recipe->matching;
}

typedef struct {
    Task task;
    Recipe recipe;
    HostCsr a; /* with sorted rows; it is used up */
    HostFactors factors;
    int32_t colours, replaced_pivots;
    int32_t zero_pivot; /* the row where LU found the matrix singular, or -1 */
} HostJob;

/* Takes a HostJob, as task_start() passes it. */
void host_follow_recipe(void *job);

#endif
