/* The part of HIP's kernel language that kernels/gpu uses, for a C++ compiler. */
#ifndef TESTS_WAVE64_HIP_RUNTIME_H
#define TESTS_WAVE64_HIP_RUNTIME_H

#include <math.h>
#include <string.h>
#include <type_traits>

#include <hip/hip_runtime_api.h>

#include "tests/wave64/threads.hpp"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)

/* One block runs at a time. */
#define __shared__ static
#define HIP_DYNAMIC_SHARED(type, name) type *name = (type *)wave64::dynamic_shared;

#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...) \
    wave64::launch(grid, block, shared_bytes, stream, [&] { kernel(__VA_ARGS__); })

struct alignas(8) float2 {
    float x, y;
};

struct alignas(16) double2 {
    double x, y;
};

namespace wave64
{

void launch_closure(dim3 grid, dim3 block, size_t shared_bytes, void (*body)(const void *), const void *closure);

template <class Closure> void launch(dim3 grid, dim3 block, size_t shared_bytes, hipStream_t, const Closure &closure)
{
    auto body = [](const void *own) { (*static_cast<const Closure *>(own))(); };

    launch_closure(grid, block, shared_bytes, body, &closure);
}

template <class T> inline T from_lane(T value, unsigned source_lane, int width)
{
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(uint64_t), "HIP shuffles only numbers");
    uint64_t word = 0;

    memcpy(&word, &value, sizeof value);
    word = wait_for(width, word, source_lane);
    memcpy(&value, &word, sizeof value);
    return value;
}

template <class T> T replace(T *target, T value)
{
    T old = *target;

    *target = value;
    return old;
}

} // namespace wave64

inline unsigned __lane_id()
{
    return threadIdx.x & (wave64::lanes - 1);
}

template <class T> inline T __shfl(T value, int lane, int width)
{
    return wave64::from_lane(value, (__lane_id() & -width) + (lane & (width - 1)), width);
}

/* A lane keeps its own value if its partner lies in a later team. */
template <class T> inline T __shfl_xor(T value, int bits, int width)
{
    unsigned self = __lane_id(), partner = self ^ bits;

    return wave64::from_lane(value, partner < (self & -width) + width ? partner : self, width);
}

inline unsigned long long __ballot(int condition)
{
    return wave64::wait_for(wave64::BALLOT, condition != 0);
}

inline int __any(int condition)
{
    return wave64::wait_for(wave64::VOTE, condition != 0) != 0;
}

inline void __syncthreads()
{
    wave64::wait_for(wave64::BLOCK_BARRIER);
}

inline void __builtin_amdgcn_wave_barrier()
{
    wave64::wait_for(wave64::WAVE_BARRIER);
}

inline void __builtin_amdgcn_fence(int, const char *)
{
}

inline int __popc(unsigned bits)
{
    return __builtin_popcount(bits);
}

inline int __ffs(unsigned bits)
{
    return __builtin_ffs(bits);
}

inline int __clz(unsigned bits)
{
    return bits ? __builtin_clz(bits) : 32;
}

inline unsigned __umulhi(unsigned a, unsigned b)
{
    return (uint64_t)a * b >> 32;
}

template <class A, class B> std::common_type_t<A, B> min(A a, B b)
{
    return b < a ? b : a;
}

template <class A, class B> std::common_type_t<A, B> max(A a, B b)
{
    return a < b ? b : a;
}

/* Results must repeat, so an atomic on floating-point numbers does not compile. */
template <class T> using Integer = std::enable_if_t<std::is_integral_v<T>, T>;

template <class T> T atomicAdd(T *target, Integer<T> value)
{
    return wave64::replace<T>(target, *target + value);
}

template <class T> T atomicMin(T *target, Integer<T> value)
{
    return wave64::replace(target, min(*target, value));
}

template <class T> T atomicMax(T *target, Integer<T> value)
{
    return wave64::replace(target, max(*target, value));
}

template <class T> T atomicOr(T *target, Integer<T> bits)
{
    return wave64::replace<T>(target, *target | bits);
}

template <class T> T atomicExch(T *target, Integer<T> value)
{
    return wave64::replace(target, value);
}

template <class T> T atomicCAS(T *target, Integer<T> expected, Integer<T> value)
{
    return wave64::replace(target, *target == expected ? value : *target);
}

#endif
