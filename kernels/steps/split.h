/* The steps that divide unknowns into fields. A label says which field a row belongs to. */
#ifndef KERNELS_STEPS_SPLIT_H
#define KERNELS_STEPS_SPLIT_H

#include "kernels/csr.h"

enum {
    LARGEST_LABEL = 1000000,    /* exact in single precision */
    LARGEST_DECOUPLED_NODE = 8, /* unknowns */
    DECOUPLING_SCRATCH = 2 * LARGEST_DECOUPLED_NODE,
};

/* Lowers *first_bad to each row whose value is no whole number from 0 to LARGEST_LABEL. */
struct read_labels {
    int32_t *labels;
    const void *values;
    int32_t *first_bad;
};

/* Lowers *next to each label above `last`. */
struct find_next_label {
    const int32_t *labels;
    int32_t last;
    int32_t *next;
};

struct flag_label {
    int32_t *flags;
    const int32_t *labels;
    int32_t label;
};

/* Over the rows with entries in the columns of one field: the sum of |sum a_ij| / sum |a_ij|, and their number. */
struct sum_field_loads {
    Csr csr;
    const int32_t *labels;
    int32_t label;
};

/* Row i of `weights` combines the equations of the node of row rows[i], so that the node's other unknowns drop out.
 * Rows with one leader are a node, and only this rank's count. Without weights.column it writes the row's length to
 * weights.start. The largest weight is 1 once multiplied by `units`, the factors that the equations already have. */
struct decouple_nodes {
    Csr weights, csr;
    const int32_t *rows;
    const int64_t *leader;
    const void *units;
    void *scratch; /* DECOUPLING_SCRATCH Scalars for each weight */
};

/* y[index[i]] += factor x[i]; the indices differ */
struct add_to_rows {
    Dense y, x;
    const int32_t *index;
    double factor;
};

// clang-format off
#define SPLIT_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    TYPED(read_labels) INDEX(find_next_label) INDEX(flag_label) SUMS(sum_field_loads, 2) TYPED(decouple_nodes) \
    COLUMNS(add_to_rows)
// clang-format on

#endif
