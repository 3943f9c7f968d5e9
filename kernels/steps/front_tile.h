/* Factors one tile T of a front, with pivoting, into the E and F of kernels/fronts.h.
 *
 * Gaussian elimination clears the pivot's column with row operations, which are also applied to E, and its row with
 * column operations, which are applied to F. Rows are never swapped, only marked as done. On a GPU one block shares the
 * work, and each of its threads makes the same choices; on a CPU the same loops run in one thread. */
#ifndef KERNELS_STEPS_FRONT_TILE_H
#define KERNELS_STEPS_FRONT_TILE_H

#include "kernels/steps/front_regions.h"
#include "kernels/steps/team.h"

#ifdef __cplusplus
#define FOR_TILE_ROWS(i, count) for (int i = threadIdx.x % FRONT_TILE; i < (count); i += FRONT_TILE)
#define FOR_TILE_COLUMNS(j, count) for (int j = threadIdx.x / FRONT_TILE; j < (count); j += blockDim.x / FRONT_TILE)
#define FOR_SHARED(i, begin, end) for (int i = (begin) + threadIdx.x; i < (end); i += blockDim.x)
#define TILE_SYNC() __syncthreads()
#define TILE_IS_SHARED true
#else
#define FOR_TILE_ROWS(i, count) for (int i = 0; i < (count); i++)       // NOLINT(bugprone-macro-parentheses)
#define FOR_TILE_COLUMNS(j, count) for (int j = 0; j < (count); j++)    // NOLINT(bugprone-macro-parentheses)
#define FOR_SHARED(i, begin, end) for (int i = (begin); i < (end); i++) // NOLINT(bugprone-macro-parentheses)
#define TILE_SYNC() ((void)0)
#define TILE_IS_SHARED false
#endif

/* The matrix is scaled so that its entries are at most about 1. These are the root and the square of epsilon. */
#define SMALL_PIVOT (IS_SINGLE ? 3.5e-4f : 1.5e-8f)
#define NULL_PIVOT (IS_SINGLE ? 1.4e-14f : 5e-32f)

/* Entry (i, j) is at [j][i]. The padding spreads a row over a GPU's memory banks. */
typedef struct {
    Scalar t[FRONT_TILE][FRONT_TILE + 1], e[FRONT_TILE][FRONT_TILE + 1];
    Scalar multipliers[2][FRONT_TILE]; /* of the rows and of the columns */
    Scalar pivots[FRONT_TILE];
    int32_t rows[FRONT_TILE], columns[FRONT_TILE]; /* of each pivot */
    int32_t beyond[2];
    Scalar f[FRONT_TILE][FRONT_TILE + 1]; /* last, since a symmetric matrix needs no room for it */
} Tile;

/* What each thread knows. */
typedef struct {
    const FrontArrays *arrays;
    Scalar *lower, *upper; /* at the tile's first entry */
    int64_t stride;
    int32_t width, height;  /* the height counts the rows below too */
    uint32_t rows, columns; /* those that are left */
    PivotRecord *record;
} TileWork;

typedef struct {
    int row;
    float size;
} Largest;

/* The largest entry of a column among some rows. Its place takes the last bits of its size, so one maximum finds both.
 */
STEP Largest largest_in(const Scalar *column, uint32_t rows)
{
    int32_t key = 0;

    FOR_TILE_ROWS (i, FRONT_TILE) {
        int32_t own = rows >> i & 1 ? (size_bits(column[i]) | 63) - i : 0;

        key = own > key ? own : key;
    }
#ifdef __cplusplus
    for (int bits = FRONT_TILE / 2; bits; bits /= 2) {
        int32_t other = shuffle_xor(key, bits, FRONT_TILE);

        key = other > key ? other : key;
    }
#endif
    Largest largest = {~key & 31, size_from_bits(key & ~63)};

    return largest;
}

STEP int lowest_bit(uint32_t bits)
{
    return count_bits(~bits & (bits - 1));
}

STEP float size_of(Scalar value)
{
    return size_from_bits(size_bits(value));
}

/* Adds a multiple of row and column j to row and column i, so that their large common entry reaches the diagonal. A
 * pivot there is then as good as a 2 x 2 pivot on the pair. */
STEP void join_pair(Tile *s, const TileWork *w, int i, int j)
{
    Scalar common = s->t[j][i];
    Scalar factor = w->arrays->symmetry == FRONTS_HERMITIAN ? common / (Real)magnitude(common) : from_real(1);

    TILE_SYNC();
    FOR_SHARED (k, 0, w->width) {
        s->t[k][i] += factor * s->t[k][j];
        s->e[k][i] += factor * s->e[k][j];
    }
    TILE_SYNC();
    FOR_SHARED (k, 0, w->width)
        s->t[i][k] += mirrored(w->arrays, factor) * s->t[j][k];
    TILE_SYNC();
}

