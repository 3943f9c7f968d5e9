/* A solve that only applies its preconditioner, a few columns in each step. */
#include "dist/linear/partition.h"
#include "dist/solver/solver_contents.h"

enum {
    COLUMNS_PER_STEP = 16
};

void application_check(Work *work, const Solver *solver, const Matrix *a, const SolveOptions *options)
{
    const Method *method = solver->choice.method;

    if (a->pattern->row_layout->size != a->pattern->column_layout->size || (method && method->least_squares))
        work_fail(work, STATUS_INVALID,
                  "a preconditioner is applied alone only for a square matrix, and not for least squares");
    if (options->use_guess)
        work_fail(work, STATUS_INVALID, "applying a preconditioner takes no guess");
}

Status application_step(Solve *solve, Error *err)
{
    Inverse inverse = {&solve->setup->precond, solve->setup->built_for, solve->options.operation};
    const Matrix *partitioned = solve->system->partitioned;
    int32_t left = solve->client_b.columns - solve->applied;
    int32_t count = left < COLUMNS_PER_STEP ? left : COLUMNS_PER_STEP;
    Vector given = vector_columns(&solve->client_b, solve->applied, count);
    Vector result = vector_columns(&solve->client_x, solve->applied, count);

    if (inverse.operation != OPERATION_NONE && !precond_has_adjoint(inverse.precond))
        return fail(err, STATUS_INVALID, "%s holds an inner solve, which is not linear and so has no transpose",
                    inverse.precond->type->name);
    if (inverse_reserve(&inverse, count, err) != STATUS_OK)
        return err->status;

    Work work = work_begin(solve->solver->group, err);
    Vector r = partitioned ? partition_vector_in(&work, partitioned, &given)
                           : vector_temporary(&work, given.layout, given.type, count);
    Vector z = partitioned ? vector_temporary(&work, r.layout, given.type, count) : result;

    if (!work_agree(&work))
        return work_finish(&work);
    if (!partitioned)
        vector_copy(&r, &given);
    inverse_apply(&inverse, &r, &z);
    if (partitioned)
        partition_vector_out(&work, partitioned, &z, &result);
    solve->applied += count;
    return work_finish(&work);
}
