/* The stages that set up a preconditioner made of triangular factors. */
#include "dist/host/download.h"
#include "dist/precond/factors/factored.h"
#include "kernels/arrays.h"

#include <float.h>
#include <string.h>

static const double FIRST_SHIFT = 1e-3, LARGEST_SHIFT = 1e3;

Status factored_create(const PrecondInput *input, const FactorOptions *options, void **state, Error *err)
{
    Work work = work_begin(input->group, err);
    Factored *f = precond_allocate(&work, input, sizeof *f, state);

    if (f) {
        f->options = *options;
        f->shift = options->shift;
        f->subdomain = subdomain_create(&work, &f->base.holdings, input->matrix, options->overlap);
    }
    return work_finish(&work);
}

static void drop_factors(Factored *f)
{
    triangular_release(f->base.input->group->device, &f->forward);
    triangular_release(f->base.input->group->device, &f->adjoint);
    f->source = f->adjoint_source = f->row_order = f->column_order = NULL;
}

Status factored_refresh(void *state, Error *err)
{
    Factored *f = state;

    (void)err;
    f->shift = f->options.shift;
    f->phase = recipe_reads_values(&f->options.recipe) ? PHASE_START : PHASE_FACTOR;
    if (f->phase == PHASE_START)
        drop_factors(f);
    return STATUS_OK;
}

/* A diagonal entry that is not stored has to be added to the pattern. */
static bool needs_host(const Factored *f)
{
    const Recipe *recipe = &f->options.recipe;

    return recipe->rule != FILL_LEVEL || recipe->level > 0 || recipe->ordering != ORDERING_NATURAL || recipe->matching
           || f->base.input->diagnosis->zero_diagonals > 0;
}

static bool diagonal_pivots_are_likely(const PrecondInput *input)
{
    const Diagnosis *d = input->diagnosis;

    return d->zero_diagonals == 0 && (d->symmetric || d->asymmetry < 0.2 || d->dominance < 10);
}

static void start_host(Work *work, Factored *f)
{
    const PrecondInput *input = f->base.input;
    HostJob *job = &f->job;
    Csr piece = subdomain_matrix(work, &f->subdomain, input->matrix);
    bool prefer_diagonal = diagonal_pivots_are_likely(input);
    bool same_order = prefer_diagonal == job->recipe.lu.prefer_diagonal;

    job->recipe = f->options.recipe;
    job->recipe.lu =
        (LuOptions){scalar_is_complex(input->matrix->type), prefer_diagonal, same_order ? f->lu_order : NULL};
    job->factors = (HostFactors){0};
    job->zero_pivot = -1;
    job->a = host_csr_download(work, &job->task, &piece, input->matrix->type, recipe_reads_values(&job->recipe),
                               !recipe_gives_values(&job->recipe));
    job->factors.lu = piece.rows == 0 ? job->a : job->factors.lu;
    if (piece.rows > 0 && work_ok(work))
        task_start(&job->task, host_follow_recipe, job);
}

static void start(Work *work, Factored *f)
{
    const Matrix *a = f->base.input->matrix;

    f->phase = needs_host(f) ? PHASE_HOST : PHASE_FACTOR;
    if (f->phase == PHASE_HOST)
        start_host(work, f);
    else
        factorization_create(work, &f->forward.factors,
                             f->subdomain.exchanges ? &f->subdomain.pattern : &a->pattern->a.pattern, a->type);
}

static int32_t *upload_indices(Work *work, Factored *f, const int32_t *indices, int32_t count)
{
    if (!indices)
        return NULL;
    return work_keep(work, &f->forward.factors.holdings, work_upload(work, indices, count, sizeof *indices));
}

static void remember_lu_order(Work *work, Factored *f)
{
    size_t rows = (size_t)f->subdomain.rows;

    if (f->options.recipe.rule != FILL_COMPLETE || rows == 0)
        return;
    if (!f->lu_order)
        f->lu_order = work_keep(work, &f->base.holdings, work_host(work, f->subdomain.rows, sizeof(int32_t)));
    if (work_ok(work))
        memcpy(f->lu_order, f->job.factors.column_order, rows * sizeof(int32_t));
}