/* Takes the next diagonal entry if it is large enough. Otherwise it follows the largest entries, as a rook moves, to a
 * large diagonal entry or to an entry that is the largest in its row and its column. */
STEP int choose_symmetric(Tile *s, const TileWork *w)
{
    int i = lowest_bit(w->rows);
    Largest next = largest_in(s->t[i], w->rows & ~(1u << i));

    if (!(size_of(s->t[i][i]) < 0.1f * next.size))
        return i;
    for (;;) {
        int j = next.row;
        Largest after = largest_in(s->t[j], w->rows & ~(1u << j));

        if (!(size_of(s->t[j][j]) < 0.4f * after.size))
            return j;
        if (!(after.size > next.size)) {
            join_pair(s, w, i, j);
            return i;
        }
        i = j;
        next = after;
    }
}

/* Threshold partial pivoting. A column that is all but zero waits, so that it takes no row that another needs. */
STEP void choose_general(const Tile *s, const TileWork *w, int *row, int *column)
{
    Largest largest = {0, 0};

    for (uint32_t left = w->columns; left && !(largest.size >= SMALL_PIVOT); left &= left - 1) {
        Largest here = largest_in(s->t[lowest_bit(left)], w->rows);

        if (left == w->columns || here.size > largest.size) {
            *column = lowest_bit(left);
            largest = here;
        }
    }
    *row = w->rows >> *column & 1 && size_of(s->t[*column][*column]) >= 0.1f * largest.size ? *column : largest.row;
}

/* Raises *largest to the largest entry that the panel has beyond the tile, in this combination of its columns. */
STEP void measure_beyond(const TileWork *w, const Scalar *panel, const Scalar (*operations)[FRONT_TILE + 1], int line,
                         int32_t *largest)
{
    int32_t own = 0;

    FOR_SHARED (row, w->width, w->height) {
        Scalar sum = from_real(0);

        for (int m = 0; m < w->width; m++)
            sum = multiply_add(panel[row + m * w->stride], mirrored(w->arrays, operations[m][line]), sum);
        own = size_bits(sum) > own ? size_bits(sum) : own;
    }
    atomic_maximum(largest, own);
}

/* A small pivot is harmless if the rest of its row or column is small too. Otherwise it grows to a size that limits the
 * growth of the factors, and the solve's iterations must make up for the change. */
STEP Scalar mend_small_pivot(Tile *s, const TileWork *w, int row, int column)
{
    bool general = w->arrays->symmetry == FRONTS_GENERAL;
    Scalar pivot = s->t[column][row];

    FOR_SHARED (side, 0, 2)
        s->beyond[side] = 0;
    TILE_SYNC();
    measure_beyond(w, w->lower, general ? s->f : s->e, column, &s->beyond[0]);
    if (general)
        measure_beyond(w, w->upper, s->e, row, &s->beyond[1]);
    TILE_SYNC();

    float size = size_of(pivot);
    float least = SMALL_PIVOT * fminf(size_from_bits(s->beyond[0]) * size_from_bits(s->beyond[general]), 1);

    if (size >= least && size >= NULL_PIVOT)
        return pivot;
    FOR_SHARED (once, 0, 1)
        atomic_add(least < NULL_PIVOT ? &w->record->null : &w->record->perturbed, 1);
    if (least < NULL_PIVOT)
        return from_real(1);
    return size >= NULL_PIVOT ? pivot * (Real)(least / size) : from_real(-least);
}

/* The multipliers of the rows that are done are zero. A CPU is quicker without a test, and a GPU must not write there,
 * since other threads read the pivot's row. */
STEP void subtract_multiple(Scalar *__restrict column, const Scalar *__restrict multipliers, Scalar factor,
                            uint32_t rows, int width)
{
    FOR_TILE_ROWS (i, width)
        if (!TILE_IS_SHARED || rows >> i & 1)
            column[i] = multiply_add(multipliers[i], -factor, column[i]);
}

