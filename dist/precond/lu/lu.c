/* The complete factors of the multifrontal solver, as a preconditioner. They are those of the client's own matrix, so
 * one factorisation serves its transpose too, and whatever weights a solve gives its rows. */
#include "dist/precond/lu/shared_lu.h"
#include "dist/precond/support.h"

#include <math.h>

#define LU_PRECISIONS "full|single"

typedef struct {
    FactorsWorkspace factors;
    SubdomainBuffers buffers;
    Dense local;
} LuWorkspace;

typedef struct {
    PrecondBase base;
    SharedLu *lu;
    LuWorkspace workspace;
} CompleteLu;

static const Parameter PARAMETERS[] = {{.key = "lu_precision", .choices = LU_PRECISIONS}, {0}};

static Origin origin_of(const PrecondInput *input)
{
    return input->origin.matrix ? input->origin : (Origin){.matrix = input->matrix, .sign = 1};
}

static LuRecipe read_recipe(const PrecondInput *input)
{
    const Diagnosis *d = input->diagnosis;
    ScalarType type = input->matrix->type;
    bool single = parameter_choice(input->parameters, "lu_precision", LU_PRECISIONS, 0) == 1;
    LuRecipe recipe = {.factor_type = scalar_type_of(scalar_is_complex(type), single || scalar_is_single(type)),
                       .overlap = subdomain_overlap(input->parameters, OVERLAP_WHOLE)};

    recipe.matching = (Matching)parameter_choice(input->parameters, "matching", "off|on", MATCHING_AUTO);
    if (recipe.matching == MATCHING_ON || origin_of(input).weights || !(d->hermitian || d->symmetric))
        recipe.symmetry = FRONTS_GENERAL;
    else
        recipe.symmetry = d->hermitian ? FRONTS_HERMITIAN : FRONTS_SYMMETRIC;
    return recipe;
}

/* The new factors take over the elimination, and get their memory only after the old ones have gone. */
static Status lu_refresh(void *state, Error *err)
{
    CompleteLu *pc = state;
    const PrecondInput *input = pc->base.input;
    Work work = work_begin(input->group, err);
    LuRecipe recipe = read_recipe(input);
    SharedLu *old = pc->lu;

    pc->lu = shared_lu_find(&work, origin_of(input).matrix, &recipe);
    shared_lu_release(old);
    holdings_release(work.device, &pc->base.workspace);
    pc->base.reserved = 0;
    return work_finish(&work);
}

static Status lu_create(const PrecondInput *input, void **state, Error *err)
{
    Work work = work_begin(input->group, err);

    if (lu_check_size(input->matrix, input->parameters, false, err) != STATUS_OK)
        return err->status;
    precond_allocate(&work, input, sizeof(CompleteLu), state);
    return work_finish(&work) == STATUS_OK ? lu_refresh(*state, err) : work.status;
}

static Status lu_advance(void *state, Stage *stage, Error *err)
{
    return shared_lu_advance(((CompleteLu *)state)->lu, stage, err);
}

static Status lu_reserve(void *state, int32_t columns, Error *err)
{
    CompleteLu *pc = state;
    const SharedLu *lu = pc->lu;
    ScalarType type = lu->matrix->type;

    if (columns <= pc->base.reserved)
        return STATUS_OK;
    Work work = work_begin(pc->base.input->group, err);
    Holdings fresh = {0};
    LuWorkspace workspace = {0};

    if (lu->elimination)
        workspace.factors = factors_workspace(&work, &fresh, &lu->factors, columns);
    if (lu->subdomain.exchanges) {
        workspace.local = dense_keep(&work, &fresh, lu->subdomain.rows, columns, type);
        workspace.buffers = subdomain_buffers(&work, &fresh, &lu->subdomain, (size_t)columns * scalar_size(type));
    }
    if (precond_commit_workspace(&work, &pc->base, &fresh, columns) == STATUS_OK)
        pc->workspace = workspace;
    return work.status;
}

