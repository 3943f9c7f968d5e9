/* Setting up one level: inspect its matrix, prepare its smoother, and either invert it or make the next. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "dist/comm/reduce.h"
#include "dist/precond/amg/amg.h"
#include "kernels/arrays.h"

/* Within these bounds on the diagonal, a cycle on a residual of size 1 stays well inside f32's range. */
static const double single_range = 1e15;

/* A level that cannot be coarsened is factored up to this size, unless smoothing alone solves it. */
enum {
    MAX_FACTORED_UNASKED = 20000
};

double amg_noise(const Amg *amg)
{
    return scalar_is_single(amg->matrix->type) ? FLT_EPSILON : 2000 * DBL_EPSILON;
}

void hierarchy_drop_values(Amg *amg)
{
    Device *device = amg->input->group->device;

    for (Level *level = amg->levels; level < amg->levels + MAX_LEVELS; level++) {
        matrix_release(level->a);
        matrix_release(level->p);
        matrix_release(level->r);
        matrix_release(level->adjoint);
        matrix_release(level->factor.g);
        matrix_release(level->factor.transposed);
        level->a = level->p = level->r = level->adjoint = level->factor.g = level->factor.transposed = NULL;
        holdings_release(device, &level->values);
    }
    coarsest_lu_drop(amg);
    holdings_release(device, &amg->next);
    holdings_release(device, &amg->vectors);
    amg->depth = 0;
    amg->scale = NULL;
    amg->is_complete = false;
}

static void drop_transfer(Device *device, Level *level)
{
    pattern_release(level->p_pattern);
    pattern_release(level->r_pattern);
    holdings_release(device, &level->structure);
    level->p_pattern = level->r_pattern = NULL;
    level->transfer = (Transfer){0};
    level->kind = LEVEL_UNDECIDED;
}

static void drop_level(Device *device, Level *level)
{
    drop_transfer(device, level);
    pattern_release(level->a_pattern);
    pattern_release(level->factor.pattern);
    pattern_release(level->factor.transposed_pattern);
    holdings_release(device, &level->inherited);
    holdings_release(device, &level->aggregates.holdings);
    *level = (Level){0};
}

void hierarchy_drop_coarsening(Amg *amg)
{
    drop_transfer(amg->input->group->device, amg->levels);
    for (Level *level = amg->levels + 1; level < amg->levels + MAX_LEVELS; level++)
        drop_level(amg->input->group->device, level);
}

void hierarchy_drop_structure(Amg *amg)
{
    for (Level *level = amg->levels; level < amg->levels + MAX_LEVELS; level++)
        drop_level(amg->input->group->device, level);
    amg->has_given_modes = amg->has_searched = amg->shuns_lu = false;
}

double *level_unit_scale(Work *work, const LevelMatrix *a)
{
    double *unit_scale = work_alloc(work, a->rows.csr.columns, sizeof *unit_scale);

    RUN_TYPED(work, a->rows.type, unit_scales, a->rows.csr.rows, .unit_scale = unit_scale, .diagonal = a->diagonal);
    halo_fill(work, a->halo, unit_scale, sizeof *unit_scale);
    return unit_scale;
}

static int32_t most_inverted(const Amg *amg)
{
    return amg->options.coarsest < MAX_INVERTED ? amg->options.coarsest : MAX_INVERTED;
}

Layout *coarse_layout(Work *work, const Amg *amg, int32_t count, int32_t block, int64_t *first)
{
    Layout *own = layout_from_counts(work, work_narrow(work, (int64_t)count * block, "coarse rows"));

    if (!own)
        return NULL;
    *first = own->first / block;

    /* A coarse row holds several times the entries of a fine one, so a rank is kept busy by fewer. */
    int64_t least = work->group->min_rows_per_rank / 4,
            enough = least > most_inverted(amg) / 2 ? least : most_inverted(amg) / 2 + 1;
    int64_t ranks = own->size / enough;

    return ranks >= own->ranks_used ? own : layout_even(work, own->size, ranks > 1 ? (int)ranks : 1, block);
}

bool coarsening_helps(const Layout *fine, const Layout *coarse)
{
    return coarse && coarse->size > 0 && (double)coarse->size < 0.9 * (double)fine->size;
}

void transfer_keep(Work *work, Level *level)
{
    const Transfer *transfer = &level->transfer;

    work_keep(work, &level->structure, transfer->strong);
    work_keep(work, &level->structure, transfer->mark);
    rows_keep(work, &level->structure, &transfer->m);
    rows_keep(work, &level->structure, &transfer->q);
    rows_product_keep(work, &level->structure, &transfer->mq);
    rows_keep(work, &level->structure, &transfer->p);
}

static void load_finest(Work *work, Amg *amg, Level *level, LevelMatrix *a)
{
    const Matrix *matrix = amg->matrix;

    if (!level->a_pattern)
        level->a_pattern = pattern_share(matrix->pattern);
    a->rows = matrix_rows(work, matrix);
    if (matrix->type != amg->setup_type)
        a->rows.csr.values =
            array_convert(work, a->rows.csr.values, matrix->type, amg->setup_type, a->rows.csr.entries);
    a->bulk = work_alloc(work, a->rows.csr.rows, sizeof *a->bulk);
}

