/* Steps on triangular factors. L and U share one Csr with a full diagonal, which is U's; that of L is all ones. */
#ifndef KERNELS_STEPS_FACTORS_H
#define KERNELS_STEPS_FACTORS_H

#include "kernels/csr.h"

typedef struct {
    Csr csr;
    int32_t *diagonal; /* the place of each row's diagonal entry */
} Lu;

/* Elements are rows in all of these, unless they say otherwise. */
struct find_diagonals {
    Lu lu;
};

/* Entry p = from[source[p]], or 0 where that is negative, or from[p] without `source`. The diagonal then grows by
 * `shift` times itself, or, if it is zero, times the row's largest entry. `sizes` gets its magnitude. */
struct load_factors {
    Lu lu;
    const void *from;
    const int32_t *source;
    double shift;
    double *sizes;
};

/* One element: ILU(0) in place, row after row from `first` up to `end`. */
struct factor_in_order {
    Lu lu;
    int32_t first, end;
};

enum {
    USUAL_LENGTH_RATIO = 64
};

/* The entries that an ILU(0) would visit in vain if it walked both rows of every pair, beyond USUAL_LENGTH_RATIO times
 * the shorter one's length. */
struct count_idle_visits {
    Lu lu;
    int32_t *counts;
};

/* The nearest row that each row of a triangle waits for, or -1. */
struct link_rows {
    Lu lu;
    bool upper;
    int32_t *links;
};

/* Each link then reaches twice as far, or is -1. Sets *any if one is left. */
struct double_links {
    int32_t *links, *any;
    const int32_t *before;
};

/* ILU(0) of every row at once, in place, with the other rows' U taken from the `earlier` sweep. */
struct factor_sweep {
    Lu lu;
    const void *earlier;
};

/* L = U^H D^-1, where D is the diagonal, so that L U is Hermitian. */
struct mirror_upper {
    Lu lu;
};

/* Lowers *first to each row whose pivot is not finite, or is at most `floor` times its size. */
struct check_pivots {
    Lu lu;
    const double *sizes;
    double floor;
    int32_t positive; /* judge the real part and not the magnitude */
    int32_t *first;
};

/* (L U)^H = (U^H D^-H) (D^H L^H), on the transposed pattern, whose entry p is entry source[p] of `from`. */
struct adjoint_factors {
    Lu lu, from;
    const int32_t *source;
};

/* One element a column: the rows from `first` up to `end` of z = L^-1 r, or backwards, of z = U^-1 z. z may be r. */
struct substitute {
    Lu lu;
    Dense z, r;
    int32_t first, end;
    bool backwards;
};

/* L U = diag(1 / before) (I + lower) (I + upper) diag(1 / after), where both diagonals are about the root of D. */
struct balance_factors {
    Lu lu;
    void *before, *after;
};

struct count_triangle {
    Lu lu;
    int32_t upper;
    int32_t *counts;
};

/* Writes the columns of `triangle`, or its values, whichever it has room for. */
struct fill_triangle {
    Lu lu;
    int32_t upper;
    const void *before, *after;
    Csr triangle;
};

/* y = factors x, where each operand may have any type */
struct scale_and_convert {
    Dense y, x;
    const void *factors;
    ScalarType x_type, factors_type;
};

// clang-format off
#define FACTORS_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    INDEX(find_diagonals) TYPED(load_factors) TYPED(factor_in_order) TYPED(factor_sweep) TYPED(mirror_upper) \
    TYPED(check_pivots) TYPED(adjoint_factors) COLUMNS(substitute) TYPED(balance_factors) INDEX(count_triangle) \
    TYPED(fill_triangle) COLUMNS(scale_and_convert) INDEX(count_idle_visits) INDEX(link_rows) INDEX(double_links)
// clang-format on

#endif
