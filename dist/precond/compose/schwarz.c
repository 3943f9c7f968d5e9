/* Overlapping Schwarz: each rank solves on its own rows and some layers around them, with the inner solver `sub`.
 *
 * The subdomain becomes a matrix of the rank alone, so any solver can take it. There are two cases where the inner
 * solver takes the whole matrix instead. One rank may hold all of it. Or `sub` may have no parameters: incomplete
 * factors find their own subdomains with no copy of the matrix, and agree on one shift for all ranks. */
#include "dist/precond/compose/nesting.h"
#include "dist/precond/factors/factored.h"

typedef struct {
    SubdomainBuffers buffers;
    Dense r, z;
} SchwarzWorkspace;

typedef struct {
    PrecondBase base;
    Preconditioner inner; /* all zeros on a rank whose subdomain is empty */
    bool has_pieces;      /* false where the inner solver takes the whole matrix, and the rest is unused */
    int32_t overlap;
    Subdomain subdomain;
    int64_t covered_rows; /* of all subdomains */

    /* These belong to the rank alone. */
    Layout *layout;
    Matrix *piece;
    Diagnosis diagnosis;
    int64_t *row_names;
    int32_t block_size;
    Vector near_null, coordinates;

    SchwarzWorkspace workspace;
} Schwarz;

static bool holds_whole_nodes(Work *work, const Subdomain *s, int32_t block_size)
{
    const int64_t *ghosts = work_download(work, s->ghosts.global, s->ghosts.count, sizeof *ghosts);
    bool whole = work_ok(work) && s->layout->first % block_size == 0 && s->owned % block_size == 0
                 && s->ghosts.count % block_size == 0;

    for (int32_t i = 0; whole && i < s->ghosts.count; i += block_size)
        whole = ghosts[i] % block_size == 0 && ghosts[i + block_size - 1] == ghosts[i] + block_size - 1;
    return whole;
}

/* Collective. The subdomain's rows of a hint; no columns if there is none. */
static Vector restrict_hint(Work *work, Schwarz *pc, const Vector *hint)
{
    if (!hint)
        return (Vector){0};

    Vector part = {pc->layout, hint->type, hint->columns, hint->dense};

    if (!pc->subdomain.exchanges)
        return part;

    size_t row_size = (size_t)hint->columns * scalar_size(hint->type);
    Holdings holdings = {0};
    SubdomainBuffers buffers = subdomain_buffers(work, &holdings, &pc->subdomain, row_size);

    part.dense = dense_keep(work, &pc->base.holdings, pc->subdomain.rows, hint->columns, hint->type);
    if (work_agree(work))
        subdomain_restrict(&pc->subdomain, &buffers, hint, part.dense, true);
    device_wait(work->device); /* an upload may still read the buffers */
    holdings_release(work->device, &holdings);
    return part;
}

static void name_rows(Work *work, Schwarz *pc)
{
    const Subdomain *s = &pc->subdomain;

    pc->row_names = work_keep(work, &pc->base.holdings,
                              work_alloc(work, (int64_t)s->layout->count + s->ghosts.count, sizeof(int64_t)));
    work_copy(work, pc->row_names, client_rows(work, pc->base.input), s->layout->count, sizeof(int64_t));
    if (s->exchanges)
        halo_fill(work, &s->halo, pc->row_names, sizeof(int64_t));
}

/* Collective. What depends only on the pattern. */
static void find_subdomain(Work *work, Schwarz *pc)
{
    const PrecondInput *input = pc->base.input;

    pc->overlap = subdomain_overlap(input->parameters, 1);
    pc->subdomain = subdomain_create(work, &pc->base.holdings, input->matrix, pc->overlap);
    pc->covered_rows = work_sum(work, pc->subdomain.rows);
    if (!work_ok(work))
        return;

    Work alone = work_begin(work->group->alone, work->err);

    pc->layout = work_keep(&alone, &pc->base.holdings, layout_even(&alone, pc->subdomain.rows, 1, 1));
    work->status = work_end(&alone);
    name_rows(work, pc);
    pc->block_size = holds_whole_nodes(work, &pc->subdomain, input->block_size) ? input->block_size : 1;
    pc->near_null = restrict_hint(work, pc, input->near_null);
    pc->coordinates = restrict_hint(work, pc, input->coordinates);
}

