/* A spread is a few arrays of equal length, of which each rank has its own elements in host memory. Data can so come
 * from outside, or go there, without passing through rank 0.
 *
 * All that return a Status are collective. Making a spread changes nothing else. */
#ifndef DIST_ASSEMBLY_SPREAD_H
#define DIST_ASSEMBLY_SPREAD_H

#include "dist/assembly/part.h"
#include "dist/assembly/placement.h"

enum {
    SPREAD_ARRAYS = 3
};

/* What an array's elements should be. While they all are, the checks of the ranks' main threads are spared. */
typedef struct {
    enum {
        SCREEN_NONE, /* or one of them is not */
        SCREEN_FINITE_DOUBLES,
        SCREEN_FINITE_SINGLES,
        SCREEN_INDICES, /* of 32 bits, from 0 to below `limit` */
    } kind;
    uint32_t limit;
} Screen;

/* Zero-initialised is empty. Any thread may use the elements. */
typedef struct {
    Group *group;
    Placement placement;
    int count;
    size_t sizes[SPREAD_ARRAYS]; /* of an element */
    void *arrays[SPREAD_ARRAYS];
    Screen screens[SPREAD_ARRAYS];
} Spread;

void spread_release(Spread *spread);

/* Room for all of a part's row offsets, indices or values. For COO indices the part must be placed. */
Status spread_for_offsets(Spread *spread, const Part *part, Error *err);
Status spread_for_indices(Spread *spread, const Part *part, Error *err);
Status spread_for_values(Spread *spread, const PartValues *values, Error *err);
/* Room for the elements `first` to `first + count` of a vector, counted column after column. */
Status spread_for_vector(Spread *spread, const Vector *vector, int64_t first, int64_t count, Error *err);

/* Local, on any one thread. Whoever fills an array calls it for each range of bytes, in order, while that is in cache.
 */
void spread_screen(Spread *spread, int array, size_t first, size_t end);

/* These take the filled spread that was made for them, and have the effect of part_write_rows() and the like. They may
 * keep its memory, so nobody may write to that any more. */
Status spread_into_offsets(const Spread *spread, Part *part, Error *err);
Status spread_into_indices(const Spread *spread, Part *part, Error *err);
Status spread_into_values(const Spread *spread, PartValues *values, Error *err);
/* The vector must not be shared. */
Status spread_into_vector(const Spread *spread, Vector *vector, int64_t first, Error *err);

/* A copy of a range of a vector, and of arrays in device memory that will not change. */
Status spread_of_vector(Spread *spread, const Vector *vector, int64_t first, int64_t count, Error *err);
Status spread_of_arrays(Spread *spread, Group *group, const Placement *placement, void *const *arrays,
                        const size_t *sizes, int count, Error *err);

#endif
