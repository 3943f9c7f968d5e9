/* Factors the values of a matrix, in turns, and solves with the factors. */
#include "dist/direct/factors.h"

#include "dist/direct/scaling.h"
#include "kernels/pool.h"
#include "proto/units.h"

#include <math.h>
#include <string.h>

/* A turn's flops, and what a call's launch counts as. */
static const double GPU_TURN = 1.5e11, GPU_LAUNCH = 1.5e8, CPU_TURN = 1e9;

static int64_t panel_scalars(const Elimination *e)
{
    return e->schedule.panel_size * (e->options.general ? 2 : 1);
}

size_t factors_peak_bytes(const Elimination *e, ScalarType factor_type)
{
    return (size_t)(panel_scalars(e) + e->schedule.update_size + e->rows) * scalar_size(factor_type)
           + (size_t)e->rows * 4 * sizeof(int32_t);
}

static Dense keep_columns(Work *work, Holdings *holdings, int64_t rows, int32_t columns, ScalarType type)
{
    int64_t stride = (rows + 15) / 16 * 16;

    return (Dense){work_keep(work, holdings, work_alloc(work, stride * columns, scalar_size(type))), stride};
}

static void allocate(Work *work, Factors *f)
{
    const Elimination *e = f->elimination;
    FrontArrays *arrays = &f->arrays;
    size_t needed = factors_peak_bytes(e, f->factor_type) * (size_t)arrays->sets,
           available = pool_available(work->device);
    Charge charge = device_charge(work->device, MEMORY_DEVICE);

    if (charge_check(&charge, NULL, needed, &(Error){0}) != STATUS_OK)
        work_fail(work, STATUS_NO_MEMORY, "LU: the factors have %.3g entries and need %s of memory, but %s is free",
                  (double)panel_scalars(e), size_text((double)needed).text, size_text((double)available).text);
    arrays->upper = arrays->lower = keep_columns(work, &f->holdings, panel_scalars(e), arrays->sets, f->factor_type);
    if (e->options.general && work_ok(work))
        arrays->upper.data = (char *)arrays->lower.data + (size_t)e->schedule.panel_size * scalar_size(f->factor_type);
    arrays->update = keep_columns(work, &f->updates, e->schedule.update_size, arrays->sets, f->factor_type);
    arrays->pivots = keep_columns(work, &f->holdings, e->rows, arrays->sets, f->factor_type);
    arrays->records = work_keep(work, &f->updates, work_zeros(work, arrays->sets, sizeof *arrays->records));
}

void factors_begin(Work *work, Factors *f, Elimination *e, const Csr *pattern, Dense values, int32_t sets,
                   ScalarType type, FrontSymmetry symmetry, ScalarType factor_type)
{
    ScaledMatrix a = {.pattern = *pattern, .row = e->row, .values = values, .type = type};

    *f = (Factors){.elimination = elimination_share(e), .type = type, .factor_type = factor_type};
    f->arrays =
        (FrontArrays){symmetry, sets, e->schedule.fronts, e->schedule.shares, e->border, e->place, .columns = sets};
    fronts_prepare(work);
    allocate(work, f);
    equilibrate(work, &a, sets, symmetry != FRONTS_GENERAL, e->column_exponents);
    f->row_exponents = work_keep(work, &f->holdings, a.row_exponents);
    f->column_exponents = work_keep(work, &f->holdings, a.column_exponents);
    work_clear(work, f->arrays.lower.data, f->arrays.lower.stride * sets, scalar_size(factor_type));
    if (work_ok(work))
        RUN_COLUMNS(work->device, factor_type, load_fronts, pattern->entries, sets, NULL, .a = a, .target = e->target,
                    .panels = f->arrays.lower);
}

static double size_from_bits(int32_t bits)
{
    float size;

    memcpy(&size, &bits, sizeof size);
    return isnan(size) ? INFINITY : size;
}

static void summarise(Work *work, Factors *f)
{
    const Elimination *e = f->elimination;
    int32_t sets = f->arrays.sets;
    Number *totals = work_alloc(work, (int64_t)sets * PIVOT_SUMS, sizeof *totals);
    Launch launch = {.count = e->rows, .columns = sets, .reduction = {.results = totals, .stride = PIVOT_SUMS}};

    if (work_ok(work))
        step_launch(work->device, f->factor_type, STEP_sum_pivots, &launch,
                    STEP_ARGUMENTS(sum_pivots, .pivots = f->arrays.pivots, .row_exponents = f->row_exponents,
                                   .column_exponents = f->column_exponents, .rows = e->rows));

    const Number *sums = work_download(work, totals, (int64_t)sets * PIVOT_SUMS, sizeof *sums);
    const PivotRecord *record = work_download(work, f->arrays.records, sets, sizeof *record);

    f->summaries = work_keep(work, &f->holdings, work_host(work, sets, sizeof *f->summaries));
    for (int32_t set = 0; set < sets && work_ok(work); set++, sums += PIVOT_SUMS, record++)
        f->summaries[set] = (PivotSummary){
            .perturbed = record->perturbed,
            .null = record->null,
            .negative = (int64_t)sums[PIVOTS_NEGATIVE].re,
            .tiny = (int64_t)sums[PIVOTS_TINY].re,
            .growth = size_from_bits(record->largest[0]) * size_from_bits(record->largest[e->options.general]),
            .log_determinant = sums[PIVOTS_LOGARITHM].re,
            .half_turns = sums[PIVOTS_TURNS].re + (e->matching_sign < 0),
        };
    holdings_release(work->device, &f->updates);
}

