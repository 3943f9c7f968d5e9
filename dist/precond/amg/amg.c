/* Multigrid as a preconditioner: its options, its stages and its report. */
#include "dist/precond/amg/amg.h"

#define METHODS "auto|classical|aggregation"
#define SMOOTHERS "bounded|jacobi|l1|chebyshev|fsai"

static const Parameter PARAMETERS[] = {
    {.key = "amg_method", .choices = METHODS},
    {.key = "amg_threshold", .minimum = 0, .maximum = 0.99},
    {.key = "amg_entries", .minimum = 1, .maximum = 64, .whole = true},
    {.key = "amg_smoother", .choices = SMOOTHERS},
    {.key = "amg_weight", .minimum = 0.01, .maximum = 1.99},
    {.key = "amg_sweeps", .minimum = 1, .maximum = MAX_SWEEPS, .whole = true},
    {.key = "amg_cycle", .choices = "v|w"},
    {.key = "amg_coarsest", .minimum = 1, .maximum = 1e6, .whole = true},
    {.key = "amg_levels", .minimum = 1, .maximum = MAX_LEVELS, .whole = true},
    {.key = "amg_precision", .choices = "auto|full"},
    {.key = "amg_reuse", .choices = "off|on"},
    {.key = "amg_search", .choices = "off|on"},
    {0},
};

static AmgOptions read_options(const PrecondInput *input)
{
    Parameters given = input->parameters;
    AmgOptions options = {.method = parameter_choice(given, "amg_method", METHODS, METHOD_AUTO)};

    options.most_entries = (int32_t)parameter_number(given, "amg_entries", 4);
    options.weight = parameter_number(given, "amg_weight", 0);
    options.visits = 1 + parameter_choice(given, "amg_cycle", "v|w", 0);
    options.coarsest = (int32_t)parameter_number(given, "amg_coarsest", 200);
    options.levels = (int32_t)parameter_number(given, "amg_levels", MAX_LEVELS);
    options.allows_single = parameter_choice(given, "amg_precision", "auto|full", 0) == 0;
    options.keeps_structure = parameter_switch(given, "amg_reuse", true);
    options.searches = parameter_switch(given, "amg_search", true);
    return options;
}

static Smoother read_smoother(Parameters given, SmootherKind usual)
{
    SmootherKind kind = parameter_choice(given, "amg_smoother", SMOOTHERS, (int)usual);

    return (Smoother){kind, (int32_t)parameter_number(given, "amg_sweeps", kind == SMOOTHER_CHEBYSHEV ? 2 : 1)};
}

void amg_settle_options(Amg *amg, bool is_system, bool needs_fsai)
{
    Parameters given = amg->input->parameters;
    AmgOptions *options = &amg->options;

    options->aggregates = options->method == METHOD_AUTO ? is_system : options->method == METHOD_AGGREGATION;

    SmootherKind usual = options->aggregates ? SMOOTHER_CHEBYSHEV : SMOOTHER_BOUNDED;

    options->threshold = parameter_number(given, "amg_threshold", options->aggregates ? 0.1 : 0.25);
    options->coarse_smoother = read_smoother(given, usual);
    options->finest_smoother = read_smoother(given, needs_fsai && options->weight == 0 ? SMOOTHER_FSAI : usual);
}

static Status amg_refresh(void *state, Error *err)
{
    Amg *amg = state;
    ScalarType type = amg->input->matrix->type;

    if (scalar_is_complex(type) && amg->options.method == METHOD_CLASSICAL)
        return fail(err, STATUS_NOT_SOLVED,
                    "AMG: classical coarsening needs a real matrix; use amg_method=aggregation");
    search_drop(amg);
    hierarchy_drop_values(amg);
    symmetry_drop(amg);
    amg->has_coarsened_again = false;
    if (!amg->options.keeps_structure || amg->setup_type != scalar_type_of(scalar_is_complex(type), false))
        hierarchy_drop_structure(amg);
    amg->setup_type = scalar_type_of(scalar_is_complex(type), false);
    amg->cycle_type = scalar_type_of(scalar_is_complex(type), scalar_is_single(type) || amg->options.allows_single);
    return STATUS_OK;
}

static Status amg_create(const PrecondInput *input, void **state, Error *err)
{
    Amg *amg = *state = host_calloc(1, sizeof *amg);
    Status status = amg ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "the host has no memory for multigrid");

    if (amg) {
        amg->input = input;
        amg->columns = 1;
        amg->options = read_options(input);
        status = amg_refresh(amg, err);
    }
    return comm_agree(input->group, status, err);
}

/* A structure that was made for a symmetric matrix does not suit another, nor the reverse. One that did not coarsen
 * has nothing worth keeping. */
static void choose_matrix(Work *work, Amg *amg)
{
    bool was_hermitian = amg->diagnosis.hermitian;

    symmetry_choose(work, amg);
    if (amg->diagnosis.hermitian != was_hermitian || amg->levels[0].kind != LEVEL_COARSENED)
        hierarchy_drop_structure(amg);
    if (read_smoother(amg->input->parameters, SMOOTHER_BOUNDED).kind == SMOOTHER_FSAI
        && (scalar_is_complex(amg->setup_type) || !amg->diagnosis.hermitian))
        work_fail(work, STATUS_NOT_SOLVED, "AMG: the smoother fsai needs a real symmetric matrix; use another");
}

static Status amg_advance(void *state, Stage *stage, Error *err)
{
    Amg *amg = state;
    Work work = work_begin(amg->input->group, err);
    bool waits = false;

    if (!amg->matrix)
        choose_matrix(&work, amg);
    else if (amg->is_complete)
        search_advance(&work, amg);
    else
        waits = hierarchy_advance(&work, amg);
    *stage = amg->is_complete && !search_is_due(amg) ? STAGE_DONE : waits ? STAGE_WAITING : STAGE_MORE;
    if (*stage == STAGE_DONE)
        cycle_reserve(&work, amg, amg->columns);
    return work_finish(&work);
}