/* Local. Makes the piece with these values. The inner solver may still refer to the last one, so that goes last. */
static Status prepare_piece(Schwarz *pc, const Csr *csr, Error *err)
{
    const PrecondInput *outer = pc->base.input;
    Work work = work_begin(outer->group->alone, err);
    ScalarType type = outer->matrix->type;
    Matrix *last = pc->piece, *piece;

    if (last)
        piece = matrix_with_values(&work, last->pattern, type, csr->values, type);
    else
        piece = matrix_from_rows(&work, &(Rows){pc->layout, pc->layout, {0}, *csr, type}, type, NULL);
    if (work_ok(&work))
        diagnose_rows(&work, piece, &pc->diagnosis);
    if (matrix_finish(&work, piece, &pc->piece) != STATUS_OK)
        return work.status;

    PrecondInput input = {
        .group = work.group,
        .matrix = piece,
        .row_names = pc->row_names,
        .diagnosis = &pc->diagnosis,
        .parameters = parameters_branch(outer->parameters, "sub"),
        .block_size = pc->block_size,
        .near_null = outer->near_null ? &pc->near_null : NULL,
        .coordinates = outer->coordinates && pc->block_size == outer->block_size ? &pc->coordinates : NULL,
        .needs_hermitian = outer->needs_hermitian,
    };

    inner_prepare(&pc->inner, input, &schwarz_factors_preconditioner);
    matrix_release(last);
    return STATUS_OK;
}

static Status schwarz_refresh(void *state, Error *err)
{
    Schwarz *pc = state;
    PrecondInput input = *pc->base.input;

    if (!pc->has_pieces) {
        input.parameters = parameters_branch(input.parameters, "sub");
        inner_prepare(&pc->inner, input, &schwarz_factors_preconditioner);
        return STATUS_OK;
    }

    Work work = work_begin(input.group, err);
    Csr csr = subdomain_matrix(&work, &pc->subdomain, input.matrix);

    if (work_ok(&work) && csr.rows > 0)
        work.status = prepare_piece(pc, &csr, err);
    return work_finish(&work);
}

static Status schwarz_create(const PrecondInput *input, void **state, Error *err)
{
    Work work = work_begin(input->group, err);
    Schwarz *pc = precond_allocate(&work, input, sizeof *pc, state);

    if (pc)
        pc->has_pieces = !parameters_branch(input->parameters, "sub").only_inherits
                         && input->matrix->pattern->row_layout->ranks_used > 1;
    if (pc && pc->has_pieces)
        find_subdomain(&work, pc);
    return work_finish(&work) == STATUS_OK && pc ? schwarz_refresh(pc, err) : work.status;
}

/* The ranks need different numbers of stages. All go on as long as one of them must. */
static Status schwarz_advance(void *state, Stage *stage, Error *err)
{
    Schwarz *pc = state;
    Group *group = pc->base.input->group;

    if (!pc->has_pieces)
        return precond_advance(&pc->inner, stage, err);
    *stage = STAGE_DONE;
    if (comm_agree(group, pc->piece ? precond_advance(&pc->inner, stage, err) : STATUS_OK, err) != STATUS_OK)
        return err->status;

    int64_t earliest = *stage;

    comm_minimum(group, &earliest, 1);
    *stage = (Stage)earliest;
    return STATUS_OK;
}

