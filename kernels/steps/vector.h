/* Steps on dense columns. */
#ifndef KERNELS_STEPS_VECTOR_H
#define KERNELS_STEPS_VECTOR_H

#include "kernels/coefficients.h"
#include "kernels/device.h"

/* y = alpha x + beta y, where x may have any type. A zero factor leaves its operand unread. */
struct axpby {
    Dense y, x;
    Number alpha, beta;
    ScalarType x_type;
};

/* y = x, where x may have any type */
struct convert {
    Dense y, x;
    ScalarType x_type;
};

struct fill {
    Dense y;
    Number value;
};

/* y = conj(x) */
struct conjugate_copy {
    Dense y, x;
};

/* y[i] = factors[i] x[i] */
struct scale_rows {
    Dense y, x;
    const void *factors;
};

/* The sum of conj(x) y */
struct dot {
    Dense x, y;
};

/* The largest |weights x| */
struct largest_magnitude {
    Dense x;
    const void *weights;
};

/* The sum of |scale weights x|^2 */
struct scaled_squares {
    Dense x;
    double scale;
    const void *weights;
};

/* Lowers *first to column * count + i where x is NaN or Inf. */
struct find_non_finite {
    Dense x;
    uint64_t *first;
    int64_t count;
};

/* packed[i * columns + column] = x[index[i]]: a message holds all columns of a row together. */
struct halo_pack {
    void *packed;
    Dense x;
    const int32_t *index;
    int32_t columns;
};

/* y[i] = packed[i * columns + column] */
struct halo_unpack {
    Dense y;
    const void *packed;
    int32_t columns;
};

/* Element i is a column: stores its `count` results as a Reduction says, and runs the recurrence. */
struct deliver_results {
    const Number *results;
    int32_t count, stride;
    Number *to;
    Coefficients *state;
    Recurrence then;
};

// clang-format off
#define VECTOR_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    COLUMNS(axpby) COLUMNS(convert) COLUMNS(fill) COLUMNS(conjugate_copy) COLUMNS(scale_rows) SUMS(dot, 1) \
    MAXIMA(largest_magnitude, 1) SUMS(scaled_squares, 1) COLUMNS(find_non_finite) COLUMNS(halo_pack) \
    COLUMNS(halo_unpack) INDEX(deliver_results)
// clang-format on

#endif