/* z may be r. */
static void solve(CompleteLu *pc, Operation operation, bool adjoint, const Vector *r, const Vector *z)
{
    const SharedLu *lu = pc->lu;
    SchwarzForm form = schwarz_form(lu->recipe.overlap, pc->base.input->needs_hermitian, adjoint);
    LuWorkspace *w = &pc->workspace;
    bool exchanges = lu->subdomain.exchanges;

    if (exchanges)
        subdomain_restrict(&lu->subdomain, &w->buffers, r, w->local, form.reads_ghosts);
    if (lu->elimination)
        factors_solve(&lu->factors, &w->factors, operation, exchanges ? w->local : r->dense,
                      exchanges ? w->local : z->dense, r->columns);
    if (exchanges)
        subdomain_prolong(&lu->subdomain, &w->buffers, w->local, z, form.adds_ghosts);
}

static void undo_weights(const Origin *origin, bool conjugates, const Vector *r, const Vector *z)
{
    RUN_COLUMNS(z->layout->group->device, z->type, unweigh_rows, z->layout->count, z->columns, NULL, .y = z->dense,
                .x = r->dense, .weights = origin->weights, .sign = origin->sign, .conjugates = conjugates);
}

static void lu_apply(void *state, const Vector *r, Vector *z)
{
    CompleteLu *pc = state;
    Origin origin = origin_of(pc->base.input);
    bool weighted = origin.weights || origin.sign < 0;

    if (weighted)
        undo_weights(&origin, false, r, z);
    solve(pc, origin.operation, false, weighted ? z : r, z);
}

/* The adjoint of a transpose is the conjugate, which conjugating r and z gives. */
static void lu_apply_adjoint(void *state, const Vector *r, Vector *z)
{
    CompleteLu *pc = state;
    Origin origin = origin_of(pc->base.input);
    bool conjugates = origin.operation == OPERATION_TRANSPOSE;

    undo_weights(&(Origin){.sign = 1}, conjugates, r, z);
    solve(pc, origin.operation == OPERATION_NONE ? OPERATION_ADJOINT : OPERATION_NONE, true, z, z);
    undo_weights(&origin, conjugates, z, z);
}

static bool covers_matrix(const SharedLu *lu)
{
    return lu->recipe.overlap == OVERLAP_WHOLE || lu->subdomain.layout->ranks_used <= 1;
}

static bool lu_is_strong(const void *state)
{
    const SharedLu *lu = ((const CompleteLu *)state)->lu;

    return covers_matrix(lu) && lu->totals.inexact == 0;
}

static double lu_progress(const void *state)
{
    const SharedLu *lu = ((const CompleteLu *)state)->lu;

    return lu->phase == LU_FACTOR && lu->elimination ? factors_progress(&lu->factors) : lu->phase == LU_READY;
}

static size_t lu_memory(const void *state)
{
    const CompleteLu *pc = state;

    return precond_base_memory(pc) + factors_memory(&pc->lu->factors)
           + holdings_size(pc->base.input->group->device, &pc->lu->holdings);
}

static void lu_describe(const void *state, Notes *notes)
{
    const CompleteLu *pc = state;
    const LuTotals *t = &pc->lu->totals;

    notes_add(notes, "fill", (double)t->entries / fmax(1, (double)pc->lu->matrix->pattern->entries));
    notes_add(notes, "factor_entries", (double)t->entries);
    notes_add(notes, "factor_bits", scalar_is_single(pc->lu->recipe.factor_type) ? 32 : 64);
    notes_add(notes, "perturbed_pivots", (double)t->perturbed);
    if (!covers_matrix(pc->lu))
        return;
    notes_add(notes, "factor_flops", t->flops);
    /* Factors that were perturbed, or rounded to single precision, are those of another matrix. */
    if (t->perturbed > 0 || pc->lu->recipe.factor_type != pc->lu->matrix->type)
        return;
    notes->facts = lu_facts(t, pc->lu->subdomain.layout->size, pc->lu->matrix->type, pc->lu->recipe.symmetry,
                            origin_of(pc->base.input).operation);
}

static void lu_destroy(void *state)
{
    if (state)
        shared_lu_release(((CompleteLu *)state)->lu);
    precond_base_destroy(state);
}

const PrecondType lu_preconditioner = {
    .name = "lu",
    .parameters = PARAMETERS,
    .complete = true,
    .create = lu_create,
    .advance = lu_advance,
    .refresh = lu_refresh,
    .reserve = lu_reserve,
    .apply = lu_apply,
    .apply_adjoint = lu_apply_adjoint,
    .is_strong = lu_is_strong,
    .progress = lu_progress,
    .memory = lu_memory,
    .describe = lu_describe,
    .destroy = lu_destroy,
};
