/* The forms in which the sparse library takes numbers and vectors. */
#ifndef KERNELS_GPU_SPARSE_LIBRARY_HPP
#define KERNELS_GPU_SPARSE_LIBRARY_HPP

#include "kernels/gpu/runtime.hpp"

/* A number as the library reads it: two floats or two doubles, of which a real type takes the first. */
union alignas(16) Factor {
    float single[2];
    double wide[2];

    Factor(Number number, ScalarType type)
    {
        if (scalar_is_single(type))
            single[0] = (float)number.re, single[1] = (float)number.im;
        else
            wide[0] = number.re, wide[1] = number.im;
    }
};

struct DenseVector {
    hipsparseDnVecDescr_t description;

    DenseVector(int32_t size, const void *values, ScalarType type)
    {
        GPU_CHECK(hipsparseCreateDnVec(&description, size, const_cast<void *>(values), gpu_data_type(type)));
    }
    ~DenseVector()
    {
        (void)hipsparseDestroyDnVec(description);
    }
};

#endif
