/* Puts a solve's report and a matrix's diagnosis into the forms that clients read. */
#include "daemon/state/report.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "rpc/text.h"
#include "rpc/wire.h"

enum {
    REPORT_BYTES = 16 << 20,
    HISTORY_POINTS = 1 << 16, /* of all columns together, so that the report fits a reply */
};

static char *text_or_empty(const char *text)
{
    return (char *)(text ? text : "");
}

/* A message may have been cut in the middle of a character. */
static char *clean_copy(Arena *arena, const char *text)
{
    char *copy = arena_text(arena, text);

    if (copy)
        text_clean(copy);
    return text_or_empty(copy);
}

/* A real determinant's sign has no imaginary part, not even from rounding. */
static bool add_facts(Arena *arena, const MatrixFacts *facts, Sparsed__MatrixFacts **out)
{
    if (!facts->known)
        return true;

    Sparsed__MatrixFacts *message = *out = arena_message(arena, &sparsed__matrix_facts__descriptor);
    Sparsed__Number *sign = arena_message(arena, &sparsed__number__descriptor);
    double angle = facts->determinant_angle;

    if (!message || !sign)
        return false;
    sign->re = facts->singular ? 0 : cos(angle);
    sign->im = facts->singular || fabs(angle) == M_PI ? 0 : sin(angle);
    message->determinant_sign = sign;
    message->log_determinant = facts->log_determinant;
    message->n_inertia = facts->has_inertia ? COUNT_OF(facts->inertia) : 0;
    message->inertia = (int64_t *)facts->inertia;
    return true;
}

static Sparsed__ColumnReport *column_message(Arena *arena, const ColumnReport *column, size_t most_points)
{
    Sparsed__ColumnReport *message = arena_message(arena, &sparsed__column_report__descriptor);
    size_t given = (size_t)column->history_count, count = given < most_points ? given : most_points;
    double *history = arena_alloc(arena, count * sizeof *history);
    int64_t *iterations = arena_alloc(arena, count * sizeof *iterations);

    if (!message || !history || !iterations || !add_facts(arena, &column->facts, &message->facts))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const HistoryPoint *point = &column->history[i ? i * (given - 1) / (count - 1) : 0];

        history[i] = point->relative_residual;
        iterations[i] = point->iteration;
    }
    message->converged = stop_is_success(column->reason);
    message->reason = (char *)stop_name(column->reason);
    message->iterations = column->iterations;
    message->residual = column->residual;
    message->relative_residual = column->relative_residual;
    message->backward_error = column->backward_error;
    message->error_estimate = column->error_estimate;
    message->n_history = message->n_history_iterations = count;
    message->history = history;
    message->history_iterations = iterations;
    return message;
}

static Sparsed__Attempt *attempt_message(Arena *arena, const Attempt *attempt)
{
    Sparsed__Attempt *message = arena_message(arena, &sparsed__attempt__descriptor);

    if (!message)
        return NULL;
    message->method = text_or_empty(attempt->method);
    message->preconditioner = text_or_empty(attempt->preconditioner);
    message->parameters = text_or_empty(attempt->parameters);
    message->reason = (char *)stop_name(attempt->reason);
    message->iterations = attempt->iterations;
    message->relative_residual = attempt->relative_residual;
    message->setup_seconds = attempt->setup_seconds;
    message->solve_seconds = attempt->solve_seconds;
    message->message = clean_copy(arena, attempt->message);
    return message;
}

/* JSON has no NaN or infinity. */
static json_t *json_figure(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && fabs(value) < 0x1p53 ? json_integer((json_int_t)value) : json_real(value);
}

static char *json_text(json_t *json)
{
    char *text = json ? json_dumps(json, JSON_REAL_PRECISION(12)) : NULL;

    json_decref(json);
    return text;
}

static char *notes_text(const Notes *notes)
{
    json_t *object = json_object();

    for (int32_t i = 0; i < notes->count; i++)
        json_object_set_new(object, notes->items[i].key, json_figure(notes->items[i].value));
    return json_text(object);
}

static bool add_lists(Arena *arena, const SolveReport *report, Sparsed__Report *message)
{
    message->n_columns = (size_t)report->column_count;
    message->n_attempts = (size_t)report->attempt_count;
    message->columns = arena_alloc(arena, message->n_columns * sizeof(void *));
    message->attempts = arena_alloc(arena, message->n_attempts * sizeof(void *));
    if (!message->columns || !message->attempts)
        return false;
    for (size_t i = 0; i < message->n_columns; i++) {
        message->residual = fmax(message->residual, report->columns[i].residual);
        if (!(message->columns[i] = column_message(arena, &report->columns[i], HISTORY_POINTS / message->n_columns)))
            return false;
    }
    for (size_t i = 0; i < message->n_attempts; i++)
        if (!(message->attempts[i] = attempt_message(arena, &report->attempts[i])))
            return false;
    return true;
}

uint8_t *report_pack(const SolveReport *report, const char *backend, size_t *size)
{
    Sparsed__Report message = SPARSED__REPORT__INIT;
    Arena arena = {.limit = REPORT_BYTES};
    uint8_t *packed = NULL;

    message.converged = report->converged;
    message.reason = (char *)stop_name(report->reason);
    message.iterations = report->iterations;
    message.relative_residual = report->relative_residual;
    message.backward_error = report->backward_error;
    message.error_estimate = report->error_estimate;
    message.method = text_or_empty(report->method);
    message.preconditioner = text_or_empty(report->preconditioner);
    message.backend = (char *)backend;
    message.reused = (char *)reuse_name(report->reused);
    message.setup_seconds = report->setup_seconds;
    message.solve_seconds = report->solve_seconds;
    message.batch_columns = report->batch_width;
    message.message = clean_copy(&arena, report->message);
    message.warning = clean_copy(&arena, report->warning);
    message.details = notes_text(&report->notes);
    if (message.details && add_lists(&arena, report, &message)
        && add_facts(&arena, &report->notes.facts, &message.facts)
        && (packed = malloc(sparsed__report__get_packed_size(&message))))
        *size = sparsed__report__pack(&message, packed);
    free(message.details);
    arena_free(&arena);
    return packed;
}

char *diagnosis_text(const Diagnosis *diagnosis)
{
    /* clang-format off */
    return json_text(json_pack("{ss sb sb sb so so so so so so so so so so sb ss ss}",
        "summary", diagnosis->summary,
        "square", diagnosis->square,
        "symmetric", diagnosis->symmetric,
        "hermitian", diagnosis->hermitian,
        "asymmetry", json_figure(diagnosis->asymmetry),
        "zero_diagonals", json_integer(diagnosis->zero_diagonals),
        "negative_diagonals", json_integer(diagnosis->negative_diagonals),
        "complex_diagonals", json_integer(diagnosis->complex_diagonals),
        "dominant_rows", json_integer(diagnosis->dominant_rows),
        "empty_rows", json_integer(diagnosis->empty_rows),
        "structural_rank", diagnosis->structural_rank < 0 ? json_null() : json_integer(diagnosis->structural_rank),
        "smallest_row", json_figure(diagnosis->smallest_row),
        "largest_row", json_figure(diagnosis->largest_row),
        "frobenius_norm", json_figure(diagnosis->frobenius_norm),
        "zero_row_sums", diagnosis->zero_row_sums,
        "method", text_or_empty(diagnosis->method),
        "preconditioner", text_or_empty(diagnosis->preconditioner)));
    /* clang-format on */
}
