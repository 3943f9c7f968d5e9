/* Reads an operand's values and positions, and describes them to libsparsed. */
#include "client/cli/operands/operand.h"

#include "client/cli/files/arrays.h"

Number operand_value(const Operand *operand, int64_t index)
{
    const float *narrow = operand->values;

    if (!scalar_is_single(operand->type))
        return value_at(operand->values, scalar_is_complex(operand->type), index);
    return scalar_is_complex(operand->type) ? (Number){narrow[2 * index], narrow[2 * index + 1]}
                                            : (Number){narrow[index], 0};
}

static int64_t index_at(const Operand *operand, const void *indices, int64_t entry)
{
    return operand->index_type == SPARSED_I64 ? ((const int64_t *)indices)[entry] : ((const int32_t *)indices)[entry];
}

void operand_visit(const Operand *matrix, void (*visit)(void *context, int64_t row, int64_t col), void *context)
{
    for (int64_t entry = 0, row = 0; entry < matrix->count; entry++) {
        while (matrix->is_csr && ((const int64_t *)matrix->row_indices)[row + 1] <= entry)
            row++;
        visit(context, matrix->is_csr ? row : index_at(matrix, matrix->row_indices, entry),
              index_at(matrix, matrix->col_indices, entry));
    }
}

sparsed_pattern operand_pattern(const Operand *matrix)
{
    return (sparsed_pattern){
        .size = sizeof(sparsed_pattern),
        .rows = matrix->rows,
        .cols = matrix->cols,
        .row_indices = matrix->is_csr ? sparsed_i64(matrix->row_indices, matrix->rows + 1)
                                      : sparsed_array_of(matrix->index_type, matrix->row_indices, matrix->count),
        .col_indices = sparsed_array_of(matrix->index_type, matrix->col_indices, matrix->count),
        .fingerprint = matrix->fingerprint};
}

static void count_from_one(sparsed_array indices)
{
    for (int64_t i = 0; indices.data && i < indices.count; i++) {
        if (indices.type == SPARSED_I64)
            ((int64_t *)indices.data)[i]++;
        else
            ((int32_t *)indices.data)[i]++;
    }
}

sparsed_pattern operand_pattern_from_one(Operand *matrix)
{
    sparsed_pattern pattern = operand_pattern(matrix);

    count_from_one(pattern.row_indices);
    count_from_one(pattern.col_indices);
    pattern.base = 1;
    return pattern;
}

sparsed_array operand_array(const Operand *operand)
{
    if (operand->is_named)
        return sparsed_resident((sparsed_vector){operand->handle});
    return sparsed_array_of((sparsed_type)operand->type, operand->values, operand->count);
}
