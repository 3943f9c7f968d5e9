/* Finds or makes the complete factors of a matrix. */
#include "dist/precond/lu/shared_lu.h"

#include "dist/comm/comm.h"
#include "kernels/host_memory.h"

#include <math.h>

static bool same_elimination(const LuRecipe *a, const LuRecipe *b)
{
    return (a->symmetry == FRONTS_GENERAL) == (b->symmetry == FRONTS_GENERAL) && a->matching == b->matching
           && a->overlap == b->overlap;
}

static SharedLu *find_factors(const Matrix *matrix, const LuRecipe *recipe)
{
    for (SharedLu *lu = matrix->pattern->factorisations; lu; lu = lu->next)
        if (lu->matrix == matrix && lu->phase != LU_FAILED && same_elimination(&lu->recipe, recipe)
            && lu->recipe.symmetry == recipe->symmetry && lu->recipe.factor_type == recipe->factor_type)
            return lu;
    return NULL;
}

/* A matching that was asked for is one of these very values. */
static const SharedLu *find_analysed(const Matrix *matrix, const LuRecipe *recipe)
{
    for (const SharedLu *lu = matrix->pattern->factorisations; lu; lu = lu->next)
        if (lu->phase > LU_ANALYSE && lu->phase != LU_FAILED && same_elimination(&lu->recipe, recipe)
            && (recipe->matching != MATCHING_ON || lu->matrix == matrix))
            return lu;
    return NULL;
}

static void begin_analysis(Work *work, SharedLu *lu)
{
    Csr piece = subdomain_matrix(work, &lu->subdomain, lu->matrix);
    EliminationOptions options = {lu->recipe.symmetry == FRONTS_GENERAL, lu->recipe.matching,
                                  scalar_size(lu->recipe.factor_type)};

    if (piece.rows > 0)
        lu->elimination = elimination_begin(work, &piece, lu->matrix->type, &options);
}

SharedLu *shared_lu_find(Work *work, Matrix *matrix, const LuRecipe *recipe)
{
    SharedLu *lu = find_factors(matrix, recipe);
    const SharedLu *analysed = find_analysed(matrix, recipe);

    if (lu) {
        lu->references++;
        return lu;
    }
    lu = host_calloc(1, sizeof *lu);
    if (!lu) {
        work_fail(work, STATUS_NO_MEMORY, "no host memory for a factorisation");
        return NULL;
    }
    *lu = (SharedLu){matrix->pattern->factorisations, 1, matrix_share(matrix), *recipe,
                     .phase = analysed ? LU_LOAD : LU_ANALYSE};
    matrix->pattern->factorisations = lu;
    lu->subdomain = subdomain_create(work, &lu->holdings, matrix, recipe->overlap);
    if (!analysed)
        begin_analysis(work, lu);
    else if (analysed->elimination)
        lu->elimination = elimination_share(analysed->elimination);
    return lu;
}

static bool all_agree(Work *work, bool mine)
{
    return !work_any(work, !mine) && work_ok(work);
}

static const Csr *pattern_of(const SharedLu *lu)
{
    return lu->subdomain.exchanges ? &lu->subdomain.pattern : &lu->matrix->pattern->a.pattern;
}

static bool analyse(Work *work, SharedLu *lu)
{
    if (!all_agree(work, !lu->elimination || elimination_poll(lu->elimination, 0.005)))
        return false;
    if (lu->elimination)
        elimination_finish(work, lu->elimination, pattern_of(lu));
    return true;
}

static void load(Work *work, SharedLu *lu)
{
    Csr piece = subdomain_matrix(work, &lu->subdomain, lu->matrix);

    if (lu->elimination && work_ok(work))
        factors_begin(work, &lu->factors, lu->elimination, &piece, (Dense){piece.values, 0}, 1, lu->matrix->type,
                      lu->recipe.symmetry, lu->recipe.factor_type);
}

LuTotals lu_totals_of_set(const Factors *factors, int32_t set)
{
    const Elimination *e = factors->elimination;
    const PivotSummary *s = &factors->summaries[set];

    return (LuTotals){.entries = e->options.general ? 2 * e->schedule.entries - e->rows : e->schedule.entries,
                      .perturbed = s->perturbed,
                      .null = s->null,
                      .negative = s->negative,
                      .tiny = s->tiny,
                      .inexact = !factors_are_exact(factors, set),
                      .flops = e->schedule.flops,
                      .log_determinant = s->log_determinant,
                      .half_turns = s->half_turns};
}

MatrixFacts lu_facts(const LuTotals *t, int64_t rows, ScalarType type, FrontSymmetry symmetry, Operation operation)
{
    int64_t zero = t->null + t->tiny;
    bool real = symmetry == FRONTS_HERMITIAN || !scalar_is_complex(type);
    double half_turns = remainder(operation == OPERATION_ADJOINT ? -t->half_turns : t->half_turns, 2);

    return (MatrixFacts){
        .known = true,
        .singular = t->null > 0,
        .has_inertia = symmetry == FRONTS_HERMITIAN,
        .inertia = {rows - t->negative - zero, t->negative, zero},
        .log_determinant = t->null > 0 ? -INFINITY : t->log_determinant,
        .determinant_angle = M_PI * (real ? fabs(round(half_turns)) : half_turns),
    };
}

/* The figures of the determinant mean something only where one rank has factored everything, and that is rank 0. */
static void add_up(Work *work, SharedLu *lu)
{
    LuTotals *totals = &lu->totals;

    if (lu->elimination)
        *totals = lu_totals_of_set(&lu->factors, 0);

    int64_t counts[] = {totals->entries,  totals->perturbed, totals->null,
                        totals->negative, totals->tiny,      totals->inexact};
    double figures[] = {totals->flops, totals->log_determinant, totals->half_turns};

    comm_sum(work->group, counts, COUNT_OF(counts));
    comm_broadcast(work->group, figures, sizeof figures);
    *totals = (LuTotals){counts[0], counts[1],  counts[2],  counts[3], counts[4],
                         counts[5], figures[0], figures[1], figures[2]};
}

static bool factor(Work *work, SharedLu *lu)
{
    if (!all_agree(work, !lu->elimination || factors_advance(work, &lu->factors)))
        return false;
    add_up(work, lu);
    return true;
}

Status shared_lu_advance(SharedLu *lu, Stage *stage, Error *err)
{
    Work work = work_begin(lu->matrix->pattern->group, &lu->error);
    bool ended = false;

    if (lu->phase == LU_ANALYSE) {
        ended = analyse(&work, lu);
    } else if (lu->phase == LU_LOAD) {
        load(&work, lu);
        ended = true;
    } else if (lu->phase == LU_FACTOR) {
        ended = factor(&work, lu);
    }
    lu->phase = work_finish(&work) == STATUS_OK ? lu->phase + ended : LU_FAILED;
    *stage = lu->phase == LU_READY ? STAGE_DONE : lu->phase == LU_ANALYSE ? STAGE_WAITING : STAGE_MORE;
    if (lu->phase != LU_FAILED)
        return STATUS_OK;
    *err = lu->error;
    return err->status;
}

void shared_lu_release(SharedLu *lu)
{
    if (!lu || --lu->references > 0)
        return;
    SharedLu **link = &lu->matrix->pattern->factorisations;

    while (*link != lu)
        link = &(*link)->next;
    *link = lu->next;
    factors_release(&lu->factors);
    elimination_release(lu->elimination);
    holdings_release(lu->matrix->pattern->group->device, &lu->holdings);
    matrix_release(lu->matrix);
    host_free(lu);
}
