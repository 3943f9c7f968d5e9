/* An attempt at least squares by LU: a solve of the augmented system, within the solve of the client's. */
#include "dist/ops/diagnosis.h"
#include "dist/solver/solver_contents.h"

#include <math.h>

void augmented_solve_forget(OperationCache *cache)
{
    solver_destroy(cache->augmented_solver);
    matrix_release(cache->augmented);
    cache->augmented_solver = NULL;
    cache->augmented = NULL;
}

/* Rows of very different weights need pivots from the whole column, which SuperLU takes within its limits. One plan
 * must solve every column, as the random one vouches only for the factors that solved it. */
static SolverOptions square_options(const Solve *solve, const Matrix *square, char *parameters, size_t size)
{
    Error unused;
    bool pivots = lu_check_size(square, parameters_top(&solve->solver->choice.parameters), true, &unused) == STATUS_OK;

    snprintf(parameters, size, "%s,matching=%s,lu_precision=full,stop=auto", solve->solver->parameters,
             pivots ? "on" : "off");
    return (SolverOptions){.method = "direct", .preconditioner = pivots ? "superlu" : "lu", .parameters = parameters};
}

static void find_square_system(Work *work, const Solve *solve, OperationCache *cache)
{
    char parameters[PARAMETERS_LENGTH_LIMIT + 64];

    if (cache->augmented && cache->augmented_version == solve->system->version)
        return;
    augmented_solve_forget(cache);
    cache->augmented_version = solve->system->version;
    cache->augmented = augmented_matrix(work, solve->system);
    if (work_agree(work)) {
        SolverOptions options = square_options(solve, cache->augmented, parameters, sizeof parameters);

        work_adopt(work, solver_create(work->group, &options, &cache->augmented_solver, work->err));
    }
    if (!work_ok(work))
        augmented_solve_forget(cache);
}

Status augmented_solve_begin(Solve *solve, Error *err)
{
    Work work = work_begin(solve->solver->group, err);
    OperationCache *cache = &solve->solver->caches[solve->system->operation];
    AugmentedSolve *augmented = &solve->augmented;
    bool solves = solve->report.column_count > 0;
    SolveOptions options = {.frugal = solve->options.frugal};

    find_square_system(&work, solve, cache);
    if (work_ok(&work) && solves)
        augmented->vectors =
            augmented_vectors(&work, &augmented->holdings, solve->system, cache->augmented, &solve->b, &solve->guess);
    if (work_agree(&work)
        && work_adopt(&work,
                      solve_begin(cache->augmented_solver, cache->augmented, solves ? &augmented->vectors.b : NULL,
                                  solves ? &augmented->vectors.x : NULL, &options, &augmented->solve, err))) {
        augmented->solve->rule.units = augmented->vectors.units;
        augmented->solve->rule.error_limit = 100 * scalar_epsilon(solve->matrix->type);
    }
    return work_finish(&work);
}

/* The factors are of use only if they have brought the residual down. */
static bool is_solved(const Answer *answer)
{
    const Quality *quality = &answer->best.quality;

    return answer->b_norms.sent == 0
           || (answer->best.trusted
               && quality->residual.scaled
                      <= fmax(answer->rule->rtol * answer->b_norms.scaled, 100 * quality->rounding.scaled));
}

Status augmented_solve_collect(Solve *solve, Error *err)
{
    Work work = work_begin(solve->solver->group, err);
    const Solve *inner = solve->augmented.solve;
    Vector solutions = augmented_unknowns(solve->system, &solve->augmented.vectors.x);
    Judge judge = judge_create(&work, solve->system, NULL, false);
    const Answer *probe = &inner->answers[solve->report.column_count];
    bool full_rank = is_solved(probe) && probe->best.error < 1e-3 && !answer_is_inconsistent(probe);

    for (int32_t i = 0; i < solve->report.column_count && work_agree(&work); i++) {
        Answer *answer = &solve->answers[i];
        Vector x = vector_columns(&solutions, i, 1);

        if (answer->history.report->reason != STOP_RUNNING)
            continue;
        answer->iterations = 1;
        history_add(&answer->history, NAN);
        vector_copy(&answer->trial, &x);
        answer_offer(&work, &judge, answer, inner->answers[i].best.error, full_rank && is_solved(&inner->answers[i]));
    }
    return work_finish(&work);
}

void augmented_solve_end(Solve *solve)
{
    solve_destroy(solve->augmented.solve);
    holdings_release(solve->solver->group->device, &solve->augmented.holdings);
    solve->augmented = (AugmentedSolve){0};
}
