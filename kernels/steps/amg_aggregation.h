/* Steps of smoothed aggregation, in double precision. Arrays by column have room for the ghosts. */
#ifndef KERNELS_STEPS_AMG_AGGREGATION_H
#define KERNELS_STEPS_AMG_AGGREGATION_H

#include "kernels/csr.h"

enum {
    MAX_MODES = 32
};

/* A node's mark. An undecided node has a priority between the last two instead. */
enum {
    NODE_ISOLATED = -1,
    NODE_MEMBER = 0,
    NODE_ROOT = INT32_MAX
};

/* The nodes' couplings, as sizes in double, and a flag for each strong one. */
typedef struct {
    Csr sizes;
    uint8_t *strong;
} NodeGraph;

/* In teams. The entries' magnitudes once the diagonal is 1. Where a row's others then add up to next to nothing, as
 * with a penalty or a row of the identity, it is `held`: the smoother solves it, and coarse levels leave it at zero. So
 * is a row of more than `longest` entries, which would make the coarse levels dense. */
struct entry_sizes {
    double *sizes;
    uint8_t *held;
    Csr a;
    const double *unit_scale;
    int32_t longest, shift;
};

struct node_diagonal {
    double *diagonal;
    Csr sizes;
};

/* A coupling is strong if, scaled by the two diagonals, it is more than `threshold` times its row's largest. */
struct node_strength {
    NodeGraph graph;
    const double *diagonal;
    int32_t *mark;
    double threshold;
    int64_t first;
};

/* to[i] = the largest `from` of i and its strong neighbours */
struct spread_largest {
    NodeGraph graph;
    int32_t *to;
    const int32_t *from, *mark;
};

/* A node with the best mark within two steps becomes a root, and one with a root that near becomes a member. */
struct choose_roots {
    int32_t *mark;
    const int32_t *best;
    int32_t *undecided;
};

/* aggregate[i] = first + number[i] for a root, and otherwise -1 */
struct number_roots {
    int64_t *aggregate;
    const int32_t *mark, *number;
    int64_t first;
};

/* A node without an aggregate joins that of its strongest neighbour that has one. */
struct join_aggregate {
    NodeGraph graph;
    int64_t *to;
    const int64_t *from;
};

/* A row of the tentative prolongator holds its `count` near-null values, in its aggregate's columns. */
struct tentative_lengths {
    int32_t *lengths;
    const int64_t *aggregate; /* of each row */
    const uint8_t *held;
    int32_t count;
};

/* Any further modes go to `spare`, which has the same pattern. */
struct tentative_entries {
    Csr t;
    void *spare;
    int64_t *global_column;
    const int64_t *aggregate;
    Dense modes;
    int32_t count, mode_count;
};

/* Which mode lies in a place, and its squared length at the start. */
typedef struct {
    double square;
    int32_t mode;
} ModeOrigin;

/* In teams, for each aggregate: orthonormalises its `count` rows of the transposed prolongator, which have one pattern.
 * The factors are the coarse near-null vectors, which start as zeros. A row that depends on earlier ones becomes zero.
 * Each row from `fixed` on is made from the mode that has most left, the spare ones included. */
struct orthonormalize_aggregate {
    Csr transposed;
    void *spare;
    ModeOrigin *origins; /* room for mode_count in each aggregate */
    Dense coarse_modes;
    int32_t count, mode_count, fixed, shift;
};

/* M = I - weight A / diagonal, with the weak entries of A added to its diagonal. Without `strong`, none is weak but
 * in a held row. */
struct jacobi_lengths {
    int32_t *lengths;
    Csr a;
    const uint8_t *strong, *held;
};

struct jacobi_entries {
    Csr m, a;
    const uint8_t *strong, *held;
    const void *diagonal;
    double weight;
};

/* One translation for each unknown of a node; then, with coordinates, one rotation for each pair of axes. */
struct rigid_modes {
    Dense modes, coordinates;
    ScalarType coordinate_type;
    const int32_t *unknown; /* NULL for a block of 1 */
    int32_t block;
};

// clang-format off
#define AMG_AGGREGATION_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    TYPED(entry_sizes) INDEX(node_diagonal) INDEX(node_strength) INDEX(spread_largest) \
    INDEX(choose_roots) INDEX(number_roots) INDEX(join_aggregate) INDEX(tentative_lengths) TYPED(tentative_entries) \
    TYPED(orthonormalize_aggregate) INDEX(jacobi_lengths) TYPED(jacobi_entries) COLUMNS(rigid_modes)
// clang-format on

#endif