bool factors_advance(Work *work, Factors *f)
{
    const Schedule *schedule = &f->elimination->schedule;
    bool gpu = device_is_gpu(work->device);
    double weight = f->arrays.sets * (scalar_is_complex(f->type) ? 4 : 1), spent = 0;
    int64_t first = f->calls_done;

    while (f->calls_done < schedule->factor_calls && spent < (gpu ? GPU_TURN : CPU_TURN))
        spent += weight * schedule->costs[f->calls_done++] + (gpu ? GPU_LAUNCH : 0);
    fronts_run(work->device, f->factor_type, &f->arrays, schedule->calls + first, f->calls_done - first);
    if (!work_goes_on(work))
        return false;
    if (f->calls_done < schedule->factor_calls)
        device_wait(work->device);
    else if (!f->summaries)
        summarise(work, f);
    return f->calls_done == schedule->factor_calls;
}

double factors_progress(const Factors *f)
{
    const Schedule *schedule = &f->elimination->schedule;
    double done = 0, all = 0;

    for (int64_t call = 0; call < schedule->factor_calls; call++) {
        all += schedule->costs[call];
        done = call < f->calls_done ? all : done;
    }
    return all > 0 ? done / all : 1;
}

bool factors_are_exact(const Factors *f, int32_t set)
{
    const PivotSummary *summary = &f->summaries[set];

    return f->type == f->factor_type && summary->perturbed + summary->null + summary->tiny == 0
           && summary->growth < (scalar_is_single(f->type) ? 100 : 1e4);
}

FactorsWorkspace factors_workspace(Work *work, Holdings *holdings, const Factors *f, int32_t columns)
{
    const Elimination *e = f->elimination;

    return (FactorsWorkspace){.x = keep_columns(work, holdings, e->rows, columns, f->factor_type),
                              .carried =
                                  keep_columns(work, holdings, e->schedule.border_size, columns, f->factor_type)};
}

/* The transpose swaps the roles of the rows and the columns. The adjoint also conjugates b and x. */
void factors_solve(const Factors *f, const FactorsWorkspace *workspace, Operation operation, Dense b, Dense x,
                   int32_t columns)
{
    const Elimination *e = f->elimination;
    const Schedule *schedule = &e->schedule;
    const FrontCall *forward = schedule->calls + schedule->factor_calls;
    bool hermitian = f->arrays.symmetry == FRONTS_HERMITIAN, swaps = operation != OPERATION_NONE;
    FrontArrays arrays = f->arrays;
    OrderedVector rows = {workspace->x,
                          b,
                          f->type,
                          e->row_order,
                          f->row_exponents,
                          arrays.sets > 1 ? e->rows : 0,
                          operation == (hermitian ? OPERATION_TRANSPOSE : OPERATION_ADJOINT)};
    OrderedVector unknowns = rows;

    unknowns.vector = x;
    unknowns.other_type = f->factor_type;
    (swaps ? &rows : &unknowns)->order = e->column_order;
    (swaps ? &rows : &unknowns)->exponents = f->column_exponents;
    arrays.lower = swaps ? f->arrays.upper : f->arrays.lower;
    arrays.upper = swaps ? f->arrays.lower : f->arrays.upper;
    arrays.pivots.stride = arrays.sets > 1 ? arrays.pivots.stride : 0;
    arrays.x = workspace->x;
    arrays.carried = workspace->carried;
    arrays.columns = columns;
    RUN_COLUMNS(e->device, f->factor_type, enter_order, e->rows, columns, NULL, .v = rows);
    fronts_run(e->device, f->factor_type, &arrays, forward, schedule->forward_calls);
    if (hermitian && (arrays.sets > 1 || f->summaries->negative + f->summaries->tiny > 0))
        RUN_COLUMNS(e->device, f->factor_type, apply_pivot_signs, e->rows, columns, NULL, .x = arrays.x,
                    .pivots = arrays.pivots);
    fronts_run(e->device, f->factor_type, &arrays, forward + schedule->forward_calls, schedule->backward_calls);
    RUN_COLUMNS(e->device, f->type, leave_order, e->rows, columns, NULL, .v = unknowns);
}

size_t factors_memory(const Factors *f)
{
    const Elimination *e = f->elimination;

    if (!e)
        return 0;
    return holdings_size(e->device, &f->holdings) + holdings_size(e->device, &f->updates)
           + holdings_size(e->device, &e->holdings);
}

void factors_release(Factors *f)
{
    if (!f->elimination)
        return;
    holdings_release(f->elimination->device, &f->holdings);
    holdings_release(f->elimination->device, &f->updates);
    elimination_release(f->elimination);
    *f = (Factors){0};
}
