/* The CPU back end. Files in typed/ are compiled once for each scalar type. */
#ifndef KERNELS_CPU_BACKEND_H
#define KERNELS_CPU_BACKEND_H

#include "kernels/backend.h"
#include "kernels/host_memory.h"

extern const Backend cpu_backend;

typedef enum {
    VECTORS_PORTABLE,
    VECTORS_AVX2,
    VECTORS_AVX512
} VectorLevel;

typedef struct {
    VectorLevel vectors;
    Number dots[LANE_COUNT][MULTIPLY_COLUMNS]; /* collected by multiplies */
} CpuState;

static inline Number *cpu_dots(const Device *device)
{
    return ((CpuState *)device->state)->dots[device->pause.lane];
}

/* Cuts a loop whose elements may be light or heavy into stretches of a short time. It starts as zeros. */
typedef struct {
    int64_t length;
    double began;
} Pace;

/* Gives way if that is due, and returns how many of the `left` elements to do next. */
int64_t cpu_stretch(Device *device, Pace *pace, int64_t left);

/* Hands one column's results to a reduction. */
void cpu_deliver(const Reduction *reduction, int32_t column, const Number *results, int count);

void cpu_sort(Work *work, void **keys, size_t key_size, int32_t **values, int64_t count, int bits);
void cpu_product_pattern(Work *work, const Csr *a, const Csr *b, Csr *c);

/* TYPED_NAME(name) is name_0 to name_3, by ScalarType. */
#define PASTE(name, id) name##_##id
#define NAME_FOR(name, id) PASTE(name, id)
#define TYPED_NAME(name) NAME_FOR(name, SCALAR_ID)

extern const Kernels cpu_kernels_0, cpu_kernels_1, cpu_kernels_2, cpu_kernels_3;

#endif
