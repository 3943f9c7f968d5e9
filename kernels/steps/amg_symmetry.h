/* Steps that find the row scale which makes a real matrix symmetric, in double precision.
 *
 * With each row divided by its diagonal, they look for v with v(i) a(i, j) = v(j) a(j, i), which is the symmetric
 * matrix's diagonal. Rows form trees whose v is known but for the root's, and the trees merge. Arrays by column have
 * room for the ghosts. */
#ifndef KERNELS_STEPS_AMG_SYMMETRY_H
#define KERNELS_STEPS_AMG_SYMMETRY_H

#include "kernels/steps/rows.h"

/* v(i) = factor v(root) */
typedef struct {
    int64_t root;
    double factor;
} TreeLink;

/* inverse = 1 / diagonal. `held` is the same where the row has next to nothing else, and otherwise 0. */
struct start_trees {
    TreeLink *links;
    double *inverse, *held;
    Csr a;
    int64_t first;
};

/* In teams. ratios[p] = v(j) / v(i), or 0 where the two entries' product is below `noise`. Sets *refuted where a large
 * entry has no partner of its sign. See struct factor_rows for `extended` and `renumbered`. */
struct mirror_ratios {
    double *ratios;
    Csr a, extended;
    const int32_t *renumbered;
    const double *inverse, *held;
    double noise;
    int32_t *refuted;
    int32_t shift;
};

/* A row beside a tree of lower rank offers its root a link to that tree's, and the offer of the lowest row wins:
 * winners[root's place] = that row. Sets *refuted if a tree contradicts itself, or its factors span too much. */
struct offer_links {
    TreeLink *offers;
    uint64_t *winners;
    const TreeLink *links;
    const int32_t *root_place;
    const double *ratios;
    Csr a;
    int64_t first;
    int32_t *offered, *refuted;
};

/* winners[index[i]] = the lower of itself and from[i] */
struct lower_winners {
    uint64_t *winners;
    const uint64_t *from;
    const int32_t *index;
};

/* A row with no winner keeps its link, so it names itself. */
struct name_winners {
    int64_t *sources;
    const uint64_t *winners;
    int64_t first;
};

struct accept_offers {
    TreeLink *links;
    const TreeLink *won;
    const uint64_t *winners;
};

struct link_roots {
    int64_t *roots;
    const TreeLink *links;
};

/* Each link skips its root for that root's own. */
struct shorten_links {
    TreeLink *links;
    const TreeLink *of_roots;
    int32_t *moved;
};

/* In teams. weights = v / diagonal, and values = weights A without the couplings to or from a held row. A held row's
 * weight is 0. */
struct symmetric_values {
    double *values, *weights;
    Csr a;
    const TreeLink *links;
    const double *inverse, *held;
    int32_t shift;
};

/* y = y + factors x */
struct add_scaled_rows {
    Dense y, x;
    const void *factors;
};

// clang-format off
#define AMG_SYMMETRY_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    INDEX(start_trees) INDEX(mirror_ratios) INDEX(offer_links) INDEX(lower_winners) INDEX(name_winners) \
    INDEX(accept_offers) INDEX(link_roots) INDEX(shorten_links) INDEX(symmetric_values) COLUMNS(add_scaled_rows)
// clang-format on

#endif
