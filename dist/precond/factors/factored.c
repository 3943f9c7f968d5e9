/* The preconditioners made of triangular factors. They differ only in their defaults. */
#include "dist/precond/factors/factored.h"

#define PRECISIONS "full|single"

static const Parameter PARAMETERS[] = {
    {.key = "ordering", .choices = ORDERINGS},
    {.key = "matching", .choices = "off|on"},
    {.key = "scaling", .choices = "off|on"},
    {.key = "subdomain", .choices = SUBDOMAINS},
    {.key = "overlap", .maximum = 16, .whole = true},
    {.key = "level", .maximum = 100, .whole = true},
    {.key = "bandwidth", .maximum = INT32_MAX, .whole = true},
    {.key = "shift", .maximum = 1e3},
    {.key = "factor_sweeps", .maximum = 1000, .whole = true},
    {.key = "drop", .maximum = 1},
    {.key = "fill", .maximum = 1e6},
    {.key = "pivot", .maximum = 1},
    {.key = "triangular", .choices = TRIANGULAR_MODES},
    {.key = "triangular_sweeps", .minimum = 1, .maximum = 1000, .whole = true},
    {.key = "triangular_precision", .choices = PRECISIONS},
    {.key = "lu_max_rows", .maximum = INT32_MAX, .whole = true},
    {.key = "lu_max_entries", .maximum = INT32_MAX, .whole = true},
    {0},
};

static void read_recipe(Parameters given, Recipe *recipe)
{
    /* Complete LU finds its own orders. */
    if (recipe->rule != FILL_COMPLETE) {
        recipe->ordering = (Ordering)parameter_choice(given, "ordering", ORDERINGS, recipe->ordering);
    }
    recipe->matching = parameter_switch(given, "matching", recipe->matching);
    recipe->scaling = parameter_switch(given, "scaling", true);
    recipe->level = (int32_t)parameter_number(given, "level", recipe->level);
    recipe->bandwidth = (int32_t)parameter_number(given, "bandwidth", INT32_MAX);
    recipe->ilut.drop = parameter_number(given, "drop", 1e-4);
    recipe->ilut.fill = parameter_number(given, "fill", 10);
    recipe->ilut.pivot = parameter_number(given, "pivot", 0.1);
}

static Status create(const PrecondInput *input, FactorOptions options, void **state, Error *err)
{
    Parameters given = input->parameters;
    TriangularOptions *triangular = &options.triangular;

    read_recipe(given, &options.recipe);
    options.overlap = subdomain_overlap(given, options.overlap);
    if (!recipe_gives_values(&options.recipe))
        options.shift = parameter_number(given, "shift", 0);
    options.factor_sweeps = (int32_t)parameter_number(given, "factor_sweeps", 0);
    if (parameter_given(given, "triangular_sweeps"))
        triangular->mode = TRIANGULAR_SWEEPS;
    triangular->mode = (TriangularMode)parameter_choice(given, "triangular", TRIANGULAR_MODES, triangular->mode);
    triangular->sweeps = (int32_t)parameter_number(given, "triangular_sweeps", 2);
    triangular->single = parameter_choice(given, "triangular_precision", PRECISIONS, 0) == 1;
    if (options.recipe.matching && (options.definite || input->needs_hermitian))
        return fail(err, STATUS_INVALID, "%s: matching=on would spoil the symmetry that it needs", options.label);
    return factored_create(input, &options, state, err);
}

static Status ilu0_create(const PrecondInput *input, void **state, Error *err)
{
    return create(input, (FactorOptions){.label = "ILU(0)"}, state, err);
}

static Status ic0_create(const PrecondInput *input, void **state, Error *err)
{
    return create(input, (FactorOptions){.label = "IC(0)", .definite = true}, state, err);
}

static Status iluk_create(const PrecondInput *input, void **state, Error *err)
{
    return create(input, (FactorOptions){.label = "ILU(k)", .recipe.level = 1, .definite = input->needs_hermitian},
                  state, err);
}

static Status schwarz_factors_create(const PrecondInput *input, void **state, Error *err)
{
    return create(input, (FactorOptions){.label = "Schwarz", .overlap = 1, .definite = input->needs_hermitian}, state,
                  err);
}

static Status banded_create(const PrecondInput *input, void **state, Error *err)
{
    Recipe recipe = {.rule = FILL_BAND, .ordering = ORDERING_RCM};

    return create(input, (FactorOptions){.label = "banded LU", .recipe = recipe}, state, err);
}

static Status ilut_create(const PrecondInput *input, void **state, Error *err)
{
    Recipe recipe = {.rule = FILL_THRESHOLD, .ordering = ORDERING_RCM, .matching = true};

    return create(input, (FactorOptions){.label = "ILUT", .recipe = recipe}, state, err);
}

Status lu_check_size(const Matrix *a, Parameters parameters, bool superlu, Error *err)
{
    bool whole = parameter_choice(parameters, "subdomain", SUBDOMAINS, 1) == 1;
    double parts = whole ? 1 : fmax(1, a->pattern->row_layout->ranks_used);
    double rows = (double)a->pattern->row_layout->size / parts, entries = (double)a->pattern->entries / parts;
    double most_rows = parameter_number(parameters, "lu_max_rows", superlu ? 200000 : INT32_MAX);
    double most_entries = parameter_number(parameters, "lu_max_entries", superlu ? 2e7 : INT32_MAX);

    if (rows <= most_rows && entries <= most_entries)
        return STATUS_OK;
    return fail(
        err, STATUS_LIMIT,
        "LU: %.0f rows and %.0f entries are over the limit of %.0f rows and %.0f entries. Use --method auto, or "
        "raise the parameters lu_max_rows and lu_max_entries",
        rows, entries, most_rows, most_entries);
}

/* Complete factors have long chains of dependent rows, which a GPU solves slowly. */
static Status superlu_create(const PrecondInput *input, void **state, Error *err)
{
    FactorOptions options = {
        .label = "LU", .recipe.rule = FILL_COMPLETE, .triangular.mode = TRIANGULAR_HOST, .overlap = OVERLAP_WHOLE};
    Status status = lu_check_size(input->matrix, input->parameters, true, err);

    return status == STATUS_OK ? create(input, options, state, err) : status;
}

static bool superlu_is_strong(const void *state)
{
    const Factored *f = state;

    return f->options.triangular.mode != TRIANGULAR_SWEEPS
           && (f->options.overlap == OVERLAP_WHOLE || f->subdomain.layout->ranks_used <= 1);
}

#define FACTORED(kind) \
    .name = #kind, .create = kind##_create, .parameters = PARAMETERS, .advance = factored_advance, \
    .refresh = factored_refresh, .reserve = factored_reserve, .apply = factored_apply, \
    .prepare_adjoint = factored_prepare_adjoint, .apply_adjoint = factored_apply_adjoint, .memory = factored_memory, \
    .describe = factored_describe, .destroy = factored_destroy

const PrecondType ilu0_preconditioner = {FACTORED(ilu0)};
const PrecondType ic0_preconditioner = {FACTORED(ic0)};
const PrecondType iluk_preconditioner = {FACTORED(iluk)};
const PrecondType schwarz_factors_preconditioner = {FACTORED(schwarz_factors)};
const PrecondType banded_preconditioner = {FACTORED(banded)};
const PrecondType ilut_preconditioner = {FACTORED(ilut), .unsymmetric = true};
const PrecondType superlu_preconditioner = {FACTORED(superlu), .complete = true, .is_strong = superlu_is_strong};
