/* Steps of classical multigrid, on real matrices in double precision. Arrays by column have room for the ghosts. */
#ifndef KERNELS_STEPS_AMG_CLASSICAL_H
#define KERNELS_STEPS_AMG_CLASSICAL_H

#include "kernels/csr.h"

/* A point's mark. An undecided point has its positive priority instead. */
enum {
    POINT_COARSE = -1,
    POINT_FINE = -2,
    POINT_ISOLATED = -3
};

/* The graph of strong connections: a flag for each entry of `a`. */
typedef struct {
    Csr a;
    uint8_t *strong;
    int32_t *mark;
    int32_t shift; /* the steps that take a Splitting run in teams */
} Splitting;

/* An entry is strong if its sign is opposite to the diagonal's, and its size is `threshold` times the largest such. A
 * row with none, or one that its diagonal dominates, is isolated. Counts in `influence` the rows that depend on each
 * column. */
struct find_strong {
    Splitting s;
    const double *diagonal;
    int32_t *influence;
    double threshold;
};

/* PMIS: priorities; then rounds in which local maxima become coarse and the points that depend on them become fine. */
struct pmis_start {
    int32_t *mark;
    const int32_t *influence;
    int64_t first;
};

/* Element or team i of a round has the point rows[i], or i if `rows` is NULL. */
struct pmis_compete {
    Splitting s;
    const int32_t *rows;
    int32_t *beaten;
};

struct pmis_select {
    int32_t *mark;
    const int32_t *rows;
    int32_t *beaten; /* cleared for the next round */
};

/* Sets flags[i] to whether the point is still undecided, and *any to 1 if one is. */
struct pmis_follow {
    Splitting s;
    const int32_t *rows;
    int32_t *flags, *any;
};

/* flags[i] = mark[i] == wanted */
struct flag_marked {
    int32_t *flags;
    const int32_t *mark;
    int32_t wanted;
};

/* Extended+i interpolation is the product M Q. Row k of Q holds a fine point's strong coarse entries, whose sum is
 * beta[k]. Row i of M holds -a(i, k) / d for a strong coarse k, and that over beta[k] + a(i, k) for a strong fine k,
 * where d is the diagonal plus the weak entries and the parts that flow back to i. Here a(i, k) stands in for a(k, i),
 * which is exact for a symmetric matrix and keeps the row sums right for any. A coarse point has a 1 in both. */
struct factor_lengths {
    Splitting s;
    int32_t *m_lengths, *q_lengths;
};

struct factor_columns {
    Splitting s;
    Csr m, q;
    const int32_t *coarse_number;
};

struct q_values {
    Splitting s;
    Csr q;
    double *beta;
};

struct m_values {
    Splitting s;
    Csr m;
    const double *beta, *diagonal;
    double *factors; /* -1 / d */
};

/* P keeps the `most` largest entries of each row of W, scaled to the whole row's sum. */
struct truncated_lengths {
    int32_t *lengths;
    const int32_t *start;
    int32_t most;
};

struct truncated_columns {
    Csr w, p;
};

struct truncated_values {
    Csr w, p;
    const double *factors;
};

// clang-format off
#define AMG_CLASSICAL_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    INDEX(find_strong) INDEX(pmis_start) INDEX(pmis_compete) INDEX(pmis_select) INDEX(pmis_follow) INDEX(flag_marked) \
    INDEX(factor_lengths) INDEX(factor_columns) INDEX(q_values) INDEX(m_values) INDEX(truncated_lengths) \
    INDEX(truncated_columns) INDEX(truncated_values)
// clang-format on

#endif
