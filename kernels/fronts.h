/* The dense kernels of the multifrontal solver. Each call works on many fronts at once.
 *
 * A front of n rows eliminates its first p, the pivots, in tiles of 32. It keeps two panels of n x p: `lower` has the
 * columns of L, and `upper` the rows of U, transposed. Its last n - p rows and columns are an update for its parent.
 *
 * Pivoting stays inside a tile T. Its place in `lower` ends up holding a dense E, and that in `upper` an F, for which
 * E T F' = I. So nothing outside the tile sees a permutation, and every other step is a matrix product. A symmetric
 * matrix keeps only `lower`. If it is Hermitian, F is the conjugate of E, and I has the signs of the pivots. */
#ifndef KERNELS_FRONTS_H
#define KERNELS_FRONTS_H

#include "kernels/work.h"

enum {
    FRONT_TILE = 32,
    FRONT_PANEL = 256, /* the pivots whose updates reach the rest of the front together */
    FRONT_BLOCK = 64,  /* the side of the square that a GPU's block assembles or updates */
    FRONT_ROWS = 128,  /* that a block multiplies by a tile */
    SOLVE_PANEL = 128, /* the pivots that one block solves for */
    SOLVE_WHOLE = 256, /* up to this size, a front with one such panel is all that block's */
    SOLVE_ROWS = 64,   /* that a block of the forward solve updates */
    SOLVE_COLUMNS = 8, /* and one of the backward solve */
};

typedef enum {
    FRONTS_HERMITIAN, /* real symmetric too */
    FRONTS_SYMMETRIC, /* complex, without conjugation */
    FRONTS_GENERAL,
} FrontSymmetry;

typedef struct {
    int32_t first, pivots, size; /* `first` is the position of its first pivot in the order of elimination */
    int32_t parent, first_child, children;
    int64_t panel, update, border; /* where it starts in the arrays of those names */
} FrontalMatrix;

typedef enum {
    REGION_LOWER,
    REGION_UPPER,
    REGION_UPDATE,
} FrontRegion;

/* A front's share of one call. */
typedef struct {
    int32_t front, region;
    int32_t first_block; /* counted over the call's shares */
} FrontShare;

/* `at` is the first pivot of the tile, or of the solve's panel. */
typedef enum {
    FRONT_ASSEMBLE,      /* adds the children's updates */
    FRONT_FACTOR_TILE,   /* finds E and F */
    FRONT_SCALE_PANEL,   /* multiplies the rows below the tile by F' or E' */
    FRONT_UPDATE,        /* subtracts L U from what follows; see front_reach() */
    FRONT_FORWARD_PANEL, /* at 0 it first adds the children's parts of x */
    FRONT_FORWARD_BELOW, /* takes the panel's part of x out of the later rows */
    FRONT_BACKWARD_PANEL,
    FRONT_BACKWARD_ABOVE, /* takes the panel's part of x, or at -1 the border's, out of the earlier pivots */
} FrontOperation;

typedef struct {
    FrontOperation operation;
    int32_t at;
    int32_t share_count, blocks;
    int64_t first_share;
} FrontCall;

/* What a factorisation has met. The sizes are the bits of floats. */
typedef struct {
    int32_t perturbed;  /* pivots that were too small for the entries beyond their tile */
    int32_t null;       /* pivots of zero that had no such entries, and became 1 */
    int32_t largest[2]; /* entry of L and of U */
} PivotRecord;

/* All in device memory. Several sets of values may share the structure; each then has a column of every Dense. */
typedef struct {
    FrontSymmetry symmetry;
    int32_t sets;
    const FrontalMatrix *fronts;
    const FrontShare *shares;
    const int32_t *border; /* the position of each row of each border */
    const int32_t *place;  /* and its row in the parent */
    Dense lower, upper, update, pivots;
    PivotRecord *records;
    Dense x, carried; /* solves: by position, and by row of a border */
    int32_t columns;  /* with several sets, one for each */
} FrontArrays;

/* Loads what the back end needs for fronts. */
void fronts_prepare(Work *work);

/* Queues the calls, which are in host memory. */
void fronts_run(Device *device, ScalarType type, const FrontArrays *arrays, const FrontCall *calls, int64_t count);

#ifdef __cplusplus
#define FRONT_FUNCTION static inline __host__ __device__
#else
#define FRONT_FUNCTION static inline
#endif

FRONT_FUNCTION int32_t least_of(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

/* After a tile, its pivots update the rest of their panel. After a panel's last tile, the whole panel updates the rest
 * of the front. */
typedef struct {
    int32_t first_pivot, end_pivot;
    int32_t end_column; /* of the later pivots that are updated; they start at end_pivot */
    bool whole;
} FrontReach;

FRONT_FUNCTION FrontReach front_reach(int32_t pivots, int32_t at)
{
    int32_t panel = at - at % FRONT_PANEL, panel_end = least_of(panel + FRONT_PANEL, pivots);
    bool whole = at + FRONT_TILE >= panel_end;
    FrontReach reach = {whole ? panel : at, whole ? panel_end : at + FRONT_TILE, whole ? pivots : panel_end, whole};

    return reach;
}

/* The end of the rows that the block which solves for a panel looks after. */
FRONT_FUNCTION int32_t front_solve_end(const FrontalMatrix *front, int32_t at)
{
    bool whole = front->size <= SOLVE_WHOLE && front->pivots <= SOLVE_PANEL;

    return whole ? front->size : least_of(at + SOLVE_PANEL, front->pivots);
}

#endif
