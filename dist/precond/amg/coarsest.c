/* The coarsest level's inverse, found on the device and applied as a matrix like any other. */
#include "dist/precond/amg/amg.h"
#include "kernels/steps.h"

static Pattern *full_pattern(Work *work, const Rows *a)
{
    int32_t size = a->csr.rows;
    Rows full = {a->row_layout,
                 a->row_layout,
                 {0},
                 {size, size, size * size, work_alloc(work, size + 1, sizeof(int32_t)),
                  work_alloc(work, size * size, sizeof(int32_t)), NULL},
                 a->type};

    RUN(work, fill_sequence, size + 1, .to = full.csr.start, .first = 0, .increment = size);
    RUN(work, dense_columns, size * size, .column = full.csr.column, .size = size);
    return pattern_create(work, &full, &(FormatOptions){.format = FORMAT_CSR});
}

bool coarsest_invert(Work *work, const Amg *amg, Level *level, const LevelMatrix *a)
{
    ScalarType type = amg->setup_type;
    int32_t size = a->rows.csr.rows, *delicate = work_zeros(work, 1, sizeof *delicate);
    void *dense[] = {work_zeros(work, size * size, scalar_size(type)),
                     work_alloc(work, size * size, scalar_size(type))};

    RUN_TYPED(work, type, dense_from_rows, size, .dense = dense[0], .a = a->rows.csr);
    for (int32_t k = 0; k < size; k++)
        RUN_TYPED(work, type, invert_pivot, size * size, .to = dense[1 - k % 2], .from = dense[k % 2],
                  .diagonal = a->diagonal, .bulk = a->bulk, .noise = amg_noise(amg), .size = size, .pivot = k,
                  .delicate = delicate);
    if (!level->p_pattern)
        level->p_pattern = full_pattern(work, &a->rows);
    level->p = matrix_with_values(work, level->p_pattern, amg->cycle_type, dense[size % 2], type);
    return !work_any(work, work_read(work, delicate, 0));
}