static void upload_factors(Work *work, Factored *f)
{
    const HostFactors *host = &f->job.factors;
    ScalarType type = f->base.input->matrix->type;
    Csr pattern = {.rows = host->lu.rows, .columns = host->lu.rows, .entries = host_csr_entries(&host->lu)};

    pattern.start = work_upload(work, host->lu.offsets, pattern.rows + 1, sizeof(int32_t));
    pattern.column = work_upload(work, host->lu.columns, pattern.entries, sizeof(int32_t));
    factorization_create(work, &f->forward.factors, &pattern, type);
    f->source = upload_indices(work, f, host->lu.sources, pattern.entries);
    f->row_order = upload_indices(work, f, host->row_order, pattern.rows);
    f->column_order = upload_indices(work, f, host->column_order, pattern.rows);
    remember_lu_order(work, f);
    if (!recipe_gives_values(&f->options.recipe))
        return;
    void *wide = work_upload(work, host->lu.values, pattern.entries, sizeof *host->lu.values);

    if (work_ok(work))
        RUN_COLUMNS(work->device, type, convert, pattern.entries, 1, NULL, .y = {f->forward.factors.lu.csr.values, 0},
                    .x = {wide, 0}, .x_type = SCALAR_C128);
}

static bool host_has_finished(Factored *f)
{
    int64_t finished = f->subdomain.rows == 0 || task_wait(&f->job.task, 0.005);

    comm_minimum(f->base.input->group, &finished, 1);
    return finished;
}

static void collect_from_host(Work *work, Factored *f)
{
    HostJob *job = &f->job;
    int64_t row = first_faulty_row(work, f->base.input, subdomain_global_row(work, &f->subdomain, job->zero_pivot));

    if (row >= 0)
        work_fail(work, STATUS_NOT_SOLVED,
                  "LU: the matrix is singular: column %lld (counting from 0) is a combination of the others",
                  (long long)row);
    work_adopt_task(work, &job->task);
    if (work_ok(work))
        upload_factors(work, f);
    task_clear(&job->task);
    f->phase = recipe_gives_values(&job->recipe) ? PHASE_PREPARE : PHASE_FACTOR;
}

static void factor_by_sweeps(Work *work, Factored *f, const struct load_factors *load)
{
    const Lu *lu = &load->lu;
    ScalarType type = f->forward.factors.type;
    void *earlier = work_alloc(work, lu->csr.entries, scalar_size(type));

    for (int32_t sweep = 0; sweep < f->options.factor_sweeps; sweep++) {
        work_copy(work, earlier, lu->csr.values, lu->csr.entries, scalar_size(type));
        RUN_TYPED(work, type, load_factors, lu->csr.rows, .lu = *lu, .from = load->from, .source = load->source,
                  .shift = load->shift, .sizes = load->sizes);
        RUN_TYPED(work, type, factor_sweep, lu->csr.rows, .lu = *lu, .earlier = earlier);
    }
    if (f->options.definite)
        RUN_TYPED(work, type, mirror_upper, lu->csr.rows, .lu = *lu);
}

/* Returns the client's number of the first row with a bad pivot, or -1. With a shift, a pivot also counts as bad if it
 * is below half of what the shift added, since one that is barely positive makes a poor preconditioner. */
static int64_t try_to_factor(Work *work, Factored *f)
{
    const Lu *lu = &f->forward.factors.lu;
    ScalarType type = f->forward.factors.type;
    Csr piece = subdomain_matrix(work, &f->subdomain, f->base.input->matrix);
    struct load_factors load = {*lu, piece.values, f->source, f->shift, work_alloc(work, piece.rows, sizeof(double))};
    double rounding = 4 * (scalar_is_single(type) ? FLT_EPSILON : DBL_EPSILON);
    double least = f->options.definite ? fmax(rounding, f->shift / (1 + f->shift) / 2) : rounding;
    int32_t *marker = search_begin(work);

    RUN_TYPED(work, type, load_factors, piece.rows, .lu = *lu, .from = load.from, .source = load.source,
              .shift = load.shift, .sizes = load.sizes);
    if (f->options.factor_sweeps > 0)
        factor_by_sweeps(work, f, &load);
    else
        triangular_factor(work, &f->forward.factors);
    RUN_TYPED(work, type, check_pivots, piece.rows, .lu = *lu, .sizes = load.sizes, .floor = least,
              .positive = f->options.definite, .first = marker);
    int32_t row = search_result(work, marker);

    if (row >= 0 && f->row_order)
        row = work_read(work, f->row_order, row);
    return first_faulty_row(work, f->base.input, subdomain_global_row(work, &f->subdomain, row));
}

