/* Steps that find the nodes of a matrix whose values are doubles. Arrays by column have room for the ghosts. */
#ifndef KERNELS_STEPS_NODES_H
#define KERNELS_STEPS_NODES_H

#include "kernels/steps/rows.h"

enum {
    TWIN_SIZES = 8, /* the last stands for all larger ones too, so a node has fewer unknowns than this */
    LARGEST_REGULAR_BLOCK = 6,
    NODE_GUESSES = 2 * LARGEST_REGULAR_BLOCK - 1,
    LONGEST_NODE_ROW = 2048 /* the values of a longer row are not looked at */
};

/* The rows with the same pattern as one row, itself included. */
typedef struct {
    int64_t first;          /* global */
    int32_t size, position; /* the size is 0 for a row that has only its diagonal */
    int32_t consecutive;
} Twins;

/* Nodes of `block` unknowns, interleaved, or field by field with `field_rows` rows in each. */
typedef struct {
    int64_t field_rows;
    int32_t block;
} NodeOrder;

/* In teams. A hash of each row's global columns. */
struct sign_patterns {
    double *signature;
    Csr a;
    Numbering numbering;
    int32_t shift;
};

/* In teams. A row's twins are among its columns. */
struct find_twins {
    Twins *twins;
    const double *signature;
    Csr a;
    Numbering numbering;
    int32_t shift;
};

/* The rows in sets of each size, from 1 on. */
struct count_twins {
    const Twins *twins;
};

/* Which unknown a row is, if its twins make up a whole node, or several in a run, and otherwise -1. */
struct label_whole {
    int32_t *unknown;
    const Twins *twins;
    int32_t block;
};

/* A row of a node that lacks some unknowns is of the kind that pulls on it most, among those that its position allows.
 */
struct label_partial {
    int32_t *unknown;
    int64_t *leader;
    const int32_t *of_whole;
    const Twins *twins;
    Csr a;
    int32_t block;
};

/* For the owned rows and the ghosts. */
struct label_regular {
    int32_t *unknown;
    int64_t *leader;
    Numbering numbering;
    NodeOrder order;
};

/* Counts of sampled rows. */
enum {
    TRIAL_ROWS,
    TRIAL_COUPLED,   /* other kinds of unknown weigh in the row */
    TRIAL_BALANCED,  /* they do, and the entries of each such kind sum to zero */
    TRIAL_ZERO_SUM,  /* the whole row does */
    TRIAL_CONFLICTS, /* the twins say that the row is another unknown */
    TRIAL_RESULTS
};

/* Each column tries one guess: the first the labels `of_twins`, and each other one its order. */
struct try_nodes {
    Csr a;
    Numbering numbering;
    const int32_t *of_whole, *of_twins;
    NodeOrder orders[NODE_GUESSES];
    int32_t samples;
};

// clang-format off
#define NODES_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    INDEX(sign_patterns) INDEX(find_twins) SUMS(count_twins, TWIN_SIZES) INDEX(label_whole) INDEX(label_partial) \
    INDEX(label_regular) SUMS(try_nodes, TRIAL_RESULTS)
// clang-format on

#endif
