/* The coarsest level's inverse, found on the device and applied as a matrix like any other. */
#include "dist/amg/amg.h"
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

    RUN(work, fill_sequence, size + 1, full.csr.start, 0, size);
    RUN(work, dense_columns, size * size, full.csr.column, size);
    return pattern_create(work, &full, &(FormatOptions){.format = FORMAT_CSR});
}

bool coarsest_invert(Work *work, const Amg *amg, Level *level, const Operator *a)
{
    ScalarType type = amg->setup_type;
    int32_t size = a->rows.csr.rows, *delicate = work_zeros(work, 1, sizeof *delicate);
    void *dense[] = {work_zeros(work, size * size, scalar_size(type)),
                     work_alloc(work, size * size, scalar_size(type))};

    RUN_TYPED(work, type, dense_from_rows, size, dense[0], a->rows.csr);
    for (int32_t k = 0; k < size; k++)
        RUN_TYPED(work, type, invert_pivot, size * size, dense[1 - k % 2], dense[k % 2], a->diagonal, a->bulk,
                  amg_noise(amg), size, k, delicate);
    if (!level->p_pattern)
        level->p_pattern = full_pattern(work, &a->rows);
    level->p = matrix_with_values(work, level->p_pattern, amg->cycle_type, dense[size % 2], type);
    return work_sum(work, work_read(work, delicate, 0)) == 0;
}