STEP void eliminate(Tile *s, TileWork *w, int step, int row, int column)
{
    bool general = w->arrays->symmetry == FRONTS_GENERAL;
    Scalar pivot = s->t[column][row];

    if (size_of(pivot) < SMALL_PIVOT)
        pivot = mend_small_pivot(s, w, row, column);
    if (w->arrays->symmetry == FRONTS_HERMITIAN)
        pivot = from_real(real_part(pivot));
    w->rows &= ~(1u << row);
    w->columns &= ~(1u << column);

    Scalar inverse = from_real(1) / pivot;

    FOR_SHARED (i, 0, w->width) {
        s->multipliers[0][i] = w->rows >> i & 1 ? s->t[column][i] * inverse : from_real(0);
        s->multipliers[1][i] = w->columns >> i & 1 ? s->t[i][row] * inverse : from_real(0);
    }
    FOR_SHARED (once, 0, 1) {
        s->pivots[step] = pivot;
        s->rows[step] = row;
        s->columns[step] = column;
    }
    TILE_SYNC();
    FOR_TILE_COLUMNS (j, w->width) {
        Scalar in_t = s->t[j][row], in_e = s->e[j][row], in_f = general ? s->f[j][column] : from_real(0);

        if (w->columns >> j & 1)
            subtract_multiple(s->t[j], s->multipliers[0], in_t, w->rows, w->width);
        if (!is_zero(in_e))
            subtract_multiple(s->e[j], s->multipliers[0], in_e, w->rows, w->width);
        if (!is_zero(in_f))
            subtract_multiple(s->f[j], s->multipliers[1], in_f, w->columns, w->width);
    }
    TILE_SYNC();
}

/* The sign of the permutation from the pivots' rows to their columns. */
STEP int pivot_parity(const Tile *s, int width)
{
    uint32_t rows = 0, columns = 0;
    int inversions = 0;

    for (int k = 0; k < width; k++) {
        inversions += count_bits(rows >> s->rows[k]) + count_bits(columns >> s->columns[k]);
        rows |= 1u << s->rows[k];
        columns |= 1u << s->columns[k];
    }
    return inversions % 2 ? -1 : 1;
}

/* A root r of the pivot, so that r r is the pivot, or its size if that is real and may be negative. */
STEP Scalar pivot_root(const TileWork *w, Scalar pivot)
{
    double size = magnitude(pivot), re = real_part(pivot), im = imaginary_part(pivot);

    if (w->arrays->symmetry != FRONTS_SYMMETRIC)
        return from_real(sqrt(size));
    double larger = sqrt((size + fabs(re)) / 2), smaller = im / (2 * larger);

    return re >= 0 ? make_scalar((Real)larger, (Real)smaller) : make_scalar((Real)smaller, (Real)larger);
}

STEP void store_tile(Tile *s, const TileWork *w, Scalar *pivots)
{
    bool general = w->arrays->symmetry == FRONTS_GENERAL;

    FOR_SHARED (k, 0, w->width) {
        Scalar root = pivot_root(w, s->pivots[k]);

        s->multipliers[0][k] = from_real(1) / root;
        s->multipliers[1][k] = root / s->pivots[k];
        pivots[k] = k == 0 && general ? s->pivots[k] * (Real)pivot_parity(s, w->width) : s->pivots[k];
    }
    TILE_SYNC();
    FOR_TILE_COLUMNS (j, w->width) {
        FOR_TILE_ROWS (k, w->width) {
            w->lower[k + j * w->stride] = s->multipliers[0][k] * s->e[j][s->rows[k]];
            if (general)
                w->upper[k + j * w->stride] = s->multipliers[1][k] * s->f[j][s->columns[k]];
        }
    }
}

STEP void factor_tile(Tile *s, const FrontArrays *a, const FrontalMatrix *front, int set, int32_t at)
{
    bool general = a->symmetry == FRONTS_GENERAL;
    int64_t stride = front->size, corner = at * (stride + 1);
    int32_t width = least_of(FRONT_TILE, front->pivots - at);
    uint32_t all = ~0u >> (FRONT_TILE - width);
    TileWork w = {a,
                  panel_of(a, front, set, false) + corner,
                  panel_of(a, front, set, true) + corner,
                  stride,
                  width,
                  front->size - at,
                  all,
                  all,
                  a->records + set};

    FOR_TILE_COLUMNS (j, width) {
        FOR_TILE_ROWS (i, width) {
            s->t[j][i] = general || i >= j ? w.lower[i + j * stride] : mirrored(a, w.lower[j + i * stride]);
            s->e[j][i] = from_real(i == j);
            if (general)
                s->f[j][i] = from_real(i == j);
        }
    }
    TILE_SYNC();
    for (int step = 0; step < width; step++) {
        int row = 0, column = 0;

        if (general)
            choose_general(s, &w, &row, &column);
        else
            row = column = choose_symmetric(s, &w);
        eliminate(s, &w, step, row, column);
    }
    store_tile(s, &w, column_of(a->pivots, set) + front->first + at);
}

#endif
