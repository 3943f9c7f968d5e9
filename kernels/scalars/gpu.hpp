/* The GPU's half of kernels/steps/element.h. The build turns contraction off, so the only fused operations are those
 * written here, and a result does not depend on which instance of a template made it. */
#ifndef KERNELS_SCALARS_GPU_HPP
#define KERNELS_SCALARS_GPU_HPP

#define STEP [[maybe_unused]] static __device__ __forceinline__

template <class T> struct alignas(2 * sizeof(T)) Complex {
    T re, im;

    Complex() = default;
    __device__ Complex(T real, T imaginary = 0) : re(real), im(imaginary)
    {
    }

    friend __device__ Complex operator+(Complex a, Complex b)
    {
        return {a.re + b.re, a.im + b.im};
    }
    friend __device__ Complex operator-(Complex a, Complex b)
    {
        return {a.re - b.re, a.im - b.im};
    }
    friend __device__ Complex operator-(Complex a)
    {
        return {-a.re, -a.im};
    }
    friend __device__ Complex operator*(Complex a, Complex b)
    {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    friend __device__ Complex operator*(Complex a, T b)
    {
        return {a.re * b, a.im * b};
    }
    friend __device__ Complex operator*(T a, Complex b)
    {
        return b * a;
    }
    friend __device__ Complex operator/(Complex a, T b)
    {
        return {a.re / b, a.im / b};
    }
    /* Scales the divisor first, so that its square neither overflows nor vanishes. */
    friend __device__ Complex operator/(Complex a, Complex b)
    {
        T size = fabs(b.re) + fabs(b.im);
        Complex unit = b / size;

        return a / size * Complex(unit.re, -unit.im) / (unit.re * unit.re + unit.im * unit.im);
    }
    friend __device__ bool operator==(Complex a, Complex b)
    {
        return a.re == b.re && a.im == b.im;
    }
    friend __device__ bool operator!=(Complex a, Complex b)
    {
        return !(a == b);
    }
    __device__ Complex &operator+=(Complex b)
    {
        return *this = *this + b;
    }
    __device__ Complex &operator-=(Complex b)
    {
        return *this = *this - b;
    }
    template <class Factor> __device__ Complex &operator*=(Factor b)
    {
        return *this = *this * b;
    }
    template <class Divisor> __device__ Complex &operator/=(Divisor b)
    {
        return *this = *this / b;
    }
};

#if IS_COMPLEX

typedef Complex<Real> Scalar;
typedef Complex<double> Wide;

STEP Scalar make_scalar(Real re, Real im)
{
    return {re, im};
}

STEP Wide make_wide(double re, double im)
{
    return {re, im};
}

STEP Real real_part(Scalar value)
{
    return value.re;
}

STEP Real imaginary_part(Scalar value)
{
    return value.im;
}

STEP double wide_real(Wide value)
{
    return value.re;
}

STEP double wide_imaginary(Wide value)
{
    return value.im;
}

STEP Scalar multiply_add(Scalar a, Scalar b, Scalar sum)
{
    return {fma(a.re, b.re, fma(-a.im, b.im, sum.re)), fma(a.re, b.im, fma(a.im, b.re, sum.im))};
}

STEP Scalar load_scalar_once(const Scalar *address)
{
#if IS_SINGLE
    float2 pair = load_once((const float2 *)address);
#else
    double2 pair = load_once((const double2 *)address);
#endif
    return {pair.x, pair.y};
}

#else

typedef Real Scalar;
typedef double Wide;

STEP Scalar make_scalar(Real re, Real)
{
    return re;
}

STEP Wide make_wide(double re, double)
{
    return re;
}

STEP Real real_part(Scalar value)
{
    return value;
}

STEP Real imaginary_part(Scalar)
{
    return 0;
}

STEP double wide_real(Wide value)
{
    return value;
}

STEP double wide_imaginary(Wide)
{
    return 0;
}

STEP Scalar multiply_add(Scalar a, Scalar b, Scalar sum)
{
    return fma(a, b, sum);
}

STEP Scalar load_scalar_once(const Scalar *address)
{
    return load_once(address);
}

#endif

STEP Scalar shuffle_scalar(Scalar value, int lane, int width)
{
    return make_scalar(shuffle(real_part(value), lane, width),
                       IS_COMPLEX ? shuffle(imaginary_part(value), lane, width) : 0);
}

/* The sum over `width` neighbouring lanes, in each of them. */
STEP Scalar sum_lanes(Scalar value, int width)
{
    for (int bits = width / 2; bits; bits /= 2)
        value += make_scalar(shuffle_xor(real_part(value), bits, width),
                             IS_COMPLEX ? shuffle_xor(imaginary_part(value), bits, width) : 0);
    return value;
}

STEP int32_t atomic_add(int32_t *target, int32_t value)
{
    return atomicAdd(target, value);
}

STEP void atomic_minimum(int32_t *target, int32_t value)
{
    atomicMin(target, value);
}

STEP void atomic_maximum(int32_t *target, int32_t value)
{
    atomicMax(target, value);
}

STEP void atomic_or(int32_t *target, int32_t bits)
{
    atomicOr(target, bits);
}

STEP void atomic_minimum64(uint64_t *target, uint64_t value)
{
    atomicMin((unsigned long long *)target, (unsigned long long)value);
}

#endif
