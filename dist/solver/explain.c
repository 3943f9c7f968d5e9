/* Puts the outcome of a solve, and the diagnosis of a matrix, into words. */
#include "dist/ops/diagnosis.h"
#include "dist/solver/solver_contents.h"

#include <math.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void say(char text[ERROR_MESSAGE_SIZE], const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text + used, ERROR_MESSAGE_SIZE - used, format, arguments);
    va_end(arguments);
}

static const char *what_happened(StopReason reason)
{
    static const char *const phrases[] = {
        [STOP_MAX_ITERATIONS] = "reached its iteration limit",
        [STOP_STAGNATED] = "stagnated",
        [STOP_DIVERGED] = "diverged",
        [STOP_BREAKDOWN] = "broke down",
        [STOP_INDEFINITE_MATRIX] = "found that the matrix is not positive definite",
        [STOP_INDEFINITE_PRECONDITIONER] = "found that the preconditioner is not positive definite",
        [STOP_NOT_FINITE] = "overflowed",
        [STOP_INCONSISTENT] = "reached the least residual that any x has",
        [STOP_CANCELLED] = "was cancelled",
        [STOP_DEADLINE] = "ran past the deadline",
    };

    return (size_t)reason < COUNT_OF(phrases) && phrases[reason] ? phrases[reason] : "stopped";
}

void explain_attempt(const Solve *solve, Attempt *attempt)
{
    if (attempt->reason == STOP_SETUP_FAILED || attempt->reason == STOP_SINGULAR)
        say(attempt->message, "%s", solve->refusal.message);
    else if (!stop_is_success(attempt->reason))
        say(attempt->message, "%s with %s %s after %lld iterations, at a relative residual of %.1e", attempt->method,
            attempt->preconditioner, what_happened(attempt->reason), (long long)attempt->iterations,
            attempt->relative_residual);
}

static bool structurally_singular(const Solve *solve)
{
    const Diagnosis *d = &solve->system->diagnosis;

    return d->square && (d->empty_rows > 0 || (d->structural_rank >= 0 && d->structural_rank < solve->b.layout->size));
}

static bool was_tried(const Solve *solve, const Method *method)
{
    for (int32_t i = 0; i < solve->report.attempt_count; i++)
        if (solve->ladder.plans[i].method == method && solve->attempts[i].reason != STOP_SETUP_FAILED)
            return true;
    return false;
}

/* The reason that says most about a column that has failed. */
static StopReason settle(const Solve *solve, const Answer *answer)
{
    StopReason reason =
        answer->history.report->reason == STOP_RUNNING ? answer->best_outcome : answer->history.report->reason;

    if (answer_is_inconsistent(answer))
        return STOP_INCONSISTENT;
    if (answer->history.report->iterations >= solve->goal.total_limit)
        return STOP_MAX_ITERATIONS;
    if (answer_at_floor(answer) && !solve->singular && !structurally_singular(solve))
        return STOP_STAGNATED;
    if (reason == STOP_INCONSISTENT || reason == STOP_SETUP_FAILED || solve->system->least_squares)
        return reason;
    return solve->singular || structurally_singular(solve) || was_tried(solve, &direct_method) ? STOP_SINGULAR : reason;
}

static void explain_singular(const Solve *solve, char *text)
{
    const Diagnosis *d = &solve->system->diagnosis;

    if (d->empty_rows > 0)
        say(text, "The matrix is singular: %lld of its rows are zero.", (long long)d->empty_rows);
    else if (structurally_singular(solve))
        say(text, "The matrix is singular: its structural rank is %lld of %lld.", (long long)d->structural_rank,
            (long long)solve->b.layout->size);
    else if (solve->singular)
        say(text, "The matrix is singular: pivoted LU met a zero pivot.");
    else
        say(text, "The matrix is singular to working precision: even pivoted LU leaves a large residual.");
    say(text, " Check it for missing equations or boundary conditions, or try --method lsqr.");
}

static bool lacked_memory_for_factors(const Solve *solve)
{
    for (int32_t i = 0; i < solve->report.attempt_count; i++)
        if (solve->ladder.plans[i].condition == PLAN_FOR_MEMORY && solve->attempts[i].reason == STOP_SETUP_FAILED)
            return true;
    return false;
}

