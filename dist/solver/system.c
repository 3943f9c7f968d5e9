/* Makes one version of op(A) ready to be solved with. */
#include "dist/solver/system.h"

#include "dist/linear/partition.h"
#include "dist/linear/transpose.h"
#include "dist/ops/diagnosis.h"
#include "dist/solver/quality.h"

#include <math.h>

/* METIS may part the unknowns of one node, so blocks and coordinates keep the client's numbering. */
static void enter(Work *work, System *s, const Choice *choice, const SolverOptions *options, const Matrix *a)
{
    Matrix *twin = NULL;
    bool needs_nodes = choice->block_size > 1 || options->coordinates
                       || (choice->precond == &split_preconditioner && !options->fields);

    if (matrix_is_partitioned(a) && !needs_nodes) {
        s->partitioned = matrix_share(a);
        if (!work_adopt(work, partition_enter(a, &twin, work->err)))
            return;
    }
    work_adopt(work, matrix_transpose(twin ? twin : a, s->operation, &s->a, work->err));
    s->plain = twin ? twin : matrix_share(a);
}

static void choose_sign(Work *work, System *s)
{
    Diagnosis *d = &s->diagnosis;
    Matrix *a = s->iterated;

    s->sign = 1;
    if (d->negative_diagonals == 0 || d->negative_diagonals + d->zero_diagonals < a->pattern->row_layout->size)
        return;
    s->sign = -1;
    s->iterated = matrix_allocate(work, a->pattern, a->type);
    d->negative_diagonals = 0;
    if (work_ok(work))
        RUN_COLUMNS(work->device, a->type, axpby, a->pattern->stored, 1, NULL, .y = {s->iterated->values, 0},
                    .x = {a->values, 0}, .alpha = {-1, 0}, .x_type = a->type);
    matrix_release(a);
}

static Vector take_hint(Work *work, System *s, const Vector *given)
{
    if (!given)
        return (Vector){0};
    Vector from = s->partitioned ? partition_vector_in(work, s->partitioned, given) : *given;
    Vector hint = vector_temporary(work, s->a->pattern->column_layout, s->a->type, given->columns);

    if (work_ok(work))
        vector_copy(&hint, &from);
    return vector_keep(work, &s->holdings, hint);
}

/* Gram-Schmidt, done twice. Returns the part of the column's length that is left. */
static double orthonormalize(const Vector *basis, int32_t column)
{
    Vector v = vector_columns(basis, column, 1), earlier = vector_columns(basis, 0, column);
    double before, after;

    vector_norm(&v, &before);
    vector_project(&v, &earlier);
    vector_project(&v, &earlier);
    vector_norm(&v, &after);
    if (after == 0)
        return 0;
    vector_axpby(&v, (Number){1 / after, 0}, &v, (Number){0, 0});
    return after / before;
}

static void check_null_space(Work *work, const System *s)
{
    const Vector *basis = &s->hints.null_space;
    Vector image = vector_temporary(work, s->a->pattern->row_layout, s->a->type, 1);
    double tolerance = sqrt(scalar_epsilon(s->a->type)), norm;

    for (int32_t column = 0; column < basis->columns && work_agree(work); column++) {
        Vector v = vector_columns(basis, column, 1);

        if (orthonormalize(basis, column) < tolerance)
            work_fail(work, STATUS_INVALID, "column %d of the null space is zero, or a combination of those before it",
                      column);
        matrix_apply(s->a, &v, &image);
        vector_norm(&image, &norm);
        if (norm > 10 * tolerance * s->sent.largest_row)
            work_fail(work, STATUS_INVALID, "column %d of the null space is not in it: |Av| / |v| is %.1e", column,
                      norm);
    }
}

static Vector constant_vector(Work *work, System *s)
{
    Vector v = vector_temporary(work, s->a->pattern->column_layout, s->a->type, 1);

    if (work_ok(work))
        vector_fill(&v, (Number){1 / sqrt((double)v.layout->size), 0});
    return vector_keep(work, &s->holdings, v);
}

