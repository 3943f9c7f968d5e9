/* The CPU's half of kernels/steps/element.h: C's own arithmetic, and atomics for a single thread. */
#ifndef KERNELS_SCALARS_CPU_H
#define KERNELS_SCALARS_CPU_H

#define STEP static inline __attribute__((always_inline, unused))

#if !IS_COMPLEX
typedef Real Scalar;
typedef double Wide;
#elif IS_SINGLE
typedef float _Complex Scalar;
typedef double _Complex Wide;
#else
typedef double _Complex Scalar;
typedef double _Complex Wide;
#endif

/* A complex number is laid out as its two parts; a real one takes the first. */
STEP Scalar make_scalar(Real re, Real im)
{
    union {
        Real parts[2];
        Scalar value;
    } both = {{re, im}};

    return both.value;
}

STEP Wide make_wide(double re, double im)
{
    union {
        double parts[2];
        Wide value;
    } both = {{re, im}};

    return both.value;
}

STEP Real real_part(Scalar value)
{
    return __real__ value;
}

STEP Real imaginary_part(Scalar value)
{
    return IS_COMPLEX ? __imag__ value : ((void)value, 0);
}

STEP double wide_real(Wide value)
{
    return __real__ value;
}

STEP double wide_imaginary(Wide value)
{
    return IS_COMPLEX ? __imag__ value : ((void)value, 0);
}

STEP Scalar multiply_add(Scalar a, Scalar b, Scalar sum)
{
#if IS_COMPLEX
    return make_scalar(real_part(sum) + (real_part(a) * real_part(b) - imaginary_part(a) * imaginary_part(b)),
                       imaginary_part(sum) + (real_part(a) * imaginary_part(b) + imaginary_part(a) * real_part(b)));
#else
    return sum + a * b;
#endif
}

STEP int32_t atomic_add(int32_t *target, int32_t value)
{
    *target += value;
    return *target - value;
}

STEP void atomic_minimum(int32_t *target, int32_t value)
{
    if (value < *target)
        *target = value;
}

STEP void atomic_maximum(int32_t *target, int32_t value)
{
    if (value > *target)
        *target = value;
}

STEP void atomic_or(int32_t *target, int32_t bits)
{
    *target |= bits;
}

STEP void atomic_minimum64(uint64_t *target, uint64_t value)
{
    if (value < *target)
        *target = value;
}

#endif
