/* Linear systems for the solver tests, and the oracle for their residuals. */
#include "tests/dist/problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/arrays.h"

static Value rounded(ScalarType type, Value value)
{
    if (!scalar_is_complex(type))
        value = creal(value);
    return scalar_is_single(type) ? (Value)(float complex)value : value;
}

Problem problem_begin(Group *group, ScalarType type, int32_t rows, int32_t columns)
{
    return (Problem){group, type, rows, columns, .a = {.rows = rows, .columns = columns}};
}

static Rows own_rows(Work *work, Problem *p)
{
    Rows rows = {layout_default(work, p->rows), layout_default(work, p->columns), .type = SCALAR_C128};
    int32_t *row = work_host(work, p->a.count, sizeof *row), count = 0;
    int64_t *column = work_host(work, p->a.count, sizeof *column);
    Value *values = work_host(work, p->a.count, sizeof *values);

    for (Triplet *entry = p->a.entries; entry < p->a.entries + p->a.count; entry++) {
        entry->value = rounded(p->type, entry->value);
        if (layout_owner(rows.row_layout, entry->row) == p->group->rank) {
            row[count] = (int32_t)(entry->row - rows.row_layout->first);
            column[count] = entry->column;
            values[count++] = entry->value;
        }
    }
    int32_t *local = work_alloc(work, count, sizeof *local), *source = array_sequence(work, count);

    rows.ghosts = ghosts_find(work, rows.column_layout, work_upload(work, column, count, sizeof *column), count, local);
    rows.csr = csr_from_entries(work, rows.row_layout->count, rows.column_layout->count + rows.ghosts.count, count,
                                work_upload(work, row, count, sizeof *row), local, &source);
    rows.csr.values =
        array_gather(work, work_upload(work, values, count, sizeof *values), source, count, sizeof *values);
    return rows;
}

void problem_commit(Problem *p)
{
    Work work = work_begin(p->group, &check_error);
    Rows rows = own_rows(&work, p);
    Matrix *old = p->matrix;
    Matrix *new = old ? matrix_with_values(&work, old->pattern, p->type, rows.csr.values, rows.type)
                      : matrix_from_rows(&work, &rows, p->type, NULL);

    MUST(matrix_finish(&work, new, &p->matrix));
    matrix_release(old);
}

void problem_free(Problem *p)
{
    matrix_release(p->matrix);
    oracle_free(&p->a);
}

Problem problem_dense(Group *group, int32_t rows, int32_t columns, const double *values, bool zeros)
{
    Problem p = problem_begin(group, SCALAR_F64, rows, columns);

    for (int32_t i = 0; i < rows * columns; i++)
        if (zeros || values[i] != 0)
            oracle_push(&p.a, i / columns, i % columns, values[i]);
    problem_commit(&p);
    return p;
}

Problem problem_grid(Group *group, ScalarType type, int32_t width, int32_t height, double wind, double shift)
{
    Problem p = problem_begin(group, type, width * height, width * height);
    Value link = scalar_is_complex(type) ? -0.8 + 0.6 * I : -1;

    for (int32_t row = 0; row < p.rows; row++) {
        oracle_push(&p.a, row, row, (height > 1 ? 4 + row % 3 / 8.0 : 2) + wind + shift);
        if (row % width > 0) {
            oracle_push(&p.a, row, row - 1, link - wind);
            oracle_push(&p.a, row - 1, row, conj(link));
        }
        if (row >= width) {
            oracle_push(&p.a, row, row - width, -1);
            oracle_push(&p.a, row - width, row, -1);
        }
    }
    problem_commit(&p);
    return p;
}

Problem problem_workload(Group *group, const char *name)
{
    Oracle a = oracle_from_workload(name);
    Problem p = problem_begin(group, SCALAR_F64, (int32_t)a.rows, (int32_t)a.columns);

    p.a = a;
    problem_commit(&p);
    return p;
}

Vector *problem_vector(const Problem *p, int32_t rows, int32_t columns, const double *values, uint64_t seed)
{
    int64_t count = (int64_t)rows * columns;
    int parts = scalar_is_complex(p->type) ? 2 : 1;
    double *host = oracle_alloc(count, parts * sizeof *host);
    Vector *vector = NULL;

    for (int64_t i = 0; i < count * parts; i++)
        host[i] = !values ? random_real(&seed) : i % parts == 0 ? values[i / parts] : 0;
    MUST(vector_create(p->group, rows, columns, p->type, &vector, &check_error));
    MUST(vector_write(vector, 0, count, host, scalar_type_of(parts == 2, false), &check_error));
    free(host);
    return vector;
}

