/* A coarsest level that is too large to invert is factored by `lu`, in double precision. */
#include "dist/precond/amg/amg.h"
#include "kernels/steps.h"

#include <math.h>

void coarsest_lu_drop(Amg *amg)
{
    CoarsestLu *coarsest = &amg->coarsest;

    precond_destroy(&coarsest->lu);
    matrix_release(coarsest->lu.input.matrix);
    *coarsest = (CoarsestLu){0};
}

void coarsest_lu_begin(Work *work, Amg *amg, const Level *level, const LevelMatrix *a)
{
    CoarsestLu *coarsest = &amg->coarsest;
    Matrix *matrix = matrix_with_values(work, level->a_pattern, amg->setup_type, a->rows.csr.values, amg->setup_type);

    coarsest->lu = (Preconditioner){.type = &lu_preconditioner,
                                    .input = {.group = amg->input->group,
                                              .matrix = matrix,
                                              .diagnosis = &coarsest->diagnosis,
                                              .parameters = {.tree = &coarsest->no_parameters},
                                              .block_size = 1,
                                              .needs_hermitian = amg->input->needs_hermitian}};
    if (work_agree(work))
        diagnose_rows(work, matrix, &coarsest->diagnosis);
    coarsest->diagnosis.hermitian |= amg->diagnosis.hermitian;
}

/* How far the factors magnify a random load, beside the diagonal: about the condition number. */
static double growth_of(Work *work, Amg *amg)
{
    const Matrix *a = amg->coarsest.lu.input.matrix;
    Layout *layout = a->pattern->row_layout;
    const void *diagonal = matrix_diagonal_values(work, a);
    Vector b = vector_temporary(work, layout, a->type, 1), x = vector_temporary(work, layout, a->type, 1);
    double before, after;

    if (!work_agree(work) || !work_adopt(work, precond_reserve(&amg->coarsest.lu, 1, work->err)))
        return 0;
    RUN_COLUMNS(work->device, a->type, random_vector, layout->count, 1, NULL, .y = x.dense, .first = layout->first);
    vector_norm(&x, &before);
    RUN_COLUMNS(work->device, a->type, scale_rows, layout->count, 1, NULL, .y = b.dense, .x = x.dense,
                .factors = diagonal);
    precond_apply(&amg->coarsest.lu, &b, &x);
    vector_norm(&x, &after);
    return after / before * sqrt((double)layout->size);
}

Stage coarsest_lu_advance(Work *work, Amg *amg, double *growth)
{
    Stage stage = STAGE_MORE;
    Error reason;
    Status status = precond_advance(&amg->coarsest.lu, &stage, &reason);

    if (status == STATUS_NOT_SOLVED) {
        *growth = INFINITY;
        return STAGE_DONE;
    }
    if (status != STATUS_OK)
        *work->err = reason;
    if (work_adopt(work, status) && stage == STAGE_DONE)
        *growth = growth_of(work, amg);
    return stage;
}

void coarsest_lu_solve(const Amg *amg, bool adjoint, const Vector *b, const Vector *x)
{
    Vector wide_b = vector_columns(&amg->coarsest.b, 0, b->columns),
           wide_x = vector_columns(&amg->coarsest.x, 0, b->columns);

    vector_copy(&wide_b, b);
    (adjoint ? precond_apply_adjoint : precond_apply)(&amg->coarsest.lu, &wide_b, &wide_x);
    vector_copy(x, &wide_x);
}