static void factor(Work *work, Factored *f)
{
    const Diagnosis *diagnosis = f->base.input->diagnosis;
    long long row = try_to_factor(work, f);
    bool positive_diagonal = diagnosis->zero_diagonals + diagnosis->negative_diagonals == 0;

    if (f->options.definite && !diagnosis->hermitian)
        work_fail(work, STATUS_NOT_SOLVED, "%s: the matrix is not symmetric or Hermitian. Try --pc ilu0 or --pc auto",
                  f->options.label);
    else if (row < 0)
        f->phase = PHASE_PREPARE;
    else if (f->options.definite && positive_diagonal && f->shift < LARGEST_SHIFT)
        f->shift = f->shift > 0 ? 2 * f->shift : FIRST_SHIFT;
    else
        work_fail(work, STATUS_NOT_SOLVED, "%s: %s pivot in row %lld (counting from 0). %s; try --pc ilut or --pc auto",
                  f->options.label, f->options.definite ? "zero or negative" : "zero", row,
                  f->options.definite ? "The matrix is not positive definite" : "The matrix needs pivoting");
}

static void prepare_adjoint(Work *work, Factored *f)
{
    const Factorization *forward = &f->forward.factors;
    Factorization *adjoint = &f->adjoint.factors;

    if (!f->adjoint_source) {
        Csr pattern = csr_transpose(work, &forward->lu.csr, &f->adjoint_source);

        factorization_create(work, adjoint, &pattern, forward->type);
        work_keep(work, &adjoint->holdings, f->adjoint_source);
    }
    RUN_TYPED(work, forward->type, adjoint_factors, forward->lu.csr.rows, .lu = adjoint->lu, .from = forward->lu,
              .source = f->adjoint_source);
    triangular_prepare(work, &f->adjoint, &f->options.triangular);
}

Status factored_prepare_adjoint(void *state, Error *err)
{
    Factored *f = state;
    Work work = work_begin(f->base.input->group, err);

    if (f->subdomain.rows > 0)
        prepare_adjoint(&work, f);
    if (work_finish(&work) != STATUS_OK) {
        triangular_release(work.device, &f->adjoint);
        f->adjoint_source = NULL;
    }
    return work.status;
}

static void prepare(Work *work, Factored *f)
{
    triangular_prepare(work, &f->forward, &f->options.triangular);
    f->entries = work_sum(work, f->forward.factors.lu.csr.entries);
    f->replaced_pivots = work_sum(work, f->job.replaced_pivots);
    f->colours = f->job.colours;
    if (work_agree(work))
        comm_maximum(work->group, &f->colours, 1);
}

Status factored_advance(void *state, Stage *stage, Error *err)
{
    static void (*const PHASES[])(Work *, Factored *) = {start, collect_from_host, factor, prepare};
    Factored *f = state;
    Work work = work_begin(f->base.input->group, err);

    *stage = f->phase == PHASE_PREPARE ? STAGE_DONE : STAGE_MORE;
    if (f->phase == PHASE_HOST && !host_has_finished(f))
        *stage = STAGE_WAITING;
    else
        PHASES[f->phase](&work, f);
    return work_finish(&work);
}

size_t factored_memory(const void *state)
{
    const Factored *f = state;
    const Device *device = f->base.input->group->device;

    return precond_base_memory(f) + triangular_memory(device, &f->forward) + triangular_memory(device, &f->adjoint);
}

void factored_describe(const void *state, Notes *notes)
{
    const Factored *f = state;

    notes_add(notes, "fill", (double)f->entries / fmax(1, (double)f->base.input->matrix->pattern->entries));
    if (f->options.definite || f->shift > 0)
        notes_add(notes, "shift", f->shift);
    if (f->colours > 0)
        notes_add(notes, "colors", f->colours);
    if (f->replaced_pivots > 0)
        notes_add(notes, "replaced_pivots", (double)f->replaced_pivots);
}

void factored_destroy(void *state)
{
    Factored *f = state;

    if (f) {
        task_clear(&f->job.task);
        drop_factors(f);
    }
    precond_base_destroy(f);
}
