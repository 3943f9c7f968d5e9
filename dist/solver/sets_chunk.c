/* Factors, solves and judges a chunk of sets. No set's bits depend on the others in its chunk. */
#include "dist/solver/sets_chunk.h"

#include "dist/comm/comm.h"
#include "dist/solver/answer.h"
#include "kernels/arrays.h"
#include "kernels/pool.h"

#include <math.h>

enum {
    GPU_CHUNK_BYTES = 1 << 30,
    CPU_CHUNK_BYTES = 8 << 20,
    GATHERED_SETS = 16, /* at most, where each must be fetched from the other ranks by itself */
    SOLVES_OF_A_SET = 2,
};

static const Csr *whole_pattern(const SetsChunk *chunk)
{
    return chunk->whole.exchanges ? &chunk->whole.pattern : &chunk->sets->first->pattern->a.pattern;
}

static ScalarType type_of(const SetsChunk *chunk)
{
    return chunk->sets->first->type;
}

static Dense columns_temporary(Work *work, const SetsChunk *chunk, int32_t rows)
{
    return (Dense){work_alloc(work, (int64_t)rows * chunk->count, scalar_size(type_of(chunk))), rows};
}

static void gather_set(Work *outer, SetsChunk *chunk, int32_t set)
{
    Matrix *matrix = NULL;

    if (!work_agree(outer)
        || !work_adopt(outer, value_sets_matrix(chunk->sets, chunk->first + set, &matrix, outer->err)))
        return;

    Work work = work_nested(outer);
    Csr piece = subdomain_matrix(&work, &chunk->whole, matrix);

    array_append(&work, chunk->values.data, set * chunk->values.stride, piece.values, piece.entries,
                 scalar_size(matrix->type));
    work_return(outer, &work);
    matrix_release(matrix);
}

/* `bytes` is what rank 0 needs for each set beside its values. */
static void take_next_sets(Work *work, SetsChunk *chunk, size_t bytes)
{
    int32_t entries = whole_pattern(chunk)->entries;
    bool at_hand = value_sets_on_first_rank(chunk->sets);

    chunk_release(work->device, chunk);
    chunk->first += chunk->count;

    double room = fmin(0.5 * (double)pool_available(work->device),
                       device_is_gpu(work->device) ? GPU_CHUNK_BYTES : CPU_CHUNK_BYTES);
    double fitting = room / (double)(bytes + (size_t)entries * scalar_size(type_of(chunk)) + 1);
    int32_t count = (int32_t)fmin(fmax(1, at_hand ? fitting : fmin(fitting, GATHERED_SETS)),
                                  chunk->sets->values->columns - chunk->first);

    chunk->count = (int32_t)work_sum(work, work->group->rank == 0 ? count : 0);
    chunk->values = columns_temporary(work, chunk, entries);
    work_keep(work, &chunk->holdings, chunk->values.data);
    if (at_hand && work->group->rank == 0)
        value_sets_assemble(work, chunk->sets, chunk->first, chunk->count, chunk->values);
    for (int32_t set = 0; !at_hand && set < chunk->count; set++)
        gather_set(work, chunk, set);
}

/* Runs a reducing step on every set, on this rank alone. Gives the results in device memory. */
static Number *reduce_sets(Work *work, const SetsChunk *chunk, int64_t elements, StepId step, const void *arguments,
                           size_t size)
{
    bool maxima;
    int32_t stride = step_results(step, &maxima);
    Number *results = work_alloc(work, (int64_t)chunk->count * stride, sizeof *results);
    Launch launch = {.count = elements, .columns = chunk->count, .reduction = {.results = results, .stride = stride}};

    if (work_ok(work))
        step_launch(work->device, type_of(chunk), step, &launch, arguments, size);
    return results;
}

void chunk_survey_next(Work *work, SetsChunk *chunk, Asymmetry *found)
{
    const Csr *pattern = whole_pattern(chunk);

    take_next_sets(work, chunk, 0);
    if (work->group->rank == 0) {
        const int32_t *row = array_groups(work, pattern->start, pattern->rows, pattern->entries);
        const Number *results =
            reduce_sets(work, chunk, pattern->entries, STEP_mirror_sets,
                        STEP_ARGUMENTS(mirror_sets, .pattern = *pattern, .row = row, .values = chunk->values));
        const Number *differs = work_download(work, results, 2 * (int64_t)chunk->count, sizeof *differs);

        for (int32_t set = 0; set < chunk->count && work_ok(work); set++, differs += 2) {
            found->unsymmetric |= differs[0].re > 0;
            found->unhermitian |= differs[1].re > 0;
        }
    }
    if (work_agree(work))
        comm_broadcast(work->group, found, sizeof *found);
}

