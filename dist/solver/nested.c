/* An attempt at least squares by LU: a solve of the augmented system, within the solve of the client's. */
#include "dist/solver/diagnosis.h"
#include "dist/solver/state.h"

#include <math.h>

void nested_forget(Memory *memory)
{
    solver_destroy(memory->augmented_solver);
    matrix_release(memory->augmented);
    memory->augmented_solver = NULL;
    memory->augmented = NULL;
}

static void find_square_system(Work *work, const Solve *solve, Memory *memory)
{
    char parameters[PARAMETERS_LENGTH_LIMIT + 64];

    if (memory->augmented && memory->augmented_version == solve->system->version)
        return;
    nested_forget(memory);
    snprintf(parameters, sizeof parameters, "%s,matching=on,stop=auto", solve->solver->parameters);
    memory->augmented_version = solve->system->version;
    memory->augmented = augmented_matrix(work, solve->system);
    if (work_agree(work))
        work_adopt(work, solver_create(work->context, &(SolverOptions){.method = "direct", .parameters = parameters},
                                       &memory->augmented_solver, work->err));
    if (!work_ok(work))
        nested_forget(memory);
}

Status nested_begin(Solve *solve, Error *err)
{
    Work work = work_begin(solve->solver->context, err);
    Memory *memory = &solve->solver->memories[solve->system->operation];
    Nested *nested = &solve->nested;
    bool solves = solve->report.column_count > 0;
    SolveOptions options = {.frugal = solve->options.frugal};

    find_square_system(&work, solve, memory);
    if (work_ok(&work) && solves)
        nested->vectors =
            augmented_vectors(&work, &nested->holdings, solve->system, memory->augmented, &solve->b, &solve->guess);
    if (work_agree(&work)
        && work_adopt(&work,
                      solve_begin(memory->augmented_solver, memory->augmented, solves ? &nested->vectors.b : NULL,
                                  solves ? &nested->vectors.x : NULL, &options, &nested->solve, err))) {
        nested->solve->rule.units = nested->vectors.units;
        nested->solve->rule.error_limit = 100 * scalar_epsilon(solve->matrix->type);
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

Status nested_collect(Solve *solve, Error *err)
{
    Work work = work_begin(solve->solver->context, err);
    const Solve *inner = solve->nested.solve;
    Vector solutions = augmented_unknowns(solve->system, &solve->nested.vectors.x);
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

void nested_end(Solve *solve)
{
    solve_destroy(solve->nested.solve);
    holdings_release(solve->solver->context->device, &solve->nested.holdings);
    solve->nested = (Nested){0};
}
