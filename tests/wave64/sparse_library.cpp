/* The emulated hipSPARSE. */
#include <algorithm>
#include <cstring>

#include <hipsparse/hipsparse.h>

namespace
{

constexpr hipsparseStatus_t DONE = HIPSPARSE_STATUS_SUCCESS, REFUSED = HIPSPARSE_STATUS_INVALID_VALUE;
constexpr size_t BUFFER_BYTES = 4;

/* Calls `action` with the matrix's values under their own type. */
template <class Action> hipsparseStatus_t with_values(const EmulatedMatrix *a, Action action)
{
    if (a->type == HIP_R_64F)
        action((const double *)a->values);
    else if (a->type == HIP_R_32F)
        action((const float *)a->values);
    else if (a->type == HIP_C_64F)
        action((const hipDoubleComplex *)a->values);
    else
        action((const hipComplex *)a->values);
    return DONE;
}

template <class T> T number_at(const void *address)
{
    T number;

    memcpy(&number, address, sizeof number);
    return number;
}

template <class T>
void multiply(const EmulatedMatrix &a, const T *values, const void *alpha, const void *x, const void *beta, void *y)
{
    T factor = number_at<T>(alpha), kept = number_at<T>(beta), *result = (T *)y;

    for (int row = 0; row < a.rows; row++) {
        T sum = 0;

        for (int p = a.start[row]; p < a.start[row + 1]; p++)
            sum += values[p] * ((const T *)x)[a.column[p]];
        result[row] = kept == T{} ? factor * sum : factor * sum + kept * result[row];
    }
}

template <class T> void substitute(const EmulatedMatrix &a, const T *values, const void *alpha, const void *x, void *y)
{
    bool upper = a.attributes[HIPSPARSE_SPMAT_FILL_MODE] == HIPSPARSE_FILL_MODE_UPPER;
    bool unit = a.attributes[HIPSPARSE_SPMAT_DIAG_TYPE] == HIPSPARSE_DIAG_TYPE_UNIT;

    for (int turn = 0; turn < a.rows; turn++) {
        int row = upper ? a.rows - 1 - turn : turn;
        T sum = number_at<T>(alpha) * ((const T *)x)[row], pivot = 0;

        for (int p = a.start[row]; p < a.start[row + 1]; p++) {
            if (a.column[p] == row)
                pivot = values[p];
            else if ((a.column[p] > row) == upper)
                sum -= values[p] * ((T *)y)[a.column[p]];
        }
        ((T *)y)[row] = unit ? sum : sum / pivot;
    }
}

} // namespace

hipsparseStatus_t hipsparseCreate(hipsparseHandle_t *handle)
{
    *handle = new EmulatedAnalysis();
    return DONE;
}

hipsparseStatus_t hipsparseDestroy(hipsparseHandle_t handle)
{
    delete handle;
    return DONE;
}

hipsparseStatus_t hipsparseSetStream(hipsparseHandle_t handle, hipStream_t)
{
    return handle ? DONE : REFUSED;
}

hipsparseStatus_t hipsparseCreateDnVec(hipsparseDnVecDescr_t *vector, int64_t size, void *values, hipDataType)
{
    *vector = values;
    return values || !size ? DONE : REFUSED;
}

hipsparseStatus_t hipsparseDestroyDnVec(hipsparseDnVecDescr_t)
{
    return DONE;
}

hipsparseStatus_t hipsparseCreateCsr(hipsparseSpMatDescr_t *a, int64_t rows, int64_t, int64_t, void *start,
                                     void *column, void *values, OnlyChoice, OnlyChoice, OnlyChoice, hipDataType type)
{
    *a = new EmulatedMatrix{(int)rows, (const int *)start, (const int *)column, values, type, {}, false};
    return DONE;
}

hipsparseStatus_t hipsparseDestroySpMat(hipsparseSpMatDescr_t a)
{
    delete a;
    return DONE;
}

hipsparseStatus_t hipsparseSpMatSetValues(hipsparseSpMatDescr_t a, void *values)
{
    a->values = values;
    return DONE;
}

hipsparseStatus_t hipsparseSpMatSetAttribute(hipsparseSpMatDescr_t a, hipsparseSpMatAttribute_t attribute,
                                             const void *value, size_t size)
{
    a->attributes[attribute] = number_at<int>(value);
    return size == sizeof(int) ? DONE : REFUSED;
}

hipsparseStatus_t hipsparseSpMV_bufferSize(SPMV_PARAMETERS, size_t *bytes)
{
    *bytes = BUFFER_BYTES;
    return DONE;
}

hipsparseStatus_t hipsparseSpMV_preprocess(SPMV_PARAMETERS, void *buffer)
{
    a->is_preprocessed = true;
    return buffer ? DONE : REFUSED;
}

hipsparseStatus_t hipsparseSpMV(SPMV_PARAMETERS, void *buffer)
{
    if (!buffer || !a->is_preprocessed)
        return REFUSED;
    return with_values(a, [&](auto values) { multiply(*a, values, alpha, x, beta, y); });
}

hipsparseStatus_t hipsparseSpSV_bufferSize(SPSV_PARAMETERS, size_t *bytes)
{
    *bytes = BUFFER_BYTES;
    return DONE;
}

hipsparseStatus_t hipsparseSpSV_analysis(SPSV_PARAMETERS, void *buffer)
{
    analysis->is_done = true;
    return buffer ? DONE : REFUSED;
}

hipsparseStatus_t hipsparseSpSV_solve(SPSV_PARAMETERS)
{
    if (!analysis->is_done)
        return REFUSED;
    return with_values(a, [&](auto values) { substitute(*a, values, alpha, x, y); });
}

template <class T> hipsparseStatus_t EmulatedIlu<T>::measure(ILU_PARAMETERS(T), size_t *bytes)
{
    *bytes = BUFFER_BYTES;
    return rows ? DONE : REFUSED;
}

template <class T> hipsparseStatus_t EmulatedIlu<T>::analyse(ILU_PARAMETERS(T), OnlyChoice, void *buffer)
{
    analysis->is_done = true;
    return buffer ? DONE : REFUSED;
}

template <class T> hipsparseStatus_t EmulatedIlu<T>::factor(ILU_PARAMETERS(T), OnlyChoice, void *buffer)
{
    auto place_of = [&](int row, int wanted) {
        return int(std::lower_bound(column + start[row], column + start[row + 1], wanted) - column);
    };

    if (!buffer || !analysis->is_done)
        return REFUSED;
    for (int row = 0; row < rows; row++) {
        for (int p = start[row]; column[p] < row; p++) {
            int above = column[p], pivot = place_of(above, above);

            values[p] /= values[pivot];
            for (int q = pivot + 1; q < start[above + 1]; q++)
                if (int own = place_of(row, column[q]); own < start[row + 1] && column[own] == column[q])
                    values[own] -= values[p] * values[q];
        }
    }
    return DONE;
}

template struct EmulatedIlu<float>;
template struct EmulatedIlu<double>;
template struct EmulatedIlu<hipComplex>;
template struct EmulatedIlu<hipDoubleComplex>;
