/* Applies `split`: the fields' solvers side by side, one after another, or as the first of two stages. */
#include "dist/precond/compose/split.h"

Status split_reserve(void *state, int32_t columns, Error *err)
{
    Split *pc = state;
    const Matrix *a = pc->base.input->matrix;
    Work work = work_begin(pc->base.input->group, err);
    Holdings fresh = {0};
    Vector vectors[FIELD_LIMIT + 1][2] = {0};
    int32_t count = pc->labels.count;

    for (int32_t k = 0; k <= count && work_ok(&work); k++) {
        Preconditioner *solver = k < count ? &pc->fields[k].solver : &pc->whole;

        if (solver->type)
            work_adopt(&work, precond_reserve(solver, columns, err));
    }
    if (columns <= pc->base.reserved)
        return work_finish(&work);
    for (int32_t k = 0; k < count + (pc->kind == SPLIT_TWO_STAGE); k++) {
        Layout *layout = k < count ? pc->fields[k].field.layout : a->pattern->row_layout;

        for (int i = 0; i < (k < count ? 2 : 1); i++)
            vectors[k][i] = vector_keep(&work, &fresh, vector_temporary(&work, layout, a->type, columns));
    }
    if (precond_commit_workspace(&work, &pc->base, &fresh, columns) != STATUS_OK)
        return work.status;
    for (int32_t k = 0; k < count; k++) {
        pc->fields[k].r = vectors[k][0];
        pc->fields[k].z = vectors[k][1];
    }
    pc->r = vectors[count][0];
    return STATUS_OK;
}

static void add_field(const Field *field, double factor, const Vector *part, const Vector *whole)
{
    RUN_COLUMNS(field->layout->group->device, part->type, add_to_rows, field->layout->count, part->columns, NULL,
                .y = whole->dense, .x = part->dense, .index = field->rows, .factor = factor);
}

/* z_k += M_k^-1 r_k, or with `coupled`, M_k^-1 (r - A z)_k. MINRES needs a positive M_k even for a negative block. */
static void correct(const Split *pc, int32_t k, bool coupled, const Vector *r, const Vector *z)
{
    const SplitField *f = &pc->fields[k];
    Vector residual = vector_columns(&f->r, 0, r->columns), change = vector_columns(&f->z, 0, r->columns);

    field_take(&f->field, r, coupled ? &change : &residual);
    if (coupled)
        matrix_residual(f->equations, z, &change, &residual);
    precond_apply(&f->solver, &residual, &change);
    add_field(&f->field, pc->base.input->needs_hermitian ? 1 : f->sign, &change, z);
}

/* With the weights W and the pressure's columns P: p = (W A P)^-1 W r, and z = P p + M^-1 (r - A P p). */
static void apply_two_stages(const Split *pc, const Vector *r, Vector *z)
{
    const SplitField *f = &pc->fields[pc->special];
    Vector residual = vector_columns(&f->r, 0, r->columns), pressure = vector_columns(&f->z, 0, r->columns);
    Vector rest = vector_columns(&pc->r, 0, r->columns);

    matrix_apply(pc->reduced.weights, r, &residual);
    precond_apply(&f->solver, &residual, &pressure);
    if (f->sign < 0)
        vector_axpby(&pressure, (Number){0, 0}, &residual, (Number){-1, 0});
    matrix_residual(pc->reduced.columns, &pressure, r, &rest);
    precond_apply(&pc->whole, &rest, z);
    add_field(&f->field, 1, &pressure, z);
}

void split_apply(void *state, const Vector *r, Vector *z)
{
    const Split *pc = state;
    int32_t count = pc->labels.count, first = pc->kind == SPLIT_SCHUR ? pc->special : 0;
    bool coupled = pc->kind != SPLIT_ADDITIVE;

    if (pc->kind == SPLIT_TWO_STAGE) {
        apply_two_stages(pc, r, z);
        return;
    }
    vector_fill(z, (Number){0, 0});
    correct(pc, first, false, r, z);
    for (int32_t k = 0; k < count; k++)
        if (k != first)
            correct(pc, k, coupled, r, z);
    /* The way back makes a sweep symmetric. */
    for (int32_t k = count - 2; k >= 0 && coupled && pc->base.input->needs_hermitian; k--)
        correct(pc, k, true, r, z);
}
