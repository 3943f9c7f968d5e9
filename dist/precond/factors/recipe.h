/* How the host makes triangular factors, or their pattern: it matches, scales and orders a matrix, and then fills it.
 */
#ifndef DIST_PRECOND_FACTORS_RECIPE_H
#define DIST_PRECOND_FACTORS_RECIPE_H

#include "dist/host/host_csr.h"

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
