/* What the body of a step may use. The build sets SCALAR_ID to a ScalarType's number.
 *
 * Scalar is the working type and Real its real part; Wide is Scalar in double precision. They have
 * + - * / among their own kind, * and / by their real type, and == and !=. Anything else, mixing Scalar
 * with Wide included, goes through the functions here. Cast untyped pointers, as C++ demands. */
#ifndef KERNELS_STEPS_ELEMENT_H
#define KERNELS_STEPS_ELEMENT_H

#include <math.h>
#include <string.h>

#include "kernels/device.h"

#ifndef SCALAR_ID
#define SCALAR_ID 0
#endif
#define SCALAR_TYPE ((ScalarType)SCALAR_ID)
#define IS_COMPLEX (SCALAR_ID >= 2)
#define IS_SINGLE (SCALAR_ID % 2 == 1)

#if IS_SINGLE
typedef float Real;
#else
typedef double Real;
#endif

/* Each of these defines STEP, Scalar, Wide, make_scalar(), make_wide(), real_part(), imaginary_part(),
 * wide_real(), wide_imaginary(), multiply_add() and the integer atomics: atomic_add(), atomic_minimum(),
 * atomic_maximum(), atomic_or() and atomic_minimum64(). atomic_add() returns the old value. */
#ifdef __cplusplus
#include "kernels/scalars/gpu.hpp"
#else
#include "kernels/scalars/cpu.h"
#endif

STEP Scalar from_real(double value)
{
    return make_scalar((Real)value, 0);
}

STEP Scalar from_number(Number value)
{
    return make_scalar((Real)value.re, (Real)value.im);
}

STEP Scalar from_wide(Wide value)
{
    return make_scalar((Real)wide_real(value), (Real)wide_imaginary(value));
}

STEP Wide widen(Scalar value)
{
    return make_wide(real_part(value), imaginary_part(value));
}

STEP Number wide_number(Wide value)
{
    Number number = {wide_real(value), wide_imaginary(value)};

    return number;
}

STEP Scalar conjugate(Scalar value)
{
    return make_scalar(real_part(value), -imaginary_part(value));
}

/* conj(a) b, the term of a dot product. */
STEP Wide inner(Scalar a, Scalar b)
{
    return widen(conjugate(a)) * widen(b);
}

STEP double magnitude_squared(Scalar value)
{
    double re = real_part(value);

    return IS_COMPLEX ? re * re + (double)imaginary_part(value) * imaginary_part(value) : re * re;
}

STEP double magnitude(Scalar value)
{
    double re = real_part(value);

    return IS_COMPLEX ? hypot(re, (double)imaginary_part(value)) : fabs(re);
}

STEP bool is_zero(Scalar value)
{
    return real_part(value) == 0 && imaginary_part(value) == 0;
}

STEP bool is_finite(Scalar value)
{
    return fabs((double)real_part(value)) < INFINITY && fabs((double)imaginary_part(value)) < INFINITY;
}

STEP Scalar *column_of(Dense dense, int column)
{
    return (Scalar *)dense.data + column * dense.stride;
}

/* Weights are real, but held as Scalars. NULL stands for all ones. */
STEP double weight_at(const void *weights, int64_t i)
{
    return weights ? real_part(((const Scalar *)weights)[i]) : 1;
}

STEP Wide weighted(Scalar value, double weight)
{
    return widen(value) * weight;
}

STEP Wide wide_square(Wide value)
{
    double square = wide_real(value) * wide_real(value);

    return make_wide(IS_COMPLEX ? square + wide_imaginary(value) * wide_imaginary(value) : square, 0);
}

/* Element i of an array of any scalar type. */
STEP Wide load_any(const void *array, ScalarType type, int64_t i)
{
    const double *doubles = (const double *)array;
    const float *floats = (const float *)array;

    switch (type) {
    case SCALAR_F64:
        return make_wide(doubles[i], 0);
    case SCALAR_F32:
        return make_wide(floats[i], 0);
    case SCALAR_C128:
        return make_wide(doubles[2 * i], doubles[2 * i + 1]);
    default:
        return make_wide(floats[2 * i], floats[2 * i + 1]);
    }
}

/* The first place in [begin, end) whose value is at least `key`, or `end`. */
STEP int32_t lower_bound(const int32_t *sorted, int32_t begin, int32_t end, int32_t key)
{
    while (begin < end) {
        int32_t middle = begin + (end - begin) / 2;

        if (sorted[middle] < key)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

STEP int32_t lower_bound64(const int64_t *sorted, int32_t begin, int32_t end, int64_t key)
{
    while (begin < end) {
        int32_t middle = begin + (end - begin) / 2;

        if (sorted[middle] < key)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

/* The place of `key` in [begin, end), or -1. */
STEP int32_t find_sorted(const int32_t *sorted, int32_t begin, int32_t end, int32_t key)
{
    int32_t place = lower_bound(sorted, begin, end, key);

    return place < end && sorted[place] == key ? place : -1;
}

/* Well-mixed bits from an index: the same on every back end and rank count. */
STEP uint32_t hash_index(uint64_t index)
{
    index = (index + 1) * 0x9e3779b97f4a7c15u;
    index = (index ^ (index >> 32)) * 0xd6e8feb86659fd93u;
    index = (index ^ (index >> 32)) * 0xd6e8feb86659fd93u;
    return (uint32_t)(index >> 32);
}

#endif
