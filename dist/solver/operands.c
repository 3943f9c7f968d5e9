/* A solve's vectors: bringing them into the system's numbering, judging them, and handing the answer back. */
#include "dist/linear/partition.h"
#include "dist/solver/solver_contents.h"

static Vector enter_numbering(Work *work, Solve *solve, const Vector *vector)
{
    const Matrix *partitioned = solve->system->partitioned;

    return partitioned ? vector_keep(work, &solve->holdings, partition_vector_in(work, partitioned, vector)) : *vector;
}

static Vector keep_alike(Work *work, Solve *solve, const Vector *model)
{
    return vector_keep(work, &solve->holdings, vector_temporary(work, model->layout, model->type, model->columns));
}

Status operands_prepare(Solve *solve, Error *err)
{
    Work work = work_begin(solve->solver->group, err);
    bool guessed = solve->options.use_guess;
    Judge judge;

    if (solve->report.column_count == 0)
        return STATUS_OK;
    solve->b = enter_numbering(&work, solve, &solve->client_b);
    solve->x = enter_numbering(&work, solve, &solve->client_x);

    Vector residuals = keep_alike(&work, solve, &solve->b), trials = keep_alike(&work, solve, &solve->x);

    if (guessed) {
        solve->guess = keep_alike(&work, solve, &solve->x);
        judge = judge_create(&work, solve->system, NULL, false);
    }
    for (int32_t i = 0; i < solve->report.column_count && work_agree(&work); i++) {
        Answer *answer = &solve->answers[i];

        answer->b = vector_columns(&solve->b, i, 1);
        answer->x = vector_columns(&solve->x, i, 1);
        answer->residual = vector_columns(&residuals, i, 1);
        answer->trial = vector_columns(&trials, i, 1);
        if (guessed) {
            answer->guess = vector_columns(&solve->guess, i, 1);
            vector_copy(&answer->guess, &answer->x);
        }
        answer_begin(&work, guessed ? &judge : NULL, answer);
    }
    return work_finish(&work);
}

Status operands_judge(Solve *solve, Error *err)
{
    Work work = work_begin(solve->solver->group, err);
    Judge judge = judge_create(&work, solve->system, &solve->setup->batch.krylov, setup_is_strong(solve->setup));

    for (int32_t i = solve->report.column_count - 1; i >= 0 && work_agree(&work); i--) {
        Answer *answer = &solve->answers[i];

        if (answer->history.report->reason == STOP_RUNNING && answer->outcome == STOP_RUNNING
            && answer->column.outcome != STOP_RUNNING)
            answer_end_round(&work, &judge, answer);
    }
    return work_finish(&work);
}

Status operands_deliver(Solve *solve, Error *err)
{
    Work work = work_begin(solve->solver->group, err);

    if (!solve->system->partitioned || solve->report.column_count == 0)
        return STATUS_OK;
    partition_vector_out(&work, solve->system->partitioned, &solve->x, &solve->client_x);
    return work_finish(&work);
}