static void store_finest(Work *work, const Amg *amg, Level *level, const LevelMatrix *a)
{
    const Matrix *matrix = amg->matrix;

    if (amg->scale) {
        level->a = matrix_with_values(work, level->a_pattern, amg->cycle_type, a->rows.csr.values, amg->setup_type);
        return;
    }
    level->a = matrix->type == amg->cycle_type ? matrix_share(matrix)
                                               : matrix_allocate(work, matrix->pattern, amg->cycle_type);
    if (level->a && level->a != matrix)
        RUN_COLUMNS(work->device, amg->cycle_type, convert, matrix->pattern->stored, 1, NULL,
                    .y = {level->a->values, 0}, .x = {matrix->values, 0}, .x_type = matrix->type);
}

static void load_coarse(Work *work, Amg *amg, Level *level, LevelMatrix *a)
{
    a->rows = pattern_rows(work, level->a_pattern);
    a->rows.csr.values = work_keep(work, &work->temporaries, amg->next_values);
    a->bulk = work_keep(work, &work->temporaries, amg->next_bulk);
    holdings_release(work->device, &amg->next);
    level->a = matrix_with_values(work, level->a_pattern, amg->cycle_type, a->rows.csr.values, amg->setup_type);
}

static void refuse_unsuitable(Work *work, Amg *amg, const Number *extremes, int64_t rows)
{
    int sign = (extremes[EXTREME_POSITIVE].re > 0) - (extremes[EXTREME_NEGATIVE].re > 0);
    bool flipped = amg->sign && extremes[amg->sign > 0 ? EXTREME_NEGATIVE : EXTREME_POSITIVE].re > 0;

    if (amg->depth == 0 && extremes[EXTREME_ZERO].re > 0)
        work_fail(work, STATUS_NOT_SOLVED,
                  "AMG: row %" PRId64 " has a zero diagonal, which its smoothers divide by; try --pc ilut or --pc auto",
                  rows - (int64_t)extremes[EXTREME_ZERO].re);
    if (!isfinite(extremes[EXTREME_DIAGONAL].re))
        work_fail(work, STATUS_NOT_SOLVED,
                  "AMG: the values of level %" PRId32 " overflow; scale the matrix, or try --pc auto", amg->depth);
    if (amg->depth > 0 && flipped)
        work_fail(work, STATUS_NOT_SOLVED,
                  "AMG: the diagonal changes sign on level %" PRId32
                  ", so the matrix is indefinite or far from symmetric, and "
                  "multigrid does not suit it; try --pc ilut or --pc auto",
                  amg->depth);
    if (amg->depth == 0)
        amg->sign = sign;
}

/* False if single precision cannot hold the level. */
static bool inspect(Work *work, Amg *amg, LevelMatrix *a)
{
    const Layout *layout = a->rows.row_layout;
    Number extremes[EXTREME_COUNT];

    a->diagonal = work_alloc(work, layout->count, scalar_size(amg->setup_type));
    a->absolute_sums = work_alloc(work, layout->count, sizeof *a->absolute_sums);
    RUN_TYPED(work, amg->setup_type, level_rows, layout->count, .a = a->rows.csr, .diagonal = a->diagonal,
              .absolute_sums = a->absolute_sums, .bulk = a->bulk, .noise = amg_noise(amg),
              .is_finest = amg->depth == 0);
    if (!work_agree(work))
        return true;
    REDUCE_TO_HOST(work->group, amg->setup_type, level_extremes, layout->count, 1, extremes, .diagonal = a->diagonal,
                   .absolute_sums = a->absolute_sums, .rows_left = layout->size - layout->first);
    refuse_unsuitable(work, amg, extremes, layout->size);
    a->radius = fmax(1, extremes[EXTREME_RATIO].re);
    return extremes[EXTREME_DIAGONAL].re < single_range && extremes[EXTREME_INVERSE].re < single_range;
}

static void choose_products(Work *work, Level *level, const LevelMatrix *a, const Rows *p)
{
    level->galerkin = galerkin_pattern(work, &a->rows, p);
    galerkin_keep(work, &level->structure, &level->galerkin);
    level->p_pattern = pattern_create(work, p, NULL);
    level->r_pattern = pattern_create(work, &level->galerkin.r, NULL);
    level[1].a_pattern = pattern_create(work, &level->galerkin.rap.result, NULL);
}

static void descend(Work *work, Amg *amg, Level *level, const LevelMatrix *a, const Rows *p)
{
    if (!level->p_pattern)
        choose_products(work, level, a, p);
    if (!work_ok(work))
        return;

    Rows r = galerkin_restriction(work, &level->galerkin, p, true);
    double *fine_bulk = work_alloc(work, r.csr.columns, sizeof(double)),
           *bulk = work_alloc(work, r.csr.rows, sizeof(double));

    level->p = matrix_with_values(work, level->p_pattern, amg->cycle_type, p->csr.values, p->type);
    level->r = matrix_with_values(work, level->r_pattern, amg->cycle_type, r.csr.values, r.type);
    work_copy(work, fine_bulk, a->bulk, a->rows.csr.rows, sizeof(double));
    halo_fill(work, &level->r_pattern->halo, fine_bulk, sizeof(double));
    RUN_TYPED(work, r.type, coarse_bulk, r.csr.rows, .coarse = bulk, .fine = fine_bulk, .r = r.csr);
    amg->next_bulk = work_keep(work, &amg->next, bulk);
    amg->next_values = work_keep(work, &amg->next, galerkin_values(work, &level->galerkin, &r, &a->rows, p).csr.values);
}

