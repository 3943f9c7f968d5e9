/* Timings of hipSPARSE, or of cuSPARSE under nvcc. */
#include <algorithm>
#include <chrono>
#include <vector>

#include "kernels/gpu/vendor.hpp"

extern "C" {
#include "tests/bench/peer.h"
}

#ifdef __NVCC__
// clang-format off
#define hipDeviceSynchronize cudaDeviceSynchronize
#define hipsparseDnMatDescr_t cusparseDnMatDescr_t
#define hipsparseSpGEMMDescr_t cusparseSpGEMMDescr_t
#define HIPSPARSE_ORDER_COLUMN CUSPARSE_ORDER_COL
#define HIPSPARSE_SPGEMM_DEFAULT CUSPARSE_SPGEMM_DEFAULT
#define HIPSPARSE_SPMM_CSR_ALG1 CUSPARSE_SPMM_CSR_ALG1
#define HIPSPARSE_SPMM_CSR_ALG2 CUSPARSE_SPMM_CSR_ALG2
#define HIPSPARSE_SPMV_CSR_ALG1 CUSPARSE_SPMV_CSR_ALG1
#define HIPSPARSE_SPMV_CSR_ALG2 CUSPARSE_SPMV_CSR_ALG2
#define hipsparseCreateDnMat cusparseCreateDnMat
#define hipsparseCsrSetPointers cusparseCsrSetPointers
#define hipsparseDcsrgeam2 cusparseDcsrgeam2
#define hipsparseDcsrgeam2_bufferSizeExt cusparseDcsrgeam2_bufferSizeExt
#define hipsparseDestroyDnMat cusparseDestroyDnMat
#define hipsparseSpGEMM_compute cusparseSpGEMM_compute
#define hipsparseSpGEMM_copy cusparseSpGEMM_copy
#define hipsparseSpGEMM_createDescr cusparseSpGEMM_createDescr
#define hipsparseSpGEMM_destroyDescr cusparseSpGEMM_destroyDescr
#define hipsparseSpGEMM_workEstimation cusparseSpGEMM_workEstimation
#define hipsparseSpMM cusparseSpMM
#define hipsparseSpMM_bufferSize cusparseSpMM_bufferSize
#define hipsparseSpMV_preprocess cusparseSpMV_preprocess
#define hipsparseSpMatGetSize cusparseSpMatGetSize
#define hipsparseXcsrgeam2Nnz cusparseXcsrgeam2Nnz
#ifndef hipsparseMatDescr_t
#define hipsparseMatDescr_t cusparseMatDescr_t
#define hipsparseCreateMatDescr cusparseCreateMatDescr
#define hipsparseDestroyMatDescr cusparseDestroyMatDescr
#endif
// clang-format on
#endif

namespace
{

constexpr auto PLAIN = HIPSPARSE_OPERATION_NON_TRANSPOSE;
const double one = 1, zero = 0;

hipsparseHandle_t handle()
{
    static hipsparseHandle_t made;

    if (!made)
        hipsparseCreate(&made);
    return made;
}

/* It only grows, so that repeated runs are timed without their allocations, as ours are. */
struct Buffer {
    void *memory = nullptr;
    size_t size = 0;

    void *reserve(size_t bytes)
    {
        if (bytes + 1 > size) {
            (void)hipFree(memory);
            size = hipMalloc(&memory, bytes + 1) == hipSuccess ? bytes + 1 : 0;
            memory = size ? memory : nullptr;
            (void)hipGetLastError();
        }
        return memory;
    }
    ~Buffer()
    {
        (void)hipFree(memory);
    }
};

struct VendorMatrix {
    hipsparseSpMatDescr_t description;

    explicit VendorMatrix(const Csr &a)
    {
        hipsparseCreateCsr(&description, a.rows, a.columns, a.entries, a.start, a.column, a.values, HIPSPARSE_INDEX_32I,
                           HIPSPARSE_INDEX_32I, HIPSPARSE_INDEX_BASE_ZERO, HIP_R_64F);
    }
    ~VendorMatrix()
    {
        hipsparseDestroySpMat(description);
    }
};

/* `run` returns the library's status. */
template <class Run> double median_ms(int samples, int batch, Run run)
{
    std::vector<double> times;

    if (run() != 0 || hipDeviceSynchronize() != hipSuccess)
        return -1;
    for (int s = 0; s < samples; s++) {
        auto began = std::chrono::steady_clock::now();

        for (int b = 0; b < batch; b++)
            run();
        (void)hipDeviceSynchronize();
        times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count()
                        / batch);
    }
    std::sort(times.begin(), times.end());
    return times[samples / 2];
}

double better(double best, double time)
{
    return best < 0 || (time >= 0 && time < best) ? time : best;
}

double multiply_one(const Csr *csr, const double *x, double *y)
{
    hipsparseDnVecDescr_t in, out;
    double best = -1;

    hipsparseCreateDnVec(&in, csr->columns, const_cast<double *>(x), HIP_R_64F);
    hipsparseCreateDnVec(&out, csr->rows, y, HIP_R_64F);
    for (auto algorithm : {HIPSPARSE_SPMV_CSR_ALG1, HIPSPARSE_SPMV_CSR_ALG2}) {
        VendorMatrix a(*csr);
        Buffer buffer;
        size_t bytes = 0;

        hipsparseSpMV_bufferSize(handle(), PLAIN, &one, a.description, in, &zero, out, HIP_R_64F, algorithm, &bytes);
        hipsparseSpMV_preprocess(handle(), PLAIN, &one, a.description, in, &zero, out, HIP_R_64F, algorithm,
                                 buffer.reserve(bytes));
        best = better(best, median_ms(21, 5, [&] {
                          return hipsparseSpMV(handle(), PLAIN, &one, a.description, in, &zero, out, HIP_R_64F,
                                               algorithm, buffer.memory);
                      }));
    }
    hipsparseDestroyDnVec(in);
    hipsparseDestroyDnVec(out);
    return best;
}

