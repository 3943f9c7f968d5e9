/* Numbers fields of unknowns, and cuts a matrix into their blocks on the device. */
#include "dist/precond/compose/fields.h"

#include "dist/linear/transpose.h"

#include "kernels/arrays.h"

Field field_create(Work *work, Holdings *holdings, const PrecondInput *input, int32_t *flags)
{
    const Pattern *pattern = input->matrix->pattern;
    int32_t owned = pattern->row_layout->count, all = owned + pattern->ghosts.count, count = 0;
    int64_t *numbers = work_alloc(work, all, sizeof *numbers);
    Field field = {.rows = work_keep(work, holdings, array_select(work, flags, owned, &count))};

    field.names =
        work_keep(work, holdings, array_gather(work, client_rows(work, input), field.rows, count, sizeof(int64_t)));
    field.layout = work_keep(work, holdings, layout_from_counts(work, count));
    if (!work_ok(work))
        return field;
    RUN(work, number_selected, owned, .numbers = numbers, .offsets = flags, .first = field.layout->first);
    halo_fill(work, &pattern->halo, numbers, sizeof *numbers);
    RUN(work, flag_numbered, all, .flags = flags, .numbers = numbers);
    int32_t *members = array_select(work, flags, all, &count), *local = work_alloc(work, count, sizeof *local);

    field.ghosts =
        ghosts_find(work, field.layout, array_gather(work, numbers, members, count, sizeof *numbers), count, local);
    work_keep(work, holdings, field.ghosts.global);
    field.map = work_keep(work, holdings, work_alloc(work, all, sizeof(int32_t)));
    work_set(work, field.map, 0xff, all, sizeof(int32_t));
    RUN(work, scatter, count, .to = field.map, .from = local, .index = members, .size = sizeof(int32_t));
    work_free(work, numbers);
    return field;
}

Rows field_cut(Work *work, const Rows *whole, const Field *rows, const Field *columns)
{
    Rows part = *whole;
    int32_t *source = NULL;

    if (rows)
        part.row_layout = rows->layout;
    if (columns) {
        part.column_layout = columns->layout;
        part.ghosts = columns->ghosts;
    }
    part.csr = csr_select(work, &whole->csr, rows ? rows->rows : NULL, part.row_layout->count,
                          columns ? columns->map : NULL, part.column_layout->count + part.ghosts.count, &source);
    part.csr.values = array_gather(work, whole->csr.values, source, part.csr.entries, scalar_size(whole->type));
    work_free(work, source);
    return part;
}

void field_take(const Field *field, const Vector *whole, const Vector *part)
{
    RUN_COLUMNS(field->layout->group->device, part->type, take_rows, field->layout->count, part->columns, NULL,
                .y = part->dense, .x = whole->dense, .index = field->rows);
}

void field_place(const Field *field, const Vector *part, const Vector *whole)
{
    RUN_COLUMNS(field->layout->group->device, part->type, place_rows, field->layout->count, part->columns, NULL,
                .y = whole->dense, .x = part->dense, .index = field->rows);
}

void block_update(Work *work, Matrix **block, const Rows *rows)
{
    Matrix *last = *block;

    *block = last ? matrix_with_values(work, last->pattern, rows->type, rows->csr.values, rows->type)
                  : matrix_from_rows(work, rows, rows->type, NULL);
    matrix_release(last);
}

size_t block_memory(const Matrix *block)
{
    if (!block)
        return 0;
    return (size_t)block->pattern->stored * (scalar_size(block->type) + sizeof(int32_t))
           + block_memory(block_adjoint(block));
}

void block_prepare_adjoint(Work *work, const Matrix *block)
{
    Matrix *adjoint = NULL;

    if (work_agree(work))
        work_adopt(work, matrix_transpose(block, OPERATION_ADJOINT, &adjoint, work->err));
    matrix_release(adjoint);
}

const Matrix *block_adjoint(const Matrix *block)
{
    return scalar_is_complex(block->type) ? block->adjoint : block->transposed;
}

void reduced_update(Work *work, ReducedSystem *reduced, const Rows *whole, const Field *field, const Rows *weights)
{
    Rows columns = field_cut(work, whole, NULL, field);
    bool reused;

    block_update(work, &reduced->columns, &columns);
    block_update(work, &reduced->weights, weights);
    matrix_release(reduced->product);
    reduced->product = NULL;
    if (work_agree(work))
        work_adopt(work, matrix_product(PRODUCT_AB, reduced->weights, reduced->columns, NULL, &reduced->plan,
                                        &reduced->product, &reused, work->err));
}

size_t reduced_memory(const ReducedSystem *reduced)
{
    return block_memory(reduced->weights) + block_memory(reduced->columns) + 2 * block_memory(reduced->product);
}

void reduced_release(ReducedSystem *reduced)
{
    matrix_release(reduced->weights);
    matrix_release(reduced->columns);
    matrix_release(reduced->product);
    product_plan_destroy(reduced->plan);
    *reduced = (ReducedSystem){0};
}