static void coarsen(Work *work, Amg *amg, Level *level, const LevelMatrix *a)
{
    Work inner = work_nested(work);
    Rows p = (amg->options.aggregates ? aggregation_prolongator : classical_prolongator)(&inner, amg, level, a);

    rows_keep(&inner, &work->temporaries, &p);
    work_return(work, &inner);
    level->kind = p.row_layout ? LEVEL_COARSENED : LEVEL_SMOOTHED;
    if (p.row_layout)
        descend(work, amg, level, a, &p);
}

/* Starts again in the matrix's own precision, through the structure made so far. */
static bool widen_cycle(Amg *amg)
{
    if (amg->cycle_type == amg->matrix->type)
        return false;
    hierarchy_drop_values(amg);
    amg->cycle_type = amg->matrix->type;
    return true;
}

static void start_afresh(Amg *amg)
{
    ScalarType type = amg->matrix->type;

    hierarchy_drop_values(amg);
    hierarchy_drop_structure(amg);
    amg->cycle_type = scalar_type_of(scalar_is_complex(type), scalar_is_single(type) || amg->options.allows_single);
}

static LevelKind first_choice(const Amg *amg, const Layout *layout)
{
    if (layout->size <= most_inverted(amg) && layout->ranks_used == 1)
        return LEVEL_INVERTED;
    if (layout->size > MAX_INVERTED && layout->size <= amg->options.coarsest && amg->depth > 0 && !amg->shuns_lu)
        return LEVEL_FACTORED;
    return amg->depth + 1 == amg->options.levels ? LEVEL_SMOOTHED : LEVEL_UNDECIDED;
}

/* Factors would magnify rounding errors along a null vector, so a singular level is coarsened or smoothed after all. */
static bool advance_factors(Work *work, Amg *amg)
{
    double growth = 0;
    Stage stage = coarsest_lu_advance(work, amg, &growth);

    if (!work_ok(work) || stage != STAGE_DONE)
        return stage == STAGE_WAITING;
    if (!(growth < 0.1 / amg_noise(amg))) {
        amg->levels[amg->depth - 1].kind = LEVEL_UNDECIDED;
        amg->shuns_lu = true;
        hierarchy_drop_values(amg);
    } else if (growth < 1e6 || !widen_cycle(amg)) {
        amg->is_complete = true;
    }
    return false;
}

static void advance_level(Work *work, Amg *amg)
{
    Level *level = &amg->levels[amg->depth];
    LevelMatrix a = {0};

    (amg->depth ? load_coarse : load_finest)(work, amg, level, &a);
    a.rows.type = amg->setup_type;
    a.halo = &level->a_pattern->halo;

    const Layout *layout = a.rows.row_layout;
    bool fits = inspect(work, amg, &a);

    if (work_ok(work) && amg->depth == 0) {
        fits = survey_finest(work, amg, &a) ? inspect(work, amg, &a) : fits;
        store_finest(work, amg, level, &a);
    }
    if (!work_ok(work) || (!fits && widen_cycle(amg)))
        return;
    if (level->kind == LEVEL_COARSENED && couplings_have_drifted(work, amg, level, &a)) {
        start_afresh(amg);
        amg->has_coarsened_again = true;
        return;
    }
    if (level->kind != LEVEL_COARSENED) /* new values may let a level be coarsened that was not */
        level->kind = first_choice(amg, layout);

    bool is_dominant = a.radius < 1.5;

    smoother_prepare(work, amg, level, &a);
    if (level->kind == LEVEL_INVERTED) {
        fits = coarsest_invert(work, amg, level, &a);
        if (!work_ok(work) || ((!fits || amg->depth == 0) && widen_cycle(amg)))
            return;
    } else if (level->kind == LEVEL_UNDECIDED || level->kind == LEVEL_COARSENED) {
        coarsen(work, amg, level, &a);
    }
    if (level->kind == LEVEL_SMOOTHED && amg->depth > 0 && layout->size <= MAX_FACTORED_UNASKED && !is_dominant
        && !amg->shuns_lu)
        level->kind = LEVEL_FACTORED;
    if (level->kind == LEVEL_FACTORED)
        coarsest_lu_begin(work, amg, level, &a);
    amg->depth++;
    amg->is_complete = work_ok(work) && level->kind != LEVEL_COARSENED && level->kind != LEVEL_FACTORED;
}

bool hierarchy_advance(Work *work, Amg *amg)
{
    if (amg->coarsest.lu.type)
        return advance_factors(work, amg);
    advance_level(work, amg);
    return false;
}