bool problem_same_bits(const Vector *a, int32_t a_column, const Vector *b, int32_t b_column)
{
    Value *first = vector_to_host(a), *second = vector_to_host(b);
    size_t rows = (size_t)a->layout->size;
    bool same = memcmp((char *)(first + a_column * rows), second + b_column * rows, rows * sizeof *first) == 0;

    free(first);
    free(second);
    return same;
}

static double length(const Value *values, int64_t count)
{
    double sum = 0;

    for (int64_t i = 0; i < count; i++)
        sum = hypot(sum, cabs(values[i]));
    return sum;
}

static Triplet applied(Triplet entry, Operation operation)
{
    if (operation == OPERATION_NONE)
        return entry;
    return (Triplet){entry.column, entry.row, operation == OPERATION_ADJOINT ? conj(entry.value) : entry.value};
}

double problem_residual(const Problem *p, Operation operation, const Vector *b, const Vector *x, int32_t column,
                        double *normal)
{
    int64_t rows = b->layout->size, columns = x->layout->size;
    Value *all_b = vector_to_host(b), *all_x = vector_to_host(x), *r = all_b + column * rows;
    Value *gradient = oracle_alloc(columns, sizeof *gradient);
    double b_norm = length(r, rows), a_norm = 0;

    for (int32_t i = 0; i < p->a.count; i++) {
        Triplet entry = applied(p->a.entries[i], operation);

        r[entry.row] -= entry.value * all_x[column * columns + entry.column];
    }
    for (int32_t i = 0; normal && i < p->a.count; i++) {
        Triplet entry = applied(p->a.entries[i], operation);

        gradient[entry.column] += conj(entry.value) * r[entry.row];
        a_norm = hypot(a_norm, cabs(entry.value));
    }
    double r_norm = length(r, rows);

    if (normal)
        *normal = length(gradient, columns) / (a_norm * r_norm);
    free(all_b);
    free(all_x);
    free(gradient);
    return b_norm > 0 ? r_norm / b_norm : r_norm;
}

Solver *problem_solver(const Problem *p, const char *method, const char *preconditioner, const char *parameters)
{
    Solver *solver = NULL;

    MUST(solver_create(p->group, &(SolverOptions){method, preconditioner, .parameters = parameters}, &solver,
                       &check_error));
    return solver;
}

Solved solved_begin(const Problem *p, Solver *solver, const Vector *b, const Vector *guess, SolveOptions options)
{
    Solved solved = {0};

    options.use_guess = guess != NULL;
    if (guess)
        MUST(vector_duplicate(guess, p->type, &solved.x, &check_error));
    else
        solved.x = problem_vector(p, options.operation == OPERATION_NONE ? p->columns : p->rows, b->columns, NULL, 99);
    MUST(solve_begin(solver, p->matrix, b, solved.x, &options, &solved.solve, &check_error));
    return solved;
}

void solved_wait(Solved *solved)
{
    while (!solve_done(solved->solve))
        MUST(solve_advance(solved->solve, 1, &check_error));
    solved->report = solve_report(solved->solve);
}

Solved problem_solve(const Problem *p, Solver *solver, const Vector *b, SolveOptions options)
{
    Solved solved = solved_begin(p, solver, b, NULL, options);

    solved_wait(&solved);
    return solved;
}

Solved problem_solve_with(const Problem *p, const char *method, const char *preconditioner, const char *parameters,
                          const Vector *b, SolveOptions options)
{
    Solver *solver = problem_solver(p, method, preconditioner, parameters);
    Solved solved = problem_solve(p, solver, b, options);

    solver_destroy(solver);
    return solved;
}

void solved_check(const Problem *p, const Solved *solved, const Vector *b, SolveOptions options)
{
    const SolveReport *report = solved->report;
    double noise = scalar_is_single(p->type) ? 1e-6 : 1e-12;
    double rtol = options.rtol > 0 ? options.rtol : scalar_is_single(p->type) ? 1e-5 : 1e-8;

    CHECK(report->converged, "%s with %s in %s: %s", report->method, report->preconditioner, scalar_name(p->type),
          report->message);
    for (int32_t i = 0; i < b->columns; i++) {
        double residual = problem_residual(p, options.operation, b, solved->x, i, NULL);
        double reported = report->columns[i].relative_residual;

        CHECK(residual <= rtol + noise && fabs(residual - reported) <= noise + 0.01 * residual,
              "%s with %s in %s: column %d has the residual %g, and reports %g", report->method, report->preconditioner,
              scalar_name(p->type), i, residual, reported);
    }
}

double solved_note(const Solved *solved, const char *key)
{
    for (int32_t i = 0; i < solved->report->notes.count; i++)
        if (strcmp(solved->report->notes.items[i].key, key) == 0)
            return solved->report->notes.items[i].value;
    return NAN;
}

void solved_free(Solved *solved)
{
    solve_destroy(solved->solve);
    vector_release(solved->x);
}
