/* What the adjoint cycle needs. Restriction is the adjoint of prolongation, and the sweeps before and after are the
 * same, so it is the cycle itself on each level's adjoint. A Hermitian hierarchy needs nothing. */
#include "dist/linear/transpose.h"
#include "dist/precond/amg/amg.h"
#include "kernels/steps.h"

static void find_adjoint(Work *work, const Matrix *a, Matrix **adjoint)
{
    if (!*adjoint && work_agree(work))
        work_adopt(work, matrix_transpose(a, OPERATION_ADJOINT, adjoint, work->err));
}

static void *conjugate_weights(Work *work, const Amg *amg, Level *level)
{
    int32_t rows = level->a_pattern->row_layout->count;

    if (!scalar_is_complex(amg->cycle_type))
        return level->weights;

    void *weights = work_keep(work, &level->values, work_alloc(work, rows, scalar_size(amg->cycle_type)));

    if (work_ok(work))
        RUN_COLUMNS(work->device, amg->cycle_type, conjugate_copy, rows, 1, NULL, .y = {weights, 0},
                    .x = {level->weights, 0});
    return weights;
}

void hierarchy_prepare_adjoint(Work *work, Amg *amg)
{
    if (amg->symmetry.matrix)
        find_adjoint(work, amg->input->matrix, &amg->symmetry.adjoint);
    if (amg->diagnosis.hermitian)
        return;
    for (Level *level = amg->levels; level < amg->levels + amg->depth; level++) {
        if (level->kind != LEVEL_FACTORED)
            find_adjoint(work, level->kind == LEVEL_INVERTED ? level->p : level->a, &level->adjoint);
        level->adjoint_weights = conjugate_weights(work, amg, level);
    }
    if (amg->coarsest.lu.type && work_agree(work))
        work_adopt(work, precond_prepare_adjoint(&amg->coarsest.lu, work->err));
}