static Status amg_reserve(void *state, int32_t columns, Error *err)
{
    Amg *amg = state;
    Work work = work_begin(amg->input->group, err);

    if (columns > amg->columns)
        cycle_reserve(&work, amg, columns);
    if (work_ok(&work) && columns > amg->columns)
        amg->columns = columns;
    return work_end(&work);
}

static void amg_apply(void *state, const Vector *r, Vector *z)
{
    const Amg *amg = state;

    if (amg->symmetry.matrix)
        symmetry_apply(amg, r, z);
    else
        cycle_apply(amg, false, r, z);
}

static Status amg_prepare_adjoint(void *state, Error *err)
{
    Amg *amg = state;
    Work work = work_begin(amg->input->group, err);

    hierarchy_prepare_adjoint(&work, amg);
    return work_finish(&work);
}

static void amg_apply_adjoint(void *state, const Vector *r, Vector *z)
{
    const Amg *amg = state;

    if (amg->symmetry.matrix)
        symmetry_apply_adjoint(amg, r, z);
    else
        cycle_apply(amg, true, r, z);
}

/* The finest pattern, and in full precision its values, are the user's. */
static size_t amg_memory(const void *state)
{
    const Amg *amg = state;
    const Device *device = amg->input->group->device;
    size_t bytes = holdings_size(device, &amg->vectors) + holdings_size(device, &amg->symmetry.holdings);

    if (amg->coarsest.lu.state)
        bytes += precond_memory(&amg->coarsest.lu) + device_size_of(device, amg->coarsest.lu.input.matrix->values);
    if (amg->symmetry.matrix)
        bytes += device_size_of(device, amg->symmetry.matrix->values);
    for (const Level *level = amg->levels; level < amg->levels + amg->depth; level++) {
        const Matrix *matrices[] = {level->a,       level->p,        level->r,
                                    level->adjoint, level->factor.g, level->factor.transposed};

        bytes += holdings_size(device, &level->inherited) + holdings_size(device, &level->aggregates.holdings);
        bytes += holdings_size(device, &level->structure) + holdings_size(device, &level->values);
        for (size_t i = 0; i < COUNT_OF(matrices); i++) {
            bool is_finest = i == 0 && level == amg->levels;

            if (matrices[i] && matrices[i] != amg->matrix)
                bytes +=
                    device_size_of(device, matrices[i]->values) + (is_finest ? 0 : pattern_size(matrices[i]->pattern));
        }
    }
    return bytes;
}

static void amg_describe(const void *state, Notes *notes)
{
    const Amg *amg = state;
    double entries = 0, rows = 0;

    if (!amg->depth)
        return;
    for (const Level *level = amg->levels; level < amg->levels + amg->depth; level++) {
        entries += (double)level->a_pattern->entries;
        rows += (double)level->a_pattern->row_layout->size;
    }

    const Pattern *finest = amg->levels[0].a_pattern, *coarsest = amg->levels[amg->depth - 1].a_pattern;

    notes_add(notes, "levels", amg->depth);
    notes_add(notes, "operator_complexity", finest->entries ? entries / (double)finest->entries : 1);
    notes_add(notes, "grid_complexity", rows ? rows / (double)finest->row_layout->size : 1);
    notes_add(notes, "coarsest_rows", (double)coarsest->row_layout->size);
    notes_add(notes, "coarsest_ranks", coarsest->row_layout->ranks_used);
    notes_add(notes, "cycle_bits", scalar_is_single(amg->cycle_type) ? 32 : 64);
    if (amg->options.aggregates) {
        notes_add(notes, "node_unknowns", amg->levels[0].nodes.block);
        notes_add(notes, "near_null_vectors", amg->coarse_block);
    }
    if (amg->coarsest.lu.type)
        notes_add(notes, "coarsest_factored", 1);
    if (amg->symmetry.matrix)
        notes_add(notes, "symmetrized", 1);
    if (amg->scale)
        notes_add(notes, "rescaled", 1);
    if (amg->has_coarsened_again)
        notes_add(notes, "coarsened_again", 1);
}

/* The coarsest level must be solved, or be all that the levels above it have left to smooth. Near-null vectors
 * that were guessed hold the modes of an island too roughly to show its error. */
static bool amg_is_strong(const void *state)
{
    const Amg *amg = state;

    bool has_guessed = amg->scale || (amg->levels[0].nodes.block > 1 && !amg->has_given_modes);

    return amg->depth > 0 && !(has_guessed && amg->depth > 1)
           && (amg->levels[amg->depth - 1].kind != LEVEL_SMOOTHED || amg->depth < amg->options.levels);
}

static void amg_destroy(void *state)
{
    Amg *amg = state;

    if (!amg)
        return;
    search_drop(amg);
    hierarchy_drop_values(amg);
    hierarchy_drop_structure(amg);
    symmetry_drop(amg);
    host_free(amg);
}

const PrecondType amg_preconditioner = {
    .name = "amg",
    .parameters = PARAMETERS,
    .create = amg_create,
    .advance = amg_advance,
    .refresh = amg_refresh,
    .reserve = amg_reserve,
    .apply = amg_apply,
    .prepare_adjoint = amg_prepare_adjoint,
    .apply_adjoint = amg_apply_adjoint,
    .is_strong = amg_is_strong,
    .memory = amg_memory,
    .describe = amg_describe,
    .destroy = amg_destroy,
};
