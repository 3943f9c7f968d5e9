/* The preconditioner approximates the inverse of s W A. So M^-1 s W stands for A^-1, and s W M^-H for A^-H. The
 * transpose is the adjoint between two conjugations. */
#include "dist/solver/inverse.h"

#include "dist/precond/compose/nesting.h"
#include "dist/precond/support.h"

bool precond_has_adjoint(const Preconditioner *precond)
{
    Error unused;

    return pairing_check(&bicg_method, precond->type, precond->input.parameters, &unused) == STATUS_OK;
}

Status inverse_reserve(const Inverse *inverse, int32_t columns, Error *err)
{
    if (inverse->operation != OPERATION_NONE && precond_prepare_adjoint(inverse->precond, err) != STATUS_OK)
        return err->status;
    return precond_reserve(inverse->precond, columns, err);
}

/* y = sign x / weights, perhaps conjugated. */
static void divide(const Vector *y, const Vector *x, double sign, const void *weights, bool conjugates)
{
    RUN_COLUMNS(y->layout->group->device, y->type, unweigh_rows, y->layout->count, y->columns, NULL, .y = y->dense,
                .x = x->dense, .weights = weights, .sign = sign, .conjugates = conjugates);
}

static void weigh(const System *system, const Vector *v, bool conjugates)
{
    if (system->weighting == WEIGHTS_IN_MATRIX)
        RUN_COLUMNS(system->group->device, v->type, scale_rows, v->layout->count, v->columns, NULL, .y = v->dense,
                    .x = v->dense, .factors = system->weights);
    if (system->sign < 0 || conjugates)
        divide(v, v, system->sign, NULL, conjugates);
}

void inverse_apply(const Inverse *inverse, const Vector *r, Vector *z)
{
    bool conjugates = inverse->operation == OPERATION_TRANSPOSE && scalar_is_complex(r->type);

    if (inverse->precond->type == &none_preconditioner) {
        vector_copy(z, r);
    } else if (inverse->operation == OPERATION_NONE) {
        weigh(inverse->system, r, false);
        precond_apply(inverse->precond, r, z);
    } else {
        if (conjugates)
            divide(r, r, 1, NULL, true);
        precond_apply_adjoint(inverse->precond, r, z);
        weigh(inverse->system, z, conjugates);
    }
}

typedef struct {
    PrecondBase base;
    Vector r;
} Borrowed;

static Status borrowed_create(const PrecondInput *input, void **state, Error *err)
{
    Work work = work_begin(input->group, err);

    precond_allocate(&work, input, sizeof(Borrowed), state);
    return work_finish(&work);
}

static Status borrowed_reserve(void *state, int32_t columns, Error *err)
{
    Borrowed *pc = state;
    const PrecondInput *input = pc->base.input;
    Status status = inverse_reserve(input->lender, columns, err);

    if (status != STATUS_OK || columns <= pc->base.reserved)
        return status;

    Work work = work_begin(input->group, err);
    Holdings fresh = {0};
    Vector r = vector_keep(&work, &fresh,
                           vector_temporary(&work, input->matrix->pattern->row_layout, input->matrix->type, columns));

    if (precond_commit_workspace(&work, &pc->base, &fresh, columns) == STATUS_OK)
        pc->r = r;
    return work.status;
}

/* The borrower's system has weights and a sign of its own. */
static void borrowed_apply(void *state, const Vector *r, Vector *z)
{
    const Borrowed *pc = state;
    const PrecondInput *input = pc->base.input;
    Vector plain = vector_columns(&pc->r, 0, r->columns);

    divide(&plain, r, input->origin.sign, input->origin.weights, false);
    inverse_apply(input->lender, &plain, z);
}

static void borrowed_describe(const void *state, Notes *notes)
{
    const Inverse *inverse = ((const Borrowed *)state)->base.input->lender;

    precond_describe(inverse->precond, notes);
    if (inverse->operation == OPERATION_ADJOINT)
        notes->facts.determinant_angle *= -1;
}

const PrecondType borrowed_preconditioner = {
    .name = "borrowed",
    .create = borrowed_create,
    .reserve = borrowed_reserve,
    .apply = borrowed_apply,
    .memory = precond_base_memory,
    .describe = borrowed_describe,
    .destroy = precond_base_destroy,
};
