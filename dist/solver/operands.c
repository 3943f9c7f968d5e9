/* A solve's vectors: bringing them into the system's numbering, measuring them, and handing the answer back. */
#include "dist/partition.h"
#include "dist/solver/diagnosis.h"
#include "dist/solver/state.h"

#include <math.h>

static Vector enter_numbering(Work *work, Solve *solve, const Vector *vector)
{
    const Matrix *partitioned = solve->system->partitioned;

    return partitioned ? vector_keep(work, &solve->holdings, partition_vector_in(work, partitioned, vector)) : *vector;
}

/* The length of b's part in the null space of a Hermitian matrix, unless rounding explains it. */
static double find_gap(const System *system, const Column *column)
{
    const Vector *basis = &system->hints.null_space;
    double gap = 0;

    for (int32_t i = 0; system->diagnosis.hermitian && i < basis->columns; i++) {
        Vector direction = vector_columns(basis, i, 1);
        Number product;

        vector_dot(&direction, &column->b, &product);
        gap = hypot(gap, hypot(product.re, product.im));
    }
    return gap > 10 * scalar_epsilon(column->b.type) * column->b_norm ? gap : 0;
}

static void measure(const Solve *solve, Column *column, const Vector *scratch)
{
    vector_norm(&column->b, &column->b_norm);
    column->first = column->b_norm;
    if (column->b_norm == 0) {
        vector_fill(&column->x, (Number){0, 0});
    } else if (column->guess.columns > 0) {
        matrix_residual(solve->system->a, &column->x, &column->b, scratch);
        vector_norm(scratch, &column->first);
    }
    column->target = fmax(solve->options.rtol * column->b_norm, solve->options.atol);
    column->gap = solve->goal.accepts_least_squares ? 0 : find_gap(solve->system, column);
    column->best = column->first = isfinite(column->first) ? column->first : DBL_MAX;
    column_report_residual(column, column->best);
    column_close_history(column);
    if (column->best <= column->target && isfinite(column->target))
        column->report->reason = STOP_CONVERGED;
}

Status operands_prepare(Solve *solve, Error *err)
{
    Work work = work_begin(solve->solver->context, err);
    Vector guess = {0}, scratch = {0};

    if (solve->report.column_count == 0)
        return STATUS_OK;
    solve->b = enter_numbering(&work, solve, &solve->client_b);
    solve->x = enter_numbering(&work, solve, &solve->client_x);
    if (solve->options.use_guess && work_ok(&work)) {
        guess = vector_temporary(&work, solve->x.layout, solve->x.type, solve->x.columns);
        scratch = vector_temporary(&work, solve->b.layout, solve->b.type, 1);
        vector_keep(&work, &solve->holdings, guess);
    }
    if (!work_agree(&work))
        return work_finish(&work);
    for (int32_t i = 0; i < solve->report.column_count; i++) {
        Column *column = &solve->columns[i];

        column->b = vector_columns(&solve->b, i, 1);
        column->x = vector_columns(&solve->x, i, 1);
        if (solve->options.use_guess) {
            column->guess = vector_columns(&guess, i, 1);
            vector_copy(&column->guess, &column->x);
        }
        measure(solve, column, &scratch);
    }
    return work_finish(&work);
}

static void judge_quality(Work *work, const Matrix *a, const Matrix *magnitudes, Column *column)
{
    Quality quality = solution_quality(work, a, magnitudes, &column->b, &column->x);

    column->report->backward_error = quality.backward_error;
    column->rounding = quality.rounding;
}

/* Where rounding error exceeds the target, a residual can pass by luck. A huge x for a singular matrix often does. */
static void confirm(Work *work, const Matrix *a, const Matrix *magnitudes, Column *column)
{
    double residual = accurate_residual_norm(work, a, &column->b, &column->x);

    if (!work_ok(work))
        return;
    column->best = column->lowest = residual;
    if (column->outcome == STOP_CONVERGED && residual > column->target)
        column->outcome = STOP_STAGNATED;
    if (residual <= column->first || column->outcome == STOP_LEAST_SQUARES)
        return;
    if (column->guess.columns > 0)
        vector_copy(&column->x, &column->guess);
    else
        vector_fill(&column->x, (Number){0, 0});
    column->best = column->first;
    judge_quality(work, a, magnitudes, column);
}

Status operands_assess(Solve *solve, Error *err)
{
    Work work = work_begin(solve->solver->context, err);
    Matrix *magnitudes = NULL;

    for (int32_t i = 0; i < solve->report.column_count && work_ok(&work); i++) {
        Column *column = &solve->columns[i];

        if (column->b_norm == 0 || (column->rounding > 0 && !column->gave_best))
            continue;
        if (!magnitudes)
            magnitudes = matrix_magnitudes(&work, solve->system->a);
        judge_quality(&work, solve->system->a, magnitudes, column);
        if (column->gave_best && column->rounding > fmax(column->target, column->best))
            confirm(&work, solve->system->a, magnitudes, column);
    }
    matrix_release(magnitudes);
    return work_finish(&work);
}

Status operands_deliver(Solve *solve, Error *err)
{
    Work work = work_begin(solve->solver->context, err);

    if (!solve->system->partitioned || solve->report.column_count == 0)
        return STATUS_OK;
    partition_vector_out(&work, solve->system->partitioned, &solve->x, &solve->client_x);
    return work_finish(&work);
}
