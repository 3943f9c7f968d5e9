/* Algebraic multigrid: one hierarchy over all ranks, set up on the device, a level in each stage.
 *
 * Both ways of coarsening give the prolongator as a product M Q, which classical multigrid then truncates. What depends
 * on the pattern and the first values is a level's structure, and is kept; new values only run through it again. */
#ifndef DIST_PRECOND_AMG_AMG_H
#define DIST_PRECOND_AMG_AMG_H

#include "dist/linear/galerkin.h"
#include "dist/linear/matrix.h"
#include "dist/ops/nodes.h"
#include "dist/precond/precond.h"
#include "kernels/steps/amg_adapt.h"
#include "kernels/steps/amg_aggregation.h"

enum {
    MAX_LEVELS = 32,
    MAX_SWEEPS = 8,
    MAX_INVERTED = 1000 /* rows; a larger coarsest level is factored */
};

typedef enum {
    SMOOTHER_BOUNDED,
    SMOOTHER_JACOBI,
    SMOOTHER_L1,
    SMOOTHER_CHEBYSHEV,
    SMOOTHER_FSAI
} SmootherKind;

typedef enum {
    METHOD_AUTO,
    METHOD_CLASSICAL,
    METHOD_AGGREGATION
} AmgMethod;

typedef struct {
    SmootherKind kind;
    int32_t sweeps;
} Smoother;

/* Those up to `coarse_smoother` wait for amg_settle_options(). */
typedef struct {
    bool aggregates;
    double threshold;
    Smoother finest_smoother, coarse_smoother;
    AmgMethod method;
    int32_t most_entries; /* in a row of the classical prolongator */
    double weight;
    int32_t visits;   /* 1 visit to the coarser level is a V cycle, and 2 a W cycle */
    int32_t coarsest; /* the most rows that are inverted or factored */
    int32_t levels;
    bool allows_single, keeps_structure, searches;
} AmgOptions;

/* One sweep: x' = x + momentum (x - the x before) + step weights (b - A x). */
typedef struct {
    double momentum, step;
} Sweep;

typedef struct {
    uint8_t *strong; /* for each entry of A */
    int32_t *mark;   /* classical: coarse or fine */
    Rows m, q;       /* bare patterns, apart from aggregation's tentative prolongator in q */
    RowsProduct mq;
    Rows p; /* a bare pattern */
} Transfer;

typedef struct {
    bool are_chosen;
    int32_t count;   /* with their root on this rank */
    int64_t *of_row; /* a global number, or -1 */
    uint8_t *held;   /* see struct entry_sizes */
    uint8_t *strong; /* the entries of A that smooth the prolongator; NULL for all */
    Holdings holdings;
} Aggregates;

/* G of the smoother `fsai`. */
typedef struct {
    Rows rows; /* a bare pattern */
    Remap to_transposed;
    Pattern *pattern, *transposed_pattern;
    Matrix *g, *transposed; /* in the cycle's type */
} Factor;

typedef enum {
    LEVEL_UNDECIDED,
    LEVEL_COARSENED,
    LEVEL_INVERTED,
    LEVEL_FACTORED,
    LEVEL_SMOOTHED
} LevelKind;

typedef struct {
    LevelKind kind;
    Nodes nodes;
    Vector modes; /* aggregation's near-null vectors */
    Aggregates aggregates;
    Factor factor;
    Holdings inherited; /* the finest level keeps all the above when a search adds to its modes */

    Transfer transfer;
    Galerkin galerkin;
    Pattern *a_pattern, *p_pattern, *r_pattern;
    Holdings structure;

    Matrix *a, *p, *r; /* in the cycle's type. For LEVEL_INVERTED, p is the inverse */
    Matrix *adjoint;   /* of a, or of the inverse; only once it is needed, and unless they are Hermitian */
    Smoother smoother;
    void *weights, *adjoint_weights;
    Sweep sweeps[MAX_SWEEPS];
    Holdings values;

    Vector b, x, spare;
    Vector residual, halfway; /* for `fsai` */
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
    Preconditioner lu; /* it owns its input's matrix */
    Diagnosis diagnosis;
    ParameterTree no_parameters;
    Vector b, x;
} CoarsestLu;

/* See symmetry.c. The arrays have the matrix's type. */
typedef struct {
    Matrix *matrix;       /* NULL if the input's serves */
    Matrix *adjoint;      /* of the input's, once it is needed */
    void *weights, *held; /* see struct symmetric_values */
    Holdings holdings;
} Symmetry;

/* See search.c. */
typedef struct {
    int32_t width, iterations;
    Vector basis, product; /* see SEARCH_BASIS; A times it */
    const double *diagonal;
    double values[SEARCH_WIDTH];
    double fall; /* the largest ratio of a wanted vector's last value to its new one */
    Holdings holdings;
} Search;

