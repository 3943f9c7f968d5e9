/* Arithmetic on Numbers. A division by zero gives zero, which is how a recurrence starts with no earlier term. */
#ifndef KERNELS_STEPS_RECURRENCES_NUMBERS_H
#define KERNELS_STEPS_RECURRENCES_NUMBERS_H

#include "kernels/steps/element.h"

STEP Number number_of(double re, double im)
{
    Number number = {re, im};

    return number;
}

STEP double number_magnitude(Number a)
{
    return a.im == 0 ? fabs(a.re) : hypot(a.re, a.im);
}

STEP Number number_multiply(Number a, Number b)
{
    return number_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* Scales the divisor first, so that its square neither overflows nor vanishes. */
STEP Number number_divide(Number a, Number b)
{
    if (b.im == 0)
        return b.re == 0 ? b : number_of(a.re / b.re, a.im / b.re);

    double size = number_magnitude(b);

    return number_multiply(number_of(a.re / size, a.im / size), number_of(b.re / size, -b.im / size));
}

STEP Number number_conjugate(Number a)
{
    return number_of(a.re, -a.im);
}

STEP Number real_number(double re)
{
    return number_of(re, 0);
}

STEP double quotient(double a, double b)
{
    return b == 0 ? 0 : a / b;
}

/* A norm, from the sum of squares that a reduction gave. */
STEP double root_of(Number square)
{
    return sqrt(fabs(square.re));
}

#endif
