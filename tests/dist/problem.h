/* Linear systems for the solver tests. Every rank holds all entries on the host, and recomputes residuals from them
 * with a plain loop. */
#ifndef TESTS_DIST_PROBLEM_H
#define TESTS_DIST_PROBLEM_H

#include "dist/solver/solver.h"
#include "tests/dist/fixtures.h"

typedef struct {
    Group *group;
    ScalarType type;
    int32_t rows, columns;
    Oracle a;
    Matrix *matrix;
} Problem;

Problem problem_begin(Group *group, ScalarType type, int32_t rows, int32_t columns);

/* Makes the matrix from p->a, which has each position at most once, and rounds p->a to the type. A later call makes a
 * new version on the same pattern. */
void problem_commit(Problem *p);
void problem_free(Problem *p);

/* These commit. The first stores the zeros of its row-major values only if asked. */
Problem problem_dense(Group *group, int32_t rows, int32_t columns, const double *values, bool zeros);
/* Diffusion on a grid, Hermitian with a complex type, plus `wind` times an upwind derivative, plus `shift` times I. */
Problem problem_grid(Group *group, ScalarType type, int32_t width, int32_t height, double wind, double shift);
/* One of client/cli/workloads.h. */
Problem problem_workload(Group *group, const char *name);

/* `values` is column-major; NULL gives seeded random ones. */
Vector *problem_vector(const Problem *p, int32_t rows, int32_t columns, const double *values, uint64_t seed);

bool problem_same_bits(const Vector *a, int32_t a_column, const Vector *b, int32_t b_column);
/* |b - op(A) x| / |b|. With `normal`, also |op(A)^H r| / (|A|_F |r|). */
double problem_residual(const Problem *p, Operation operation, const Vector *b, const Vector *x, int32_t column,
                        double *normal);

/* A finished solve. */
typedef struct {
    Solve *solve;
    Vector *x;
    const SolveReport *report;
} Solved;

Solver *problem_solver(const Problem *p, const char *method, const char *preconditioner, const char *parameters);
/* Begins it, with x = 0 or a copy of the guess. */
Solved solved_begin(const Problem *p, Solver *solver, const Vector *b, const Vector *guess, SolveOptions options);
void solved_wait(Solved *solved);
Solved problem_solve(const Problem *p, Solver *solver, const Vector *b, SolveOptions options);
/* With a solver of its own. */
Solved problem_solve_with(const Problem *p, const char *method, const char *preconditioner, const char *parameters,
                          const Vector *b, SolveOptions options);
/* Checks every column's report against the oracle, and that it converged. */
void solved_check(const Problem *p, const Solved *solved, const Vector *b, SolveOptions options);
/* NaN if the report has no such note. */
double solved_note(const Solved *solved, const char *key);
void solved_free(Solved *solved);

#endif