typedef struct {
    const PrecondInput *input;
    AmgOptions options;
    Symmetry symmetry;
    Matrix *matrix; /* the symmetric one or the input's; NULL until the first stage */
    Diagnosis diagnosis;
    ScalarType setup_type, cycle_type;
    int32_t depth; /* the levels that are ready for the current values */
    Level levels[MAX_LEVELS];
    int sign;             /* of the finest diagonal; 0 if it has both */
    void *scale;          /* in the matrix's type, or NULL. The levels are those of diag(scale) A diag(scale) */
    int32_t coarse_block; /* the unknowns of an aggregate. It takes the first `fixed_modes`, and picks among the rest */
    int32_t fixed_modes;
    bool has_given_modes, has_searched, is_complete;
    bool has_coarsened_again; /* for the current values */
    Search search;
    CoarsestLu coarsest; /* of a LEVEL_FACTORED */
    bool shuns_lu;       /* it has met a singular level */

    void *next_values; /* from one stage to the next */
    double *next_bulk;
    Holdings next;

    int32_t columns; /* that the cycle has room for */
    Number *sizes;
    Vector weighted_residual; /* with a symmetry */
    Holdings vectors;
} Amg;

/* The functions below that take a Work are collective. */

/* Sets amg->matrix and its diagnosis. Where that is not the input's, symmetry_apply() goes around the cycle. */
void symmetry_choose(Work *work, Amg *amg);
void symmetry_apply(const Amg *amg, const Vector *r, Vector *z);
void symmetry_apply_adjoint(const Amg *amg, const Vector *r, Vector *z);
void symmetry_drop(Amg *amg);

/* The rows `a` of `pattern`, with values in double, followed by its ghosts' rows. *renumbered gives each of a's columns
 * in their numbering, or is NULL if that is the same. */
Csr rows_with_ghosts(Work *work, const Pattern *pattern, const Rows *a, int32_t **renumbered);

/* Completes the options with what suits the matrix, where the user has not chosen. */
void amg_settle_options(Amg *amg, bool is_system, bool needs_fsai);

/* Before anything else is done with the finest level. For a new structure it finds the nodes and settles the options.
 * True if it has set amg->scale and scaled a's values. */
bool survey_finest(Work *work, Amg *amg, LevelMatrix *a);

/* A complete hierarchy may be due a search, in several stages. That may drop it, to be made anew with more modes. */
bool search_is_due(const Amg *amg);
void search_advance(Work *work, Amg *amg);
void search_drop(Amg *amg);

/* Sets up level amg->depth, and amg->is_complete after the last. True if it waits for another thread. */
bool hierarchy_advance(Work *work, Amg *amg);
void hierarchy_prepare_adjoint(Work *work, Amg *amg);
void hierarchy_drop_values(Amg *amg);
void hierarchy_drop_coarsening(Amg *amg); /* the structure, but for what the finest level inherits */
void hierarchy_drop_structure(Amg *amg);

/* 1 / sqrt(|a(i, i)|) for the owned rows and the ghosts, as a temporary. */
double *level_unit_scale(Work *work, const LevelMatrix *a);

/* Flags for aggregation's Transfer, as a temporary; and whether a coarsened level's values no longer fit its flags. */
uint8_t *couplings_flag(Work *work, const LevelMatrix *a);
bool couplings_have_drifted(Work *work, const Amg *amg, const Level *level, const LevelMatrix *a);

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

/* Sets the finest level's near-null vectors, from its nodes. */
void aggregation_start(Work *work, Amg *amg, Level *finest);

/* The caller releases the holdings, even after a failure. */
Aggregates aggregate_nodes(Work *work, const Amg *amg, const Level *level, const LevelMatrix *a);

/* Makes level->factor, and returns a bound on the eigenvalues of G A G'. */
double factor_prepare(Work *work, const Amg *amg, Level *level, const LevelMatrix *a);

/* Fills level->smoother, its weights or its factor, and its sweeps, and may sharpen a->radius. */
void smoother_prepare(Work *work, const Amg *amg, Level *level, LevelMatrix *a);

/* Makes level->p the generalised inverse of a level that lies on one rank. False if single precision would spoil it. */
bool coarsest_invert(Work *work, const Amg *amg, Level *level, const LevelMatrix *a);

/* The factors take stages of their own. At STAGE_DONE, *growth is about the condition number, or infinite. */
void coarsest_lu_begin(Work *work, Amg *amg, const Level *level, const LevelMatrix *a);
Stage coarsest_lu_advance(Work *work, Amg *amg, double *growth);
void coarsest_lu_solve(const Amg *amg, bool adjoint, const Vector *b, const Vector *x);
void coarsest_lu_drop(Amg *amg);

/* The relative size below which a coarse diagonal or pivot is rounding error. */
double amg_noise(const Amg *amg);

void cycle_reserve(Work *work, Amg *amg, int32_t columns);
void cycle_apply(const Amg *amg, bool adjoint, const Vector *r, Vector *z);

#endif
