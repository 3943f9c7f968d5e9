/* The sparse library's ILU(0) and triangular solves. Its own record of zero pivots is not read: the caller checks every
 * pivot, for tiny and negative ones too. Its calls take as long as the longest chain of rows, so they go aside. */
#include <new>
#include <type_traits>

#include "kernels/gpu/aside.hpp"
#include "kernels/gpu/sparse_library.hpp"

extern "C" {
#include "kernels/factorization.h"
}

namespace
{

/* A solve that has been this quick stays on the main stream, where the host need not wait for it. */
constexpr double QUICK_SECONDS = 0.01;

#define TRY_ASIDE(work, call) TRY(work, call_aside((work)->device, [&](hipsparseHandle_t handle) { return call; }))

struct Triangle {
    hipsparseSpMatDescr_t matrix;
    hipsparseSpSVDescr_t analysis;
    void *buffer;
    size_t buffer_size;
};

struct FactorPlan {
    int32_t rows;
    ScalarType type;
    hipsparseMatDescr_t general;
    csrilu02Info_t factor_analysis;
    void *factor_buffer;
    Triangle triangles[2]; /* L, then U */
    void *vectors[2];      /* L^-1 r; and one that only stands in for r and z during the analysis */
    bool is_quick;
};

FactorPlan *plan_of(Work *work, void **data, const Lu *lu, ScalarType type)
{
    if (!*data)
        *data = new (std::nothrow) FactorPlan{lu->csr.rows, type, {}, {}, {}, {}, {}, false};
    if (!*data)
        work_fail(work, STATUS_NO_MEMORY, "the host has no memory for the vendor's factorisation");
    /* The library's first start is slow, and is over once a lane has its handle. */
    if (work_ok(work) && !gpu_of(work->device)->sparse)
        (void)call_aside(work->device, [](hipsparseHandle_t) { return HIPSPARSE_STATUS_SUCCESS; });
    return gpu_sparse(work) && work_ok(work) ? static_cast<FactorPlan *>(*data) : nullptr;
}

template <class Value, class Measure, class Analyse, class Factorize>
void factor_with(Work *work, Holdings *holdings, FactorPlan *plan, const Csr &a, Measure measure,
                 Analyse analyse_pattern, Factorize factorize)
{
    Value *values = static_cast<Value *>(a.values);
    IluBytes bytes = 0;

    if (!plan->general && TRY(work, hipsparseCreateMatDescr(&plan->general))
        && TRY(work, hipsparseCreateCsrilu02Info(&plan->factor_analysis))
        && TRY_ASIDE(work, measure(handle, a.rows, a.entries, plan->general, values, a.start, a.column,
                                   plan->factor_analysis, &bytes))) {
        if ((int64_t)bytes < 0)
            work_fail(work, STATUS_LIMIT, "the GPU's ILU(0) cannot take %d entries on one rank; set factor_sweeps",
                      a.entries);
        plan->factor_buffer = keep_bytes(work, holdings, (size_t)std::max<int64_t>(bytes, 0));
        (void)TRY_ASIDE(work,
                        analyse_pattern(handle, a.rows, a.entries, plan->general, values, a.start, a.column,
                                        plan->factor_analysis, HIPSPARSE_SOLVE_POLICY_USE_LEVEL, plan->factor_buffer));
    }
    (void)TRY_ASIDE(work, factorize(handle, a.rows, a.entries, plan->general, values, a.start, a.column,
                                    plan->factor_analysis, HIPSPARSE_SOLVE_POLICY_USE_LEVEL, plan->factor_buffer));
}

#define ILU_CALLS(letter) ILU_MEASURE(letter), ILU_CALL(letter, _analysis), ILU_CALL(letter, )

void factor(Work *work, Holdings *holdings, void **data, const Lu *lu, ScalarType type)
{
    FactorPlan *plan = plan_of(work, data, lu, type);

    if (!plan)
        return;
    if (type == SCALAR_F64)
        factor_with<double>(work, holdings, plan, lu->csr, ILU_CALLS(D));
    else if (type == SCALAR_F32)
        factor_with<float>(work, holdings, plan, lu->csr, ILU_CALLS(S));
    else if (type == SCALAR_C128)
        factor_with<hipDoubleComplex>(work, holdings, plan, lu->csr, ILU_CALLS(Z));
    else
        factor_with<hipComplex>(work, holdings, plan, lu->csr, ILU_CALLS(C));
}

void forget(Triangle *t)
{
    if (t->analysis)
        (void)hipsparseSpSV_destroyDescr(t->analysis);
    if (t->matrix)
        (void)hipsparseDestroySpMat(t->matrix);
    t->analysis = nullptr;
    t->matrix = nullptr;
}

bool describe(Work *work, Triangle *t, const Csr &a, ScalarType type, bool upper)
{
    hipsparseFillMode_t fill = upper ? HIPSPARSE_FILL_MODE_UPPER : HIPSPARSE_FILL_MODE_LOWER;
    hipsparseDiagType_t diagonal = upper ? HIPSPARSE_DIAG_TYPE_NON_UNIT : HIPSPARSE_DIAG_TYPE_UNIT;

    return TRY(work, hipsparseCreateCsr(&t->matrix, a.rows, a.rows, a.entries, a.start, a.column, a.values,
                                        HIPSPARSE_INDEX_32I, HIPSPARSE_INDEX_32I, HIPSPARSE_INDEX_BASE_ZERO,
                                        gpu_data_type(type)))
           && TRY(work, hipsparseSpMatSetAttribute(t->matrix, HIPSPARSE_SPMAT_FILL_MODE, &fill, sizeof fill))
           && TRY(work, hipsparseSpMatSetAttribute(t->matrix, HIPSPARSE_SPMAT_DIAG_TYPE, &diagonal, sizeof diagonal))
           && TRY(work, hipsparseSpSV_createDescr(&t->analysis));
}

/* The analysis may keep a copy of the values, and a description may remember that it was analysed. So both are made
 * anew.
 */
void analyse_triangle(Work *work, Holdings *holdings, FactorPlan *plan, const Csr &a, bool upper)
{
    DenseVector in(a.rows, plan->vectors[!upper], plan->type), out(a.rows, plan->vectors[upper], plan->type);
    Triangle *t = &plan->triangles[upper];
    Factor one({1, 0}, plan->type);
    size_t bytes = 0;

    forget(t);
    if (!describe(work, t, a, plan->type, upper)
        || !TRY_ASIDE(work, hipsparseSpSV_bufferSize(handle, HIPSPARSE_OPERATION_NON_TRANSPOSE, &one, t->matrix,
                                                     in.description, out.description, gpu_data_type(plan->type),
                                                     HIPSPARSE_SPSV_ALG_DEFAULT, t->analysis, &bytes)))
        return;
    if (!t->buffer || bytes > t->buffer_size) {
        t->buffer = keep_bytes(work, holdings, bytes);
        t->buffer_size = bytes;
    }
    (void)TRY_ASIDE(work, hipsparseSpSV_analysis(handle, HIPSPARSE_OPERATION_NON_TRANSPOSE, &one, t->matrix,
                                                 in.description, out.description, gpu_data_type(plan->type),
                                                 HIPSPARSE_SPSV_ALG_DEFAULT, t->analysis, t->buffer));
}

void analyse(Work *work, Holdings *holdings, void **data, const Lu *lu, ScalarType type)
{
    FactorPlan *plan = plan_of(work, data, lu, type);

    if (!plan)
        return;
    for (void *&vector : plan->vectors)
        if (!vector)
            vector = keep_bytes(work, holdings, (size_t)plan->rows * scalar_size(type));
    device_wait(work->device); /* solves with the old analysis may still be queued */
    for (int upper = 0; upper < 2 && work_goes_on(work); upper++)
        analyse_triangle(work, holdings, plan, lu->csr, upper);
}

/* Some releases of hipSPARSE take the analysis's buffer again here, and their version numbers do not tell which. */
template <class... Arguments> hipsparseStatus_t solve_triangle([[maybe_unused]] void *buffer, Arguments... arguments)
{
    if constexpr (std::is_invocable_v<decltype(hipsparseSpSV_solve), Arguments...>)
        return hipsparseSpSV_solve(arguments...);
    else
        return hipsparseSpSV_solve(arguments..., buffer);
}

hipsparseStatus_t solve_both(hipsparseHandle_t handle, const FactorPlan *plan, const void *r, void *z)
{
    DenseVector stages[] = {
        {plan->rows, r, plan->type}, {plan->rows, plan->vectors[0], plan->type}, {plan->rows, z, plan->type}};
    Factor one({1, 0}, plan->type);

    for (int upper = 0; upper < 2; upper++) {
        const Triangle &t = plan->triangles[upper];

        GPU_CHECK(solve_triangle(t.buffer, handle, HIPSPARSE_OPERATION_NON_TRANSPOSE, &one, t.matrix,
                                 stages[upper].description, stages[upper + 1].description, gpu_data_type(plan->type),
                                 HIPSPARSE_SPSV_ALG_DEFAULT, t.analysis));
    }
    return HIPSPARSE_STATUS_SUCCESS;
}

/* It cannot fail, so a lane that has no memory for a handle uses the main one. */
void solve(Device *device, void *data, const void *r, void *z)
{
    FactorPlan *plan = static_cast<FactorPlan *>(data);
    auto solve_with = [&](hipsparseHandle_t handle) { return solve_both(handle, plan, r, z); };
    double began = seconds_now();

    if (plan->is_quick || call_aside(device, solve_with) != HIPSPARSE_STATUS_SUCCESS)
        (void)solve_with(gpu_of(device)->sparse);
    else
        plan->is_quick = seconds_now() < began + QUICK_SECONDS;
}

void destroy(Device *device, void *data)
{
    FactorPlan *plan = static_cast<FactorPlan *>(data);

    device_wait(device);
    for (Triangle &t : plan->triangles)
        forget(&t);
    if (plan->factor_analysis)
        (void)hipsparseDestroyCsrilu02Info(plan->factor_analysis);
    if (plan->general)
        (void)hipsparseDestroyMatDescr(plan->general);
    delete plan;
}

} // namespace

const VendorFactorization *gpu_vendor_factorization()
{
    static const VendorFactorization table = {MOST_FACTOR_ROWS, factor, analyse, solve, destroy};

    return &table;
}
