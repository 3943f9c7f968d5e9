/* The diagonal preconditioners: none, and Jacobi, which can also divide by the norms of the rows or the columns. */
#include "dist/linear/transpose.h"
#include "dist/precond/support.h"

#define DIVISORS "diagonal|rows|columns"
typedef enum {
    DIVISOR_DIAGONAL,
    DIVISOR_ROWS,
    DIVISOR_COLUMNS,
} Divisor;

typedef struct {
    PrecondBase base;
    void *inverse, *conjugate; /* NULL for the identity */
} Diagonal;

static const Parameter PARAMETERS[] = {{.key = "jacobi", .choices = DIVISORS}, {0}};

static void *norms_of_rows(Work *work, const Matrix *a, Operation operation)
{
    Matrix *operand = NULL;

    if (!work_agree(work) || !work_adopt(work, matrix_transpose(a, operation, &operand, work->err)))
        return NULL;
    Rows rows = matrix_rows(work, operand);
    void *norms = work_alloc(work, rows.csr.rows, scalar_size(a->type));

    RUN_TYPED(work, a->type, row_lengths, rows.csr.rows, .csr = rows.csr, .lengths = norms);
    matrix_release(operand);
    return norms;
}

static void invert(Work *work, Diagonal *d)
{
    const PrecondInput *input = d->base.input;
    const Matrix *a = input->matrix;
    int32_t count = a->pattern->column_layout->count, *marker = search_begin(work);
    Divisor divisor = input->diagnosis->square ? (Divisor)parameter_choice(input->parameters, "jacobi", DIVISORS, 0)
                                               : DIVISOR_COLUMNS;
    const void *from = divisor == DIVISOR_DIAGONAL
                           ? matrix_diagonal_values(work, a)
                           : norms_of_rows(work, a, divisor == DIVISOR_ROWS ? OPERATION_NONE : OPERATION_TRANSPOSE);

    RUN_TYPED(work, a->type, invert_diagonal, count, .inverse = d->inverse, .from = from,
              .positive = input->needs_hermitian, .first_zero = marker);
    if (d->conjugate != d->inverse && work_ok(work))
        RUN_COLUMNS(work->device, a->type, conjugate_copy, count, 1, NULL, .y = {d->conjugate, 0},
                    .x = {d->inverse, 0});
    if (divisor == DIVISOR_DIAGONAL && input->diagnosis->zero_diagonals > 0)
        refuse_marked_row(work, input, marker, "Jacobi: the diagonal is zero in",
                          ". Try --pc ilut, --pc schur or --pc auto");
}

static Status jacobi_create(const PrecondInput *input, void **state, Error *err)
{
    Work work = work_begin(input->group, err);
    Diagonal *d = precond_allocate(&work, input, sizeof *d, state);
    int32_t count = input->matrix->pattern->column_layout->count;
    ScalarType type = input->matrix->type;

    if (d) {
        d->inverse = d->conjugate = dense_keep(&work, &d->base.holdings, count, 1, type).data;
        if (scalar_is_complex(type))
            d->conjugate = dense_keep(&work, &d->base.holdings, count, 1, type).data;
        invert(&work, d);
    }
    return work_finish(&work);
}

static Status jacobi_refresh(void *state, Error *err)
{
    Diagonal *d = state;
    Work work = work_begin(d->base.input->group, err);

    invert(&work, d);
    return work_finish(&work);
}

static void scale(const void *factors, const Vector *r, const Vector *z)
{
    if (factors)
        RUN_COLUMNS(r->layout->group->device, r->type, scale_rows, r->layout->count, r->columns, NULL, .y = z->dense,
                    .x = r->dense, .factors = factors);
    else
        vector_copy(z, r);
}

static void diagonal_apply(void *state, const Vector *r, Vector *z)
{
    scale(((const Diagonal *)state)->inverse, r, z);
}

static void diagonal_apply_adjoint(void *state, const Vector *r, Vector *z)
{
    scale(((const Diagonal *)state)->conjugate, r, z);
}

static const void *diagonal_entries(const void *state)
{
    return ((const Diagonal *)state)->inverse;
}

static Status none_create(const PrecondInput *input, void **state, Error *err)
{
    Work work = work_begin(input->group, err);

    precond_allocate(&work, input, sizeof(Diagonal), state);
    return work_finish(&work);
}

#define DIAGONAL_FUNCTIONS \
    .rectangular = true, .apply = diagonal_apply, .apply_adjoint = diagonal_apply_adjoint, \
    .diagonal = diagonal_entries, .memory = precond_base_memory, .destroy = precond_base_destroy

const PrecondType none_preconditioner = {.name = "none", .create = none_create, DIAGONAL_FUNCTIONS};

const PrecondType jacobi_preconditioner = {
    .name = "jacobi", .parameters = PARAMETERS, .create = jacobi_create, .refresh = jacobi_refresh, DIAGONAL_FUNCTIONS};
