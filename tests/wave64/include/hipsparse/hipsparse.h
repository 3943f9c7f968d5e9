/* The part of hipSPARSE that kernels/gpu uses, as plain loops over CSR. It refuses a call whose analysis is missing. */
#ifndef TESTS_WAVE64_HIPSPARSE_H
#define TESTS_WAVE64_HIPSPARSE_H

#include <stdint.h>

#include <hip/hip_runtime_api.h>

enum hipsparseStatus_t {
    HIPSPARSE_STATUS_SUCCESS,
    HIPSPARSE_STATUS_ALLOC_FAILED,
    HIPSPARSE_STATUS_INVALID_VALUE
};

/* Options of which only one value is in use. */
enum OnlyChoice {
    HIPSPARSE_INDEX_32I,
    HIPSPARSE_INDEX_BASE_ZERO,
    HIPSPARSE_OPERATION_NON_TRANSPOSE,
    HIPSPARSE_SOLVE_POLICY_USE_LEVEL,
    HIPSPARSE_SPMV_ALG_DEFAULT,
    HIPSPARSE_SPSV_ALG_DEFAULT
};

enum hipsparseFillMode_t {
    HIPSPARSE_FILL_MODE_LOWER,
    HIPSPARSE_FILL_MODE_UPPER
};

enum hipsparseDiagType_t {
    HIPSPARSE_DIAG_TYPE_NON_UNIT,
    HIPSPARSE_DIAG_TYPE_UNIT
};

enum hipsparseSpMatAttribute_t {
    HIPSPARSE_SPMAT_FILL_MODE,
    HIPSPARSE_SPMAT_DIAG_TYPE
};

struct EmulatedMatrix {
    int rows;
    const int *start, *column;
    void *values;
    hipDataType type;
    int attributes[2];
    bool is_preprocessed;
};

struct EmulatedAnalysis {
    bool is_done;
};

using hipComplex = _Complex float;
using hipDoubleComplex = _Complex double;
using hipsparseSpMatDescr_t = EmulatedMatrix *;
using hipsparseDnVecDescr_t = void *; /* the values themselves */
using hipsparseHandle_t = EmulatedAnalysis *;
using hipsparseMatDescr_t = EmulatedAnalysis *;
using hipsparseSpSVDescr_t = EmulatedAnalysis *;
using csrilu02Info_t = EmulatedAnalysis *;

hipsparseStatus_t hipsparseCreate(hipsparseHandle_t *handle);
hipsparseStatus_t hipsparseDestroy(hipsparseHandle_t handle);
hipsparseStatus_t hipsparseSetStream(hipsparseHandle_t handle, hipStream_t stream);
#define hipsparseCreateMatDescr hipsparseCreate
#define hipsparseCreateCsrilu02Info hipsparseCreate
#define hipsparseSpSV_createDescr hipsparseCreate
#define hipsparseDestroyMatDescr hipsparseDestroy
#define hipsparseDestroyCsrilu02Info hipsparseDestroy
#define hipsparseSpSV_destroyDescr hipsparseDestroy

hipsparseStatus_t hipsparseCreateDnVec(hipsparseDnVecDescr_t *vector, int64_t size, void *values, hipDataType type);
hipsparseStatus_t hipsparseDestroyDnVec(hipsparseDnVecDescr_t vector);
hipsparseStatus_t hipsparseCreateCsr(hipsparseSpMatDescr_t *a, int64_t rows, int64_t columns, int64_t entries,
                                     void *start, void *column, void *values, OnlyChoice, OnlyChoice, OnlyChoice,
                                     hipDataType type);
hipsparseStatus_t hipsparseDestroySpMat(hipsparseSpMatDescr_t a);
hipsparseStatus_t hipsparseSpMatSetValues(hipsparseSpMatDescr_t a, void *values);
hipsparseStatus_t hipsparseSpMatSetAttribute(hipsparseSpMatDescr_t a, hipsparseSpMatAttribute_t attribute,
                                             const void *value, size_t size);

/* The stages of an operation share their first parameters, of which each uses a few. */
#define UNUSED [[maybe_unused]]
#define SPMV_PARAMETERS \
    hipsparseHandle_t, OnlyChoice, UNUSED const void *alpha, UNUSED hipsparseSpMatDescr_t a, \
        UNUSED hipsparseDnVecDescr_t x, UNUSED const void *beta, UNUSED hipsparseDnVecDescr_t y, hipDataType, \
        OnlyChoice
#define SPSV_PARAMETERS \
    hipsparseHandle_t, OnlyChoice, UNUSED const void *alpha, UNUSED hipsparseSpMatDescr_t a, \
        UNUSED hipsparseDnVecDescr_t x, UNUSED hipsparseDnVecDescr_t y, hipDataType, OnlyChoice, \
        UNUSED hipsparseSpSVDescr_t analysis
#define ILU_PARAMETERS(T) \
    hipsparseHandle_t, UNUSED int rows, int, hipsparseMatDescr_t, UNUSED T *values, UNUSED const int *start, \
        UNUSED const int *column, UNUSED csrilu02Info_t analysis

hipsparseStatus_t hipsparseSpMV_bufferSize(SPMV_PARAMETERS, size_t *bytes);
hipsparseStatus_t hipsparseSpMV_preprocess(SPMV_PARAMETERS, void *buffer);
hipsparseStatus_t hipsparseSpMV(SPMV_PARAMETERS, void *buffer);

hipsparseStatus_t hipsparseSpSV_bufferSize(SPSV_PARAMETERS, size_t *bytes);
hipsparseStatus_t hipsparseSpSV_analysis(SPSV_PARAMETERS, void *buffer);
hipsparseStatus_t hipsparseSpSV_solve(SPSV_PARAMETERS);

template <class T> struct EmulatedIlu {
    static hipsparseStatus_t measure(ILU_PARAMETERS(T), size_t *bytes);
    static hipsparseStatus_t analyse(ILU_PARAMETERS(T), OnlyChoice, void *buffer);
    static hipsparseStatus_t factor(ILU_PARAMETERS(T), OnlyChoice, void *buffer);
};

#define DECLARE_ILU(letter, T) \
    constexpr auto hipsparse##letter##csrilu02_bufferSizeExt = EmulatedIlu<T>::measure; \
    constexpr auto hipsparse##letter##csrilu02_analysis = EmulatedIlu<T>::analyse; \
    constexpr auto hipsparse##letter##csrilu02 = EmulatedIlu<T>::factor;

DECLARE_ILU(S, float)
DECLARE_ILU(D, double)
DECLARE_ILU(C, hipComplex)
DECLARE_ILU(Z, hipDoubleComplex)

#endif