static void explain_iteration(const Solve *solve, StopReason reason, char *text)
{
    const Choice *choice = &solve->solver->choice;
    const Diagnosis *d = &solve->system->diagnosis;

    if (choice->method && choice->method->needs_hermitian && !d->hermitian)
        say(text, "The matrix is not symmetric or Hermitian, as %s needs. Try --method gmres or auto.",
            choice->method->name);
    else if (reason == STOP_INDEFINITE_MATRIX)
        say(text, "The matrix is indefinite or singular. Try --method minres or auto.");
    else if (reason == STOP_MAX_ITERATIONS)
        say(text, "Raise --max-iter%s.", choice->precond ? ", or try --pc auto" : "");
    else if (choice->method || choice->precond)
        say(text, "This choice does not suit the matrix. Try --method auto with --pc auto.");
    else if (d->square && lacked_memory_for_factors(solve))
        say(text, "A factorisation would solve it, but needs more memory than the daemon has. %s",
            d->hermitian && positive_diagonal(d)
                ? "For multigrid, give --coordinates or --near-null."
                : "For a system of several fields, try --pc split with --block-size or --fields.");
    else if (!d->square)
        say(text, "The matrix is too ill-conditioned for LSQR. Scale its rows and columns, or loosen --rtol.");
    else
        say(text, "The matrix is likely to be very ill-conditioned. Try "
                  "--pc ilut with a smaller drop and a larger fill.");
}

static void explain_cause(const Solve *solve, const Answer *answer, char *text)
{
    StopReason reason = answer->history.report->reason;
    ScalarType type = solve->matrix->type;

    if (reason == STOP_INCONSISTENT)
        say(text, "The system is inconsistent: the matrix is singular to this tolerance, and b is not in its range. "
                  "Correct b, or use --method lsqr for the least-squares solution.");
    else if (reason == STOP_SINGULAR)
        explain_singular(solve, text);
    else if (reason == STOP_STAGNATED && answer_at_floor(answer) && solve->rule.error_limit > 0)
        say(text,
            "The matrix is too ill-conditioned for %s: rounding allows no lower residual, and the error in x may be "
            "%.0e of it. Check for missing boundary conditions%s.",
            scalar_name(type), fmax(answer->best.error, answer->best.trusted ? 0 : 1),
            scalar_is_single(type) ? ", or use double precision" : "");
    else if (reason == STOP_STAGNATED && answer_at_floor(answer))
        say(text,
            "Rounding allows no less in %s: |A||x| + |b| is %.0e times |b|, so the matrix is too ill-conditioned for "
            "this tolerance. Loosen --rtol%s.",
            scalar_name(type), answer->best.quality.rounding.sent / scalar_epsilon(type) / answer->b_norms.sent,
            scalar_is_single(type) ? ", or use double precision" : "");
    else
        explain_iteration(solve, reason, text);
}

/* For a failure whose plain residual looks like a success. */
static void explain_unseen(const Solve *solve, const Answer *answer, char *text)
{
    if (answer_passes(answer))
        say(text, "The residual passes, but x may still be wrong; with --rtol the residual alone decides. ");
    else if (answer->history.report->relative_residual <= solve->rule.rtol)
        say(text, "Large rows hide the others: with each equation divided by its size, it is %.1e. ",
            answer->best.quality.residual.scaled / answer->b_norms.scaled);
}

static void explain_failure(Solve *solve, const Answer *answer)
{
    SolveReport *report = &solve->report;
    char *text = report->message;

    if (report->reason == STOP_CANCELLED || report->reason == STOP_DEADLINE) {
        say(text, "the solve %s after %lld iterations", what_happened(report->reason),
            answer ? (long long)answer->history.report->iterations : 0);
        return;
    }
    if (report->reason == STOP_SETUP_FAILED || !answer) {
        say(text, "%s", solve->refusal.message);
        return;
    }
    if (report->column_count > 1)
        say(text, "column %d (counting from 0): ", (int)(answer - solve->answers));
    if (report->attempt_count == 1 && report->reason == STOP_INCONSISTENT) /* however the iteration came to stop */
        say(text, "%s with %s reached a relative residual of %.1e at best. ", solve->attempts[0].method,
            solve->attempts[0].preconditioner, answer->history.report->relative_residual);
    else if (report->attempt_count == 1)
        say(text, "%s. ", solve->attempts[0].message);
    else
        say(text, "%d attempts reached a relative residual of %.1e at best. ", report->attempt_count,
            answer->history.report->relative_residual);
    explain_unseen(solve, answer, text);
    explain_cause(solve, answer, text);
}

