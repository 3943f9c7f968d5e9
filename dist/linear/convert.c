/* A matrix in another scalar type or format. */
#include "dist/linear/convert.h"

#include "dist/linear/entries.h"
#include "dist/linear/partition.h"

Status matrix_convert(const Matrix *matrix, ScalarType type, const FormatOptions *options, Matrix **out, Error *err)
{
    Work work = work_begin(matrix->pattern->group, err);

    if ((unsigned)type >= SCALAR_TYPE_COUNT)
        return fail(err, STATUS_INVALID, "unknown scalar type %d", type);
    if (scalar_is_complex(matrix->type) && !scalar_is_complex(type))
        return fail(err, STATUS_INVALID, "a %s matrix does not fit the real type %s", scalar_name(matrix->type),
                    scalar_name(type));

    Rows rows = matrix_rows(&work, matrix);
    Matrix *converted = options ? matrix_from_rows(&work, &rows, type, options)
                                : matrix_with_values(&work, matrix->pattern, type, rows.csr.values, rows.type);

    if (converted && options)
        partition_inherit(&work, converted->pattern, matrix->pattern);
    if (converted && scalar_is_single(type) && !scalar_is_single(matrix->type))
        matrix_refuse_overflow(&work, converted, "the matrix");
    return matrix_finish(&work, converted, out);
}