static size_t bytes_of_a_set(const SetsChunk *chunk, const Elimination *e)
{
    int64_t transposed = chunk->operation == OPERATION_NONE ? 0 : whole_pattern(chunk)->entries;
    int64_t scalars = 7 * (int64_t)e->rows + e->schedule.border_size + transposed;

    return factors_peak_bytes(e, type_of(chunk)) + (size_t)scalars * scalar_size(type_of(chunk))
           + (size_t)e->rows * sizeof(SetRow);
}

void chunk_load_next(Work *work, SetsChunk *chunk, const SharedLu *lu, FrontSymmetry symmetry)
{
    take_next_sets(work, chunk, lu->elimination ? bytes_of_a_set(chunk, lu->elimination) : 0);
    chunk->symmetry = symmetry;
    if (lu->elimination && work_ok(work))
        factors_begin(work, &chunk->factors, lu->elimination, whole_pattern(chunk), chunk->values, chunk->count,
                      type_of(chunk), symmetry, type_of(chunk));
}

bool chunk_factor(Work *work, SetsChunk *chunk)
{
    return !work_any(work, chunk->factors.elimination && !factors_advance(work, &chunk->factors)) && work_ok(work);
}

/* The rows of op(A), for every set. */
static struct residuals_of_sets equations_of(Work *work, const SetsChunk *chunk)
{
    struct residuals_of_sets equations = {.pattern = *whole_pattern(chunk), .values = chunk->values};
    int32_t *source = NULL;

    if (chunk->operation == OPERATION_NONE)
        return equations;
    equations.pattern = csr_transpose(work, whole_pattern(chunk), &source);
    equations.values = columns_temporary(work, chunk, equations.pattern.entries);
    if (work_ok(work))
        RUN_COLUMNS(work->device, type_of(chunk), reorder_sets, equations.pattern.entries, chunk->count, NULL,
                    .to = equations.values, .from = chunk->values, .index = source,
                    .conjugates = chunk->operation == OPERATION_ADJOINT);
    return equations;
}

/* Solves and refines. It leaves the residual of x, and the next correction, which measures the error of x. */
static SetVectors solve_and_refine(Work *work, SetsChunk *chunk, const Rule *rule, Dense b, Dense x)
{
    int32_t rows = chunk->whole.rows, count = chunk->count;
    ScalarType type = type_of(chunk);
    struct residuals_of_sets equations = equations_of(work, chunk);
    FactorsWorkspace workspace = factors_workspace(work, &chunk->holdings, &chunk->factors, count);
    SetVectors v = {.b = b, .x = x, .count = rows};

    v.r = columns_temporary(work, chunk, rows);
    v.d = columns_temporary(work, chunk, rows);
    v.rows = work_alloc(work, (int64_t)rows * count, sizeof *v.rows);
    for (int round = 0; round < SOLVES_OF_A_SET && work_ok(work); round++) {
        if (round == 0)
            factors_solve(&chunk->factors, &workspace, chunk->operation, b, x, count);
        else
            RUN_COLUMNS(work->device, type, axpby, rows, count, NULL, .y = x, .x = v.d, .alpha = {1, 0}, .beta = {1, 0},
                        .x_type = type);
        RUN_COLUMNS(work->device, type, residuals_of_sets, rows, count, NULL, .pattern = equations.pattern,
                    .values = equations.values, .v = v, .weighs = !rule->plain);
        factors_solve(&chunk->factors, &workspace, chunk->operation, v.r, v.d, count);
    }
    return v;
}

static Norms norms_from(const Number *largest, const Number *squares, SetSquare sent, SetSquare scaled, double factor)
{
    return (Norms){factor * largest[LARGEST_B].re * sqrt(squares[sent].re),
                   factor * largest[LARGEST_SCALED_B].re * sqrt(squares[scaled].re)};
}

