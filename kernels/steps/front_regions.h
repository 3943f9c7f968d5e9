/* Finds the parts of a front in memory, on every back end. */
#ifndef KERNELS_STEPS_FRONT_REGIONS_H
#define KERNELS_STEPS_FRONT_REGIONS_H

#include "kernels/fronts.h"
#include "kernels/steps/element.h"

STEP Scalar *panel_of(const FrontArrays *a, const FrontalMatrix *front, int set, bool upper)
{
    return (Scalar *)(upper ? a->upper.data : a->lower.data) + set * a->lower.stride + front->panel;
}

STEP Scalar *update_of(const FrontArrays *a, const FrontalMatrix *front, int set)
{
    return column_of(a->update, set) + front->update;
}

STEP bool conjugates(const FrontArrays *a)
{
    return IS_COMPLEX && a->symmetry == FRONTS_HERMITIAN;
}

/* An entry of U from the matching one of `upper`. */
STEP Scalar mirrored(const FrontArrays *a, Scalar value)
{
    return conjugates(a) ? conjugate(value) : value;
}

/* Row `row` of a front in a solve: a pivot's entry of x, or what the front carries to its parent. */
STEP Scalar *forward_entry(const FrontArrays *a, const FrontalMatrix *front, int column, int32_t row)
{
    return row < front->pivots ? column_of(a->x, column) + front->first + row
                               : column_of(a->carried, column) + front->border + (row - front->pivots);
}

STEP Scalar solved_entry(const FrontArrays *a, const FrontalMatrix *front, int column, int32_t row)
{
    int32_t position = row < front->pivots ? front->first + row : a->border[front->border + (row - front->pivots)];

    return column_of(a->x, column)[position];
}

/* The size of an entry as the bits of a float, which order as integers do. NaN is the largest. */
STEP int32_t size_bits(Scalar value)
{
    float size = fabsf((float)real_part(value)) + fabsf((float)imaginary_part(value));
    int32_t bits;

    memcpy(&bits, &size, sizeof bits);
    return bits & INT32_MAX;
}

STEP float size_from_bits(int32_t bits)
{
    float size;

    memcpy(&size, &bits, sizeof size);
    return size;
}

#endif
