/* The sparse library's handle, and its CSR multiply. */
#include <new>

#include "kernels/gpu/sparse_library.hpp"

void gpu_check(hipsparseStatus_t status, const char *call)
{
    char cause[64];

    if (status == HIPSPARSE_STATUS_SUCCESS)
        return;
    snprintf(cause, sizeof cause, "the sparse library returned status %d", (int)status);
    device_fatal(call, cause);
}

hipsparseHandle_t gpu_sparse(Work *work)
{
    Gpu *gpu = gpu_of(work->device);

    if (!gpu->sparse && hipsparseCreate(&gpu->sparse) != HIPSPARSE_STATUS_SUCCESS) {
        (void)hipGetLastError();
        work_fail(
            work, STATUS_NO_MEMORY,
            "the GPU's sparse library does not start: the device is out of memory, or the library holds no code for %s",
            work->device->architecture);
        return gpu->sparse = nullptr;
    }
    GPU_CHECK(hipsparseSetStream(gpu->sparse, gpu->stream));
    return gpu->sparse;
}

hipDataType gpu_data_type(ScalarType type)
{
    static const hipDataType types[] = {HIP_R_64F, HIP_R_32F, HIP_C_64F, HIP_C_32F};

    return types[type];
}

namespace
{

/* Matrices of any type may share the pattern, so there is a description of each. */
struct MultiplyPlan {
    int32_t rows, columns;
    hipsparseSpMatDescr_t matrix[SCALAR_TYPE_COUNT];
    void *buffer[SCALAR_TYPE_COUNT];
};

void destroy(void *data)
{
    MultiplyPlan *plan = static_cast<MultiplyPlan *>(data);

    for (hipsparseSpMatDescr_t matrix : plan->matrix)
        if (matrix)
            (void)hipsparseDestroySpMat(matrix);
    delete plan;
}

/* Without the analysis, hipSPARSE takes a slow kernel or allocates during the multiply. It reads only the pattern, so
 * any device address stands in for the values and the vectors. */
void describe(Work *work, Holdings *holdings, MultiplyPlan *plan, const Csr *pattern, ScalarType type)
{
    DenseVector x(pattern->columns, pattern->column, type), y(pattern->rows, pattern->start, type);
    Factor one({1, 0}, type);
    size_t bytes = 0;

    GPU_CHECK(hipsparseCreateCsr(&plan->matrix[type], pattern->rows, pattern->columns, pattern->entries, pattern->start,
                                 pattern->column, pattern->column, HIPSPARSE_INDEX_32I, HIPSPARSE_INDEX_32I,
                                 HIPSPARSE_INDEX_BASE_ZERO, gpu_data_type(type)));
    GPU_CHECK(hipsparseSpMV_bufferSize(gpu_of(work->device)->sparse, HIPSPARSE_OPERATION_NON_TRANSPOSE, &one,
                                       plan->matrix[type], x.description, &one, y.description, gpu_data_type(type),
                                       HIPSPARSE_SPMV_ALG_DEFAULT, &bytes));
    plan->buffer[type] = keep_bytes(work, holdings, bytes);
    (void)TRY(work, hipsparseSpMV_preprocess(gpu_of(work->device)->sparse, HIPSPARSE_OPERATION_NON_TRANSPOSE, &one,
                                             plan->matrix[type], x.description, &one, y.description,
                                             gpu_data_type(type), HIPSPARSE_SPMV_ALG_DEFAULT, plan->buffer[type]));
}

void *create(Work *work, Holdings *holdings, const Csr *pattern)
{
    MultiplyPlan *plan =
        gpu_sparse(work) ? new (std::nothrow) MultiplyPlan{pattern->rows, pattern->columns, {}, {}} : nullptr;

    if (!plan)
        work_fail(work, STATUS_NO_MEMORY, "the host has no memory for the vendor's multiply");
    for (int type = 0; plan && work_ok(work) && type < SCALAR_TYPE_COUNT; type++)
        describe(work, holdings, plan, pattern, (ScalarType)type);
    return plan;
}

void multiply(Device *device, void *data, ScalarType type, const void *values, Number alpha, const void *x, Number beta,
              void *y)
{
    MultiplyPlan *plan = static_cast<MultiplyPlan *>(data);
    DenseVector in(plan->columns, x, type), out(plan->rows, y, type);
    Factor a(alpha, type), b(beta, type);

    GPU_CHECK(hipsparseSpMatSetValues(plan->matrix[type], const_cast<void *>(values)));
    GPU_CHECK(hipsparseSpMV(gpu_of(device)->sparse, HIPSPARSE_OPERATION_NON_TRANSPOSE, &a, plan->matrix[type],
                            in.description, &b, out.description, gpu_data_type(type), HIPSPARSE_SPMV_ALG_DEFAULT,
                            plan->buffer[type]));
}

} // namespace

const VendorMultiply *gpu_vendor_multiply()
{
    static const VendorMultiply table = {create, destroy, multiply};

    return &table;
}