/* The estimate is that of any solve by LU: twice the next correction, and trusted only if the factors are exact. */
static ColumnReport judge_set(const SetsChunk *chunk, int32_t set, const Rule *rule, const Number *largest,
                              const Number *squares)
{
    double epsilon = scalar_epsilon(type_of(chunk)), d = largest[LARGEST_D].re;
    double change = d == 0 ? 0 : fmax(d / largest[LARGEST_X].re, sqrt(squares[SQUARE_D].re / squares[SQUARE_X].re));
    Norms b = norms_from(largest, squares, SQUARE_B, SQUARE_SCALED_B, 1);
    Standing standing = {
        .quality = {.residual = norms_from(largest, squares, SQUARE_R, SQUARE_SCALED_R, 1),
                    .rounding = norms_from(largest, squares, SQUARE_BOUND, SQUARE_SCALED_BOUND, epsilon),
                    .backward_error = largest[LARGEST_BACKWARD_ERROR].re},
        .normal_ratio = INFINITY,
        .error = fmax(2 * change, epsilon / 2),
        .trusted = factors_are_exact(&chunk->factors, set)};
    const Quality *q = &standing.quality;
    LuTotals totals = lu_totals_of_set(&chunk->factors, set);

    if (!standing.trusted || !isfinite(q->residual.sent + q->residual.scaled + b.sent + b.scaled + change))
        return (ColumnReport){.reason = STOP_RUNNING};
    return (ColumnReport){
        .reason = answer_verdict_of_square(rule, b, standing),
        .iterations = SOLVES_OF_A_SET,
        .residual = q->residual.sent,
        .relative_residual = q->residual.sent / (b.sent > 0 ? b.sent : 1),
        .backward_error = q->backward_error,
        .error_estimate = standing.error,
        .facts = lu_facts(&totals, chunk->whole.rows, type_of(chunk), chunk->symmetry, chunk->operation),
    };
}

static void judge_sets(Work *work, const SetsChunk *chunk, const Rule *rule, SetVectors v, ColumnReport *verdicts)
{
    const Number *extremes =
        reduce_sets(work, chunk, v.count, STEP_extremes_of_sets, STEP_ARGUMENTS(extremes_of_sets, .v = v));
    const Number *sums = reduce_sets(work, chunk, v.count, STEP_norms_of_sets,
                                     STEP_ARGUMENTS(norms_of_sets, .v = v, .extremes = extremes));
    const Number *largest = work_download(work, extremes, (int64_t)chunk->count * SET_EXTREMES, sizeof *largest);
    const Number *squares = work_download(work, sums, (int64_t)chunk->count * SET_SQUARES, sizeof *squares);

    for (int32_t set = 0; set < chunk->count && work_ok(work); set++, largest += SET_EXTREMES, squares += SET_SQUARES)
        verdicts[set] = judge_set(chunk, set, rule, largest, squares);
}

/* Each run of solved sets is one copy. */
static void adopt_solved(const Vector *trial, const ColumnReport *verdicts, const Vector *x, ColumnReport *reports)
{
    for (int32_t first = 0, end = 0; first < trial->columns; first = ++end) {
        for (; end < trial->columns && stop_is_success(verdicts[end].reason); end++) {
            const HistoryPoint *history = reports[end].history;

            reports[end] = verdicts[end];
            reports[end].history = history;
        }

        Vector from = vector_columns(trial, first, end - first), to = vector_columns(x, first, end - first);

        if (end > first)
            vector_copy(&to, &from);
    }
}

void chunk_solve(Work *work, SetsChunk *chunk, const Rule *rule, const Vector *b, const Vector *x,
                 ColumnReport *reports)
{
    const Subdomain *whole = &chunk->whole;
    Vector loads = vector_columns(b, chunk->first, chunk->count), own = vector_columns(x, chunk->first, chunk->count);
    Vector trial = vector_temporary(work, x->layout, x->type, chunk->count);
    ColumnReport *verdicts = work_host(work, chunk->count, sizeof *verdicts);
    Dense whole_b = loads.dense, whole_x = trial.dense;
    SubdomainBuffers buffers = {0};

    if (whole->exchanges) {
        whole_b = columns_temporary(work, chunk, whole->rows);
        whole_x = columns_temporary(work, chunk, whole->rows);
        buffers = subdomain_buffers(work, &chunk->holdings, whole, (size_t)chunk->count * scalar_size(x->type));
        if (work_agree(work))
            subdomain_restrict(whole, &buffers, &loads, whole_b, true);
    }
    if (chunk->factors.elimination && work_ok(work))
        judge_sets(work, chunk, rule, solve_and_refine(work, chunk, rule, whole_b, whole_x), verdicts);
    if (!work_agree(work))
        return;
    if (whole->exchanges)
        subdomain_prolong(whole, &buffers, whole_x, &trial, true);
    comm_broadcast(work->group, verdicts, (size_t)chunk->count * sizeof *verdicts);
    adopt_solved(&trial, verdicts, &own, reports + chunk->first);
}

void chunk_release(Device *device, SetsChunk *chunk)
{
    factors_release(&chunk->factors);
    holdings_release(device, &chunk->holdings);
}
