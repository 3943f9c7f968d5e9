/* Weighs a system's equations and unknowns, so that their units decide nothing. */
#include "dist/solver/system.h"

#include "dist/linear/transpose.h"
#include "dist/ops/diagnosis.h"
#include "dist/ops/modify.h"

#include <math.h>

/* Of the largest row over the smallest. */
static const double EVEN_SPREAD = 4, WIDE_SPREAD = 100;

/* Scaled rows suit a preconditioner better, unless they spoil a symmetry. */
static void try_weights_in_matrix(Work *work, System *s, bool always)
{
    Vector weights = {s->a->pattern->row_layout, s->a->type, 1, {s->weights, 0}};
    Matrix *scaled = NULL;
    Diagnosis diagnosis;

    if (!work_agree(work) || !work_adopt(work, matrix_scale(s->a, (Number){1, 0}, &weights, NULL, &scaled, work->err)))
        return;
    if (work_adopt(work, diagnose(scaled, &diagnosis, work->err))
        && (always || diagnosis.asymmetry < s->sent.asymmetry || s->sent.asymmetry > 0.3)) {
        matrix_release(s->iterated);
        s->iterated = matrix_share(scaled);
        s->diagnosis = diagnosis;
        s->weighting = WEIGHTS_IN_MATRIX;
    }
    matrix_release(scaled);
}

void weigh_equations(Work *work, System *s, const Choice *choice, const Vector *sizes)
{
    bool unpreconditioned =
        choice->precond == &none_preconditioner && choice->method && !choice->method->needs_hermitian;
    const Diagnosis *d = &s->sent;
    int32_t count = s->a->pattern->row_layout->count;

    /* Weights on both sides of 1 leave the most room in the type. */
    s->row_size = d->largest_row > 0 ? sqrt(d->largest_row) * sqrt(d->smallest_row) : 1;
    s->weights = work_keep(work, &s->holdings, work_alloc(work, count, scalar_size(s->a->type)));
    RUN_TYPED(work, s->a->type, weigh_rows, count, .weights = s->weights, .sizes = sizes->dense.data,
              .middle = s->row_size);
    if (s->least_squares || row_spread(d) <= EVEN_SPREAD)
        return;
    s->weighting = WEIGHTS_IN_NORM;
    if (row_spread(d) > WIDE_SPREAD && (unpreconditioned || (!d->symmetric && d->asymmetry > 0.01)))
        try_weights_in_matrix(work, s, unpreconditioned);
}

void weigh_unknowns(Work *work, System *s)
{
    ScalarType type = s->a->type;
    int32_t count = s->a->pattern->column_layout->count;
    Diagnosis columns;

    if (!work_agree(work)
        || !work_adopt(work, matrix_transpose(s->iterated, OPERATION_ADJOINT, &s->adjoint, work->err)))
        return;
    Vector sizes = diagnose_rows(work, s->adjoint, &columns);

    s->units = work_keep(work, &s->holdings, sizes.dense.data);
    s->inverse_units = work_keep(work, &s->holdings, work_alloc(work, count, scalar_size(type)));
    RUN_TYPED(work, type, weigh_rows, count, .weights = s->inverse_units, .sizes = s->units, .middle = 1);
    s->column_spread = row_spread(&columns);
}