static Status schwarz_reserve(void *state, int32_t columns, Error *err)
{
    Schwarz *pc = state;
    const PrecondInput *input = pc->base.input;

    if (!pc->has_pieces)
        return precond_reserve(&pc->inner, columns, err);

    Work work = work_begin(input->group, err);
    ScalarType type = input->matrix->type;
    Holdings fresh = {0};
    SchwarzWorkspace workspace;

    if (pc->piece)
        work.status = precond_reserve(&pc->inner, columns, err);
    if (columns <= pc->base.reserved || !pc->subdomain.exchanges)
        return work_finish(&work);
    workspace.r = dense_keep(&work, &fresh, pc->subdomain.rows, columns, type);
    workspace.z = dense_keep(&work, &fresh, pc->subdomain.rows, columns, type);
    workspace.buffers = subdomain_buffers(&work, &fresh, &pc->subdomain, (size_t)columns * scalar_size(type));
    if (precond_commit_workspace(&work, &pc->base, &fresh, columns) == STATUS_OK)
        pc->workspace = workspace;
    return work.status;
}

static Status schwarz_prepare_adjoint(void *state, Error *err)
{
    Schwarz *pc = state;

    if (!pc->has_pieces)
        return precond_prepare_adjoint(&pc->inner, err);
    return comm_agree(pc->base.input->group, pc->piece ? precond_prepare_adjoint(&pc->inner, err) : STATUS_OK, err);
}

static void apply_inner(const Schwarz *pc, bool adjoint, const Vector *r, Vector *z)
{
    (adjoint ? precond_apply_adjoint : precond_apply)(&pc->inner, r, z);
}

static void apply(Schwarz *pc, bool adjoint, const Vector *r, Vector *z)
{
    if (!pc->has_pieces) {
        apply_inner(pc, adjoint, r, z);
        return;
    }

    const Subdomain *s = &pc->subdomain;
    SchwarzWorkspace *w = &pc->workspace;
    SchwarzForm form = schwarz_form(pc->overlap, pc->base.input->needs_hermitian, adjoint);
    Vector own_r = {pc->layout, r->type, r->columns, s->exchanges ? w->r : r->dense};
    Vector own_z = {pc->layout, r->type, r->columns, s->exchanges ? w->z : z->dense};

    if (s->exchanges)
        subdomain_restrict(s, &w->buffers, r, w->r, form.reads_ghosts);
    if (pc->piece)
        apply_inner(pc, adjoint, &own_r, &own_z);
    if (s->exchanges)
        subdomain_prolong(s, &w->buffers, w->z, z, form.adds_ghosts);
}

static void schwarz_apply(void *state, const Vector *r, Vector *z)
{
    apply(state, false, r, z);
}

static void schwarz_apply_adjoint(void *state, const Vector *r, Vector *z)
{
    apply(state, true, r, z);
}

static size_t schwarz_memory(const void *state)
{
    const Schwarz *pc = state;
    const Matrix *piece = pc->piece;
    size_t copy = piece ? pattern_size(piece->pattern) + (size_t)piece->pattern->stored * scalar_size(piece->type) : 0;

    return precond_base_memory(pc) + copy + precond_memory(&pc->inner);
}

/* The figures of the pieces differ from rank to rank, and so are left out. */
static void schwarz_describe(const void *state, Notes *notes)
{
    const Schwarz *pc = state;

    if (pc->has_pieces)
        notes_add(notes, "subdomain_rows", (double)pc->covered_rows);
    else
        precond_describe(&pc->inner, notes);
}

static void schwarz_destroy(void *state)
{
    Schwarz *pc = state;

    if (pc) {
        precond_destroy(&pc->inner);
        matrix_release(pc->piece);
    }
    precond_base_destroy(pc);
}

const PrecondType schwarz_preconditioner = {
    .name = "schwarz",
    .inner_solvers = "sub",
    .create = schwarz_create,
    .advance = schwarz_advance,
    .refresh = schwarz_refresh,
    .reserve = schwarz_reserve,
    .apply = schwarz_apply,
    .prepare_adjoint = schwarz_prepare_adjoint,
    .apply_adjoint = schwarz_apply_adjoint,
    .memory = schwarz_memory,
    .describe = schwarz_describe,
    .destroy = schwarz_destroy,
};
