/* Algebraic multigrid: one hierarchy over all ranks, set up on the device, a level in each stage.
 *
 * Both ways of coarsening give the prolongator as a product M Q, which classical multigrid then truncates. What depends
 * on the pattern and the first values is a level's structure, and is kept; new values only run through it again. */
#ifndef DIST_PRECOND_AMG_AMG_H
#define DIST_PRECOND_AMG_AMG_H

#include "dist/linear/galerkin.h"
#include "dist/linear/matrix.h"
#include "dist/precond/precond.h"

enum {
    MAX_LEVELS = 32,
    MAX_SWEEPS = 8,
    MAX_MODES = 32
};

typedef enum {
    SMOOTHER_BOUNDED,
    SMOOTHER_JACOBI,
    SMOOTHER_L1,
    SMOOTHER_CHEBYSHEV
} SmootherKind;

typedef struct {
    bool aggregates;
    double threshold;
    int32_t most_entries; /* in a row of the classical prolongator */
    SmootherKind smoother;
    double weight;
    int32_t sweeps, visits; /* 1 visit to the coarser level is a V cycle, and 2 a W cycle */
    int32_t coarsest;       /* the most rows that are inverted */
    int32_t levels;
    bool allows_single, keeps_structure;
} AmgOptions;

/* One sweep: x' = x + momentum (x - the x before) + step weights (b - A x). */
typedef struct {
    double momentum, step;
} Sweep;

typedef struct {
    uint8_t *strong; /* for each entry of A; in aggregation, NULL if all are */
    int32_t *mark;   /* classical: coarse or fine */
    Rows m, q;       /* bare patterns, apart from aggregation's tentative prolongator in q */
    RowsProduct mq;
    Rows p; /* a bare pattern */
} Transfer;

typedef enum {
    LEVEL_UNDECIDED,
    LEVEL_COARSENED,
    LEVEL_INVERTED,
    LEVEL_SMOOTHED
} LevelKind;

typedef struct {
    LevelKind kind;
    int32_t block; /* unknowns in a node */
    Vector modes;  /* aggregation's near-null vectors */
    Transfer transfer;
    Galerkin galerkin;
    Pattern *a_pattern, *p_pattern, *r_pattern;
    Holdings structure;

    Matrix *a, *p, *r; /* in the cycle's type. For LEVEL_INVERTED, p is the inverse */
    void *weights;
    Sweep sweeps[MAX_SWEEPS];
    Holdings values;

    Vector b, x, spare;
} Level;

/* A level's matrix while it is being set up, in double precision. */
typedef struct {
    Rows rows;
    const Halo *halo;
    void *diagonal;
    double *absolute_sums, *bulk; /* see struct level_rows */
    double radius;                /* a bound on the eigenvalues of A over its diagonal, or an estimate of the largest */
} LevelMatrix;

typedef struct {
    const PrecondInput *input;
    AmgOptions options;
    ScalarType setup_type, cycle_type;
    int32_t depth; /* the levels that are ready for the current values */
    Level levels[MAX_LEVELS];
    int sign; /* of the finest diagonal; 0 if it has both */

    void *next_values; /* from one stage to the next */
    double *next_bulk;
    Holdings next;

    int32_t columns; /* that the cycle has room for */
    Number *sizes;
    Holdings vectors;
} Amg;

/* The functions below that take a Work are collective. */

/* Sets up level amg->depth. True if the hierarchy is complete. */
bool hierarchy_advance(Work *work, Amg *amg);
void hierarchy_drop_values(Amg *amg);
void hierarchy_drop_structure(Amg *amg);

/* The layout of a coarse level to which this rank gives `count` nodes of `block` unknowns, the first of which is
 * *first. A small level lives on fewer ranks. */
Layout *coarse_layout(Work *work, const Amg *amg, int32_t count, int32_t block, int64_t *first);

/* Whether a coarse level of this layout is worth having below `fine`. */
bool coarsening_helps(const Layout *fine, const Layout *coarse);

/* Makes level->transfer part of the level's structure. */
void transfer_keep(Work *work, Level *level);

/* Each chooses level->transfer, and returns the prolongator with its values; or gives no layouts if coarsening stalls.
 * With level->transfer chosen, each only computes the values. */
Rows classical_prolongator(Work *work, Amg *amg, Level *level, const LevelMatrix *a);
Rows aggregation_prolongator(Work *work, Amg *amg, Level *level, const LevelMatrix *a);

/* Sets the finest level's block size and near-null vectors. */
void aggregation_start(Work *work, const Amg *amg, Level *finest);

/* The aggregate of each owned node, or -1, numbered within *coarse. *strong is as in Transfer. */
int64_t *aggregate_nodes(Work *work, const Amg *amg, const Level *level, const LevelMatrix *a, Layout **coarse,
                         uint8_t **strong);

/* Fills level->weights and level->sweeps, and may sharpen a->radius. */
void smoother_prepare(Work *work, const Amg *amg, Level *level, LevelMatrix *a);

/* Makes level->p the generalised inverse of a level that lies on one rank. False if single precision would spoil it. */
bool coarsest_invert(Work *work, const Amg *amg, Level *level, const LevelMatrix *a);

/* The relative size below which a coarse diagonal or pivot is rounding error. */
double amg_noise(const Amg *amg);

void cycle_reserve(Work *work, Amg *amg, int32_t columns);
void cycle_apply(void *state, const Vector *r, Vector *z);

#endif
