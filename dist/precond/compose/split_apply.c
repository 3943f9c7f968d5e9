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
    for (int32_t k = 0; k <= count; k++) {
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

/* The fields in the order in which they are corrected, and how many corrections that makes. */
static int32_t sweep_order(const Split *pc, int32_t order[2 * FIELD_LIMIT])
{
    int32_t count = pc->labels.count, length = 0;

    order[length++] = pc->kind == SPLIT_SCHUR ? pc->special : 0;
    for (int32_t k = 0; k < count; k++)
        if (k != order[0])
            order[length++] = k;
    /* The way back makes a sweep symmetric. */
    for (int32_t k = count - 2; k >= 0 && pc->kind != SPLIT_ADDITIVE && pc->base.input->needs_hermitian; k--)
        order[length++] = k;
    return length;
}

void split_apply(void *state, const Vector *r, Vector *z)
{
    const Split *pc = state;
    int32_t order[2 * FIELD_LIMIT];

    if (pc->kind == SPLIT_TWO_STAGE) {
        apply_two_stages(pc, r, z);
        return;
    }
    vector_fill(z, (Number){0, 0});
    for (int32_t i = 0, length = sweep_order(pc, order); i < length; i++)
        correct(pc, order[i], i > 0 && pc->kind != SPLIT_ADDITIVE, r, z);
}

Status split_prepare_adjoint(void *state, Error *err)
{
    Split *pc = state;
    Work work = work_begin(pc->base.input->group, err);

    for (int32_t k = 0; k <= pc->labels.count; k++) {
        Preconditioner *solver = k < pc->labels.count ? &pc->fields[k].solver : &pc->whole;

        if (solver->type && work_agree(&work))
            work_adopt(&work, precond_prepare_adjoint(solver, err));
    }
    for (int32_t k = 0; k < pc->labels.count && (pc->kind == SPLIT_MULTIPLICATIVE || pc->kind == SPLIT_SCHUR); k++)
        block_prepare_adjoint(&work, pc->fields[k].equations);
    if (pc->kind == SPLIT_TWO_STAGE) {
        block_prepare_adjoint(&work, pc->reduced.weights);
        block_prepare_adjoint(&work, pc->reduced.columns);
    }
    return work_finish(&work);
}

/* z = M^-H r first, and then z += W' (W A P)^-H (P' r - (A P)' z). */
static void apply_two_stages_adjoint(const Split *pc, const Vector *r, Vector *z)
{
    const SplitField *f = &pc->fields[pc->special];
    Vector residual = vector_columns(&f->r, 0, r->columns), pressure = vector_columns(&f->z, 0, r->columns);

    precond_apply_adjoint(&pc->whole, r, z);
    field_take(&f->field, r, &pressure);
    matrix_residual(block_adjoint(pc->reduced.columns), z, &pressure, &residual);
    precond_apply_adjoint(&f->solver, &residual, &pressure);
    matrix_apply_fused(block_adjoint(pc->reduced.weights),
                       &(Multiply){.columns = r->columns,
                                   .y = z->dense,
                                   .x = pressure.dense,
                                   .z = z->dense,
                                   .alpha = {f->sign, 0},
                                   .beta = {1, 0}},
                       NULL);
}

/* The same corrections in reverse. A field's equations are columns of A', so each correction updates the residual. */
void split_apply_adjoint(void *state, const Vector *r, Vector *z)
{
    const Split *pc = state;
    Vector rest = vector_columns(&pc->r, 0, r->columns);
    int32_t order[2 * FIELD_LIMIT];

    if (pc->kind == SPLIT_TWO_STAGE) {
        apply_two_stages_adjoint(pc, r, z);
        return;
    }
    vector_fill(z, (Number){0, 0});
    vector_copy(&rest, r);
    for (int32_t i = sweep_order(pc, order) - 1; i >= 0; i--) {
        const SplitField *f = &pc->fields[order[i]];
        Vector residual = vector_columns(&f->r, 0, r->columns), change = vector_columns(&f->z, 0, r->columns);
        double sign = pc->base.input->needs_hermitian ? 1 : f->sign;

        field_take(&f->field, &rest, &residual);
        precond_apply_adjoint(&f->solver, &residual, &change);
        add_field(&f->field, sign, &change, z);
        if (i > 0 && pc->kind != SPLIT_ADDITIVE)
            matrix_apply_fused(block_adjoint(f->equations),
                               &(Multiply){.columns = r->columns,
                                           .y = rest.dense,
                                           .x = change.dense,
                                           .z = rest.dense,
                                           .alpha = {-sign, 0},
                                           .beta = {1, 0}},
                               NULL);
    }
}