double multiply(const Csr *csr, const double *x, double *y, int columns)
{
    hipsparseDnMatDescr_t in, out;
    double best = -1;

    if (columns == 1)
        return multiply_one(csr, x, y);
    hipsparseCreateDnMat(&in, csr->columns, columns, csr->columns, const_cast<double *>(x), HIP_R_64F,
                         HIPSPARSE_ORDER_COLUMN);
    hipsparseCreateDnMat(&out, csr->rows, columns, csr->rows, y, HIP_R_64F, HIPSPARSE_ORDER_COLUMN);
    for (auto algorithm : {HIPSPARSE_SPMM_CSR_ALG1, HIPSPARSE_SPMM_CSR_ALG2}) {
        VendorMatrix a(*csr);
        Buffer buffer;
        size_t bytes = 0;

        hipsparseSpMM_bufferSize(handle(), PLAIN, PLAIN, &one, a.description, in, &zero, out, HIP_R_64F, algorithm,
                                 &bytes);
        best = better(best, median_ms(5, 1, [&] {
                          return hipsparseSpMM(handle(), PLAIN, PLAIN, &one, a.description, in, &zero, out, HIP_R_64F,
                                               algorithm, buffer.reserve(bytes));
                      }));
    }
    hipsparseDestroyDnMat(in);
    hipsparseDestroyDnMat(out);
    return best;
}

int square(const Csr *csr, Buffer (&buffers)[5], int64_t *entries)
{
    constexpr auto algorithm = HIPSPARSE_SPGEMM_DEFAULT;
    VendorMatrix matrix(*csr),
        result({csr->rows, csr->columns, 0, (int32_t *)buffers[0].reserve(4 * (csr->rows + 1L)), nullptr, nullptr});
    hipsparseSpMatDescr_t a = matrix.description, c = result.description;
    hipsparseSpGEMMDescr_t plan;
    size_t first = 0, second = 0;
    int64_t rows, columns;

    hipsparseSpGEMM_createDescr(&plan);

    int failed = hipsparseSpGEMM_workEstimation(handle(), PLAIN, PLAIN, &one, a, a, &zero, c, HIP_R_64F, algorithm,
                                                plan, &first, nullptr)
                 || !buffers[1].reserve(first)
                 || hipsparseSpGEMM_workEstimation(handle(), PLAIN, PLAIN, &one, a, a, &zero, c, HIP_R_64F, algorithm,
                                                   plan, &first, buffers[1].memory)
                 || hipsparseSpGEMM_compute(handle(), PLAIN, PLAIN, &one, a, a, &zero, c, HIP_R_64F, algorithm, plan,
                                            &second, nullptr)
                 || !buffers[2].reserve(second)
                 || hipsparseSpGEMM_compute(handle(), PLAIN, PLAIN, &one, a, a, &zero, c, HIP_R_64F, algorithm, plan,
                                            &second, buffers[2].memory)
                 || hipsparseSpMatGetSize(c, &rows, &columns, entries)
                 || hipsparseCsrSetPointers(c, buffers[0].memory, buffers[3].reserve(4 * *entries),
                                            buffers[4].reserve(8 * *entries))
                 || hipsparseSpGEMM_copy(handle(), PLAIN, PLAIN, &one, a, a, &zero, c, HIP_R_64F, algorithm, plan);

    hipsparseSpGEMM_destroyDescr(plan);
    return failed;
}

double product(const Csr *a, int64_t *entries)
{
    Buffer buffers[5];

    return median_ms(3, 1, [&] { return square(a, buffers, entries); });
}

double sum(const Csr *a, const Csr *b)
{
    const double alpha = 2, beta = 3, *av = (const double *)a->values, *bv = (const double *)b->values;
    int64_t most = (int64_t)a->entries + b->entries;
    Buffer starts, columns, values, scratch;
    int *start = (int *)starts.reserve(4 * (a->rows + 1L)), *column = (int *)columns.reserve(4 * most), entries;
    double *cv = (double *)values.reserve(8 * most);
    hipsparseMatDescr_t d;
    size_t bytes = 0;

    hipsparseCreateMatDescr(&d);

    double time = median_ms(3, 1, [&] {
        return hipsparseDcsrgeam2_bufferSizeExt(handle(), a->rows, a->columns, &alpha, d, a->entries, av, a->start,
                                                a->column, &beta, d, b->entries, bv, b->start, b->column, d, cv, start,
                                                column, &bytes)
               || hipsparseXcsrgeam2Nnz(handle(), a->rows, a->columns, d, a->entries, a->start, a->column, d,
                                        b->entries, b->start, b->column, d, start, &entries, scratch.reserve(bytes))
               || hipsparseDcsrgeam2(handle(), a->rows, a->columns, &alpha, d, a->entries, av, a->start, a->column,
                                     &beta, d, b->entries, bv, b->start, b->column, d, cv, start, column,
                                     scratch.memory);
    });

    hipsparseDestroyMatDescr(d);
    return time;
}

} // namespace

extern "C" __attribute__((visibility("default"))) const VendorPeer *sparsed_peer()
{
    static const VendorPeer peer = {multiply, product, sum};

    return &peer;
}
