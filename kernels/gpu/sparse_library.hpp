/* The forms in which the sparse library takes numbers, vectors and buffers, and the check of its answers. */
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

/* The library allocates some memory of its own, and lacking it is no reason to end the job. */
inline bool succeeded(Work *work, hipsparseStatus_t status, const char *call)
{
    if (status == HIPSPARSE_STATUS_ALLOC_FAILED) {
        (void)hipGetLastError();
        work_fail(work, STATUS_NO_MEMORY, "the GPU's sparse library has no memory for its analysis");
        return false;
    }
    gpu_check(status, call);
    return true;
}
#define TRY(work, call) (work_ok(work) && succeeded(work, call, #call))

inline void *keep_bytes(Work *work, Holdings *holdings, size_t bytes)
{
    return work_keep(work, holdings, work_alloc(work, (int64_t)std::max<size_t>(bytes, 256), 1));
}

#endif