/* A constant on the rows with a zero diagonal, such as the pressure of an enclosed flow, if A takes it to zero. */
static Vector constant_multiplier(Work *work, System *s)
{
    const Matrix *a = s->a;
    Vector v = vector_temporary(work, a->pattern->column_layout, a->type, 1);
    Vector zero = vector_temporary(work, a->pattern->row_layout, a->type, 1);
    const void *diagonal = matrix_diagonal_values(work, a);
    Vector image = vector_temporary(work, a->pattern->row_layout, a->type, 1);
    Gauge gauge = gauge_create(work, a, NULL);

    RUN_TYPED(work, a->type, mark_zeros, a->pattern->row_layout->count, .y = v.dense.data, .x = diagonal,
              .value = 1 / sqrt((double)s->diagnosis.zero_diagonals));
    if (work_ok(work))
        vector_fill(&zero, (Number){0, 0});
    double error = gauge_residual(work, &gauge, &zero, (Norms){1, 1}, &v, &image, true).backward_error;

    return error <= 4 * scalar_epsilon(a->type) ? vector_keep(work, &s->holdings, v) : (Vector){0};
}

static void take_hints(Work *work, System *s, const SolverOptions *options)
{
    Hints *hints = &s->hints;

    hints->null_space = take_hint(work, s, options->null_space);
    hints->near_null = take_hint(work, s, options->near_null);
    hints->coordinates = take_hint(work, s, options->coordinates);
    hints->fields = take_hint(work, s, options->fields);
    if (options->null_space)
        check_null_space(work, s);
    else if (s->sent.hermitian && s->sent.zero_row_sums)
        hints->null_space = constant_vector(work, s);
    else if (s->sent.hermitian && s->sent.zero_diagonals > 0)
        hints->null_space = constant_multiplier(work, s);
}

static void build(Work *work, System *s, const Choice *choice, const SolverOptions *options, const Matrix *a)
{
    enter(work, s, choice, options, a);
    if (!work_ok(work))
        return;
    Vector sizes = diagnose_rows(work, s->a, &s->sent);

    s->diagnosis = s->sent;
    s->iterated = matrix_share(s->a);
    s->least_squares = !s->sent.square || (choice->method && choice->method->least_squares);
    if (!choice_is_plain(choice))
        weigh_equations(work, s, choice, &sizes);
    work_free(work, sizes.dense.data);
    if (!work_agree(work))
        return;
    if (!choice->precond
        && (!work_adopt(work, diagnose_structure(s->a, &s->diagnosis, work->err))
            || !work_adopt(work, diagnose_reach(s->a, &s->diagnosis, work->err))))
        return;
    choose_sign(work, s);
    if (s->least_squares)
        weigh_unknowns(work, s);
    take_hints(work, s, options);
    if (work_agree(work))
        s->ladder = ladder_for(choice, s->a, &s->diagnosis, s->column_spread);
}

Status system_create(const Choice *choice, const SolverOptions *options, const Matrix *a, Operation operation,
                     System **out, Error *err)
{
    Work work = work_begin(a->pattern->group, err);
    System *s = host_calloc(1, sizeof *s);

    if (s)
        *s = (System){work.group, 1, a->version, a->pattern->version, .operation = operation};
    else
        work_fail(&work, STATUS_NO_MEMORY, "no host memory for a solve");
    if (work_agree(&work) && s)
        build(&work, s, choice, options, a);
    if (work_finish(&work) == STATUS_OK)
        *out = s;
    else
        system_release(s);
    return work.status;
}

System *system_share(System *system)
{
    system->references++;
    return system;
}

void system_release(System *system)
{
    if (!system || --system->references > 0)
        return;
    matrix_release(system->partitioned);
    matrix_release(system->plain);
    matrix_release(system->a);
    matrix_release(system->iterated);
    matrix_release(system->adjoint);
    holdings_release(system->group->device, &system->holdings);
    host_free(system);
}