/* Gives a column that no attempt has closed the success that it still deserves, or the reason for its failure. */
static void close_answer(Solve *solve, Answer *answer, bool interrupted)
{
    ColumnReport *report = answer->history.report;
    const Choice *choice = &solve->solver->choice;

    if (!interrupted && !stop_is_success(report->reason)) {
        StopReason success = answer_settle(answer, answer->factored || (!choice->method && !choice->precond));

        report->reason = success != STOP_RUNNING ? success : settle(solve, answer);
    }
    report->backward_error = answer->best.quality.backward_error;
    report->error_estimate = fmin(answer->best.error, DBL_MAX);
    history_close(&answer->history);
    if (answer->doubtful && !*solve->report.warning)
        say(solve->report.warning,
            "the residual passes, but the error in x may be %.0e of it: the matrix is singular in %s, or nearly%s. "
            "Check for missing boundary conditions, or give the null space",
            report->error_estimate, scalar_name(solve->matrix->type),
            answer->factored ? "" : ", or too hard for this method");
}

void explain_outcome(Solve *solve)
{
    SolveReport *report = &solve->report;
    bool interrupted = report->reason != STOP_RUNNING;
    const Answer *failed = NULL;

    if (report->column_count > 0)
        report->reason = STOP_CONVERGED;
    else if (!interrupted)
        report->reason = solve->attempts[report->attempt_count - 1].reason;
    for (int32_t i = 0; i < report->column_count; i++) {
        Answer *answer = &solve->answers[i];

        close_answer(solve, answer, interrupted);
        if (!failed && answer->history.report->reason != STOP_CONVERGED) {
            report->reason = answer->history.report->reason;
            failed = stop_is_success(report->reason) ? NULL : answer;
        }
    }
    report->converged = stop_is_success(report->reason);
    if (!report->converged)
        explain_failure(solve, failed);
}

static void explain_square(const Matrix *a, Diagnosis *d)
{
    long long rows = a->pattern->row_layout->size;
    char *text = d->summary;

    if (d->hermitian || d->symmetric)
        say(text, "%s", !scalar_is_complex(a->type) ? "Symmetric" : d->hermitian ? "Hermitian" : "Complex symmetric");
    else
        say(text, "%s", d->asymmetry < 0.1 ? "Nearly symmetric" : "Unsymmetric");
    if (d->zero_diagonals > 0)
        say(text, ", with %lld zeros on the diagonal.", (long long)d->zero_diagonals);
    else
        say(text, ", with a %s diagonal%s.",
            positive_diagonal(d)            ? "positive"
            : d->negative_diagonals == rows ? "negative"
                                            : "nonzero",
            d->dominant_rows == rows ? " that dominates every row" : "");
    if (d->structural_rank >= 0 && d->structural_rank < rows)
        say(text, " Singular: the structural rank is %lld of %lld.", (long long)d->structural_rank, rows);
    else if (d->zero_row_sums)
        say(text, " Singular: every row sums to zero.");
}

void explain_diagnosis(const Matrix *a, Diagnosis *diagnosis)
{
    if (diagnosis->square)
        explain_square(a, diagnosis);
    else
        say(diagnosis->summary, "Rectangular, so solved in the least-squares sense.");
    if (diagnosis->largest_row > 1e6 * diagnosis->smallest_row)
        say(diagnosis->summary, " Badly scaled: the norms of the rows run from %.0e to %.0e.", diagnosis->smallest_row,
            diagnosis->largest_row);
    say(diagnosis->summary, " auto starts with %s and %s.", diagnosis->method, diagnosis->preconditioner);
}
