/* A block preconditioner for saddle-point systems K = [A F; G -C], whose constraints are the rows without a positive
 * diagonal, wherever they lie.
 *
 * With D the diagonal of A, S = G D^-1 F + C stands in for the Schur complement. Its inverse is taken as
 *   diagonal     diag(S)^-1, which suits Stokes flow;
 *   product      multigrid on S, which suits an A that is like a mass matrix;
 *   commutator   S^-1 (G D^-1 A D^-1 F) S^-1, the least-squares commutator, for what lies between.
 * The inner solvers are `primal` for A, by default multigrid, and `constraints` for S. MINRES gets the two blocks side
 * by side; other methods get [A F; 0 -S]. */
#include "dist/precond/compose/nesting.h"
#include "dist/precond/compose/saddle.h"

#define COMPLEMENTS "diagonal|product|commutator"
typedef enum {
    COMPLEMENT_DIAGONAL,
    COMPLEMENT_PRODUCT,
    COMPLEMENT_COMMUTATOR,
} Complement;

/* The inner solver of one block. */
typedef struct {
    Preconditioner solver;
    Diagnosis diagnosis;
} SchurBlock;

typedef struct {
    Vector whole, primal[2], constraints[2];
} SchurWorkspace;

typedef struct {
    PrecondBase base;
    Saddle saddle;
    Complement complement;
    SchurBlock primal, constraints;
    SchurWorkspace workspace;
} Schur;

static const Parameter PARAMETERS[] = {{.key = "schur", .choices = COMPLEMENTS}, {0}};

static Status schur_create(const PrecondInput *input, void **state, Error *err)
{
    Work work = work_begin(input->group, err);
    Schur *pc = precond_allocate(&work, input, sizeof *pc, state);

    if (pc)
        saddle_split(&work, &pc->base.holdings, input, &pc->saddle);
    return work_finish(&work);
}

/* A block whose diagonal dominates strongly needs no more than Jacobi. */
static Status prepare_block(const Schur *pc, SchurBlock *block, const char *name, const Field *field, Matrix *matrix,
                            bool diagonal, Error *err)
{
    const PrecondInput *outer = pc->base.input;
    PrecondInput input = {.group = outer->group,
                          .matrix = matrix,
                          .row_names = field->names,
                          .diagnosis = &block->diagnosis,
                          .parameters = parameters_branch(outer->parameters, name),
                          .block_size = 1,
                          .needs_hermitian = outer->needs_hermitian};

    if (diagnose(matrix, &block->diagnosis, err) != STATUS_OK)
        return err->status;
    if (block->diagnosis.zero_diagonals > 0)
        return fail(err, STATUS_NOT_SOLVED,
                    "Schur: %lld constraints are not coupled both ways to any other unknown. Try --pc ilut",
                    (long long)block->diagnosis.zero_diagonals);
    inner_prepare(&block->solver, input,
                  diagonal || strongly_dominant(&block->diagnosis) ? &jacobi_preconditioner : &amg_preconditioner);
    return STATUS_OK;
}

static Status prepare_blocks(Schur *pc, Error *err)
{
    if (prepare_block(pc, &pc->primal, "primal", &pc->saddle.primal, pc->saddle.primal_block, false, err) != STATUS_OK)
        return err->status;

    Parameters parameters = pc->base.input->parameters;
    bool is_stiffness = complement_is_like_mass(&pc->primal.diagnosis);

    pc->complement = (Complement)parameter_choice(parameters, "schur", COMPLEMENTS,
                                                  is_stiffness ? COMPLEMENT_DIAGONAL : COMPLEMENT_PRODUCT);
    return prepare_block(pc, &pc->constraints, "constraints", &pc->saddle.constraints, pc->saddle.complement.product,
                         pc->complement == COMPLEMENT_DIAGONAL, err);
}

static Status schur_advance(void *state, Stage *stage, Error *err)
{
    Schur *pc = state;

    *stage = STAGE_MORE;
    if (!pc->primal.solver.type)
        return prepare_blocks(pc, err);
    if (pc->primal.solver.phase == PRECOND_READY)
        return precond_advance(&pc->constraints.solver, stage, err);

    Status status = precond_advance(&pc->primal.solver, stage, err);

    *stage = *stage == STAGE_DONE ? STAGE_MORE : *stage;
    return status;
}

static Status schur_reserve(void *state, int32_t columns, Error *err)
{
    Schur *pc = state;
    const Matrix *k = pc->base.input->matrix;

    if (columns <= pc->base.reserved)
        return STATUS_OK;
    Work work = work_begin(pc->base.input->group, err);
    Holdings fresh = {0};
    SchurWorkspace w;

    if (work_adopt(&work, precond_reserve(&pc->primal.solver, columns, err)))
        work_adopt(&work, precond_reserve(&pc->constraints.solver, columns, err));
    w.whole = vector_keep(&work, &fresh, vector_temporary(&work, k->pattern->row_layout, k->type, columns));
    for (int i = 0; i < 2; i++) {
        w.primal[i] = vector_keep(&work, &fresh, vector_temporary(&work, pc->saddle.primal.layout, k->type, columns));
        w.constraints[i] =
            vector_keep(&work, &fresh, vector_temporary(&work, pc->saddle.constraints.layout, k->type, columns));
    }
    if (precond_commit_workspace(&work, &pc->base, &fresh, columns) == STATUS_OK)
        pc->workspace = w;
    return work.status;
}

/* constraints[0] = G D^-1 A D^-1 F constraints[1] */
static void commute(const Saddle *s, SchurWorkspace *w)
{
    matrix_apply(s->complement.columns, &w->constraints[1], &w->whole);
    field_take(&s->primal, &w->whole, &w->primal[0]);
    RUN_COLUMNS(s->primal.layout->group->device, w->whole.type, scale_rows, s->primal.layout->count, w->whole.columns,
                NULL, .y = w->primal[0].dense, .x = w->primal[0].dense, .factors = s->inverse_diagonal);
    matrix_apply(s->primal_block, &w->primal[0], &w->primal[1]);
    vector_fill(&w->whole, (Number){0, 0});
    field_place(&s->primal, &w->primal[1], &w->whole);
    matrix_apply(s->complement.weights, &w->whole, &w->constraints[0]);
}

static SchurWorkspace workspace_for(const Schur *pc, int32_t columns)
{
    SchurWorkspace w = pc->workspace;

    w.whole.columns = w.primal[0].columns = w.primal[1].columns = columns;
    w.constraints[0].columns = w.constraints[1].columns = columns;
    return w;
}

static void schur_apply(void *state, const Vector *r, Vector *z)
{
    const Schur *pc = state;
    const Saddle *s = &pc->saddle;
    SchurWorkspace w = workspace_for(pc, r->columns);

    field_take(&s->constraints, r, &w.constraints[0]);
    precond_apply(&pc->constraints.solver, &w.constraints[0], &w.constraints[1]);
    if (pc->complement == COMPLEMENT_COMMUTATOR) {
        commute(s, &w);
        precond_apply(&pc->constraints.solver, &w.constraints[0], &w.constraints[1]);
    }
    if (!pc->base.input->needs_hermitian) {
        vector_axpby(&w.constraints[1], (Number){0, 0}, &w.constraints[0], (Number){-1, 0});
        matrix_residual(s->complement.columns, &w.constraints[1], r, &w.whole);
        r = &w.whole;
    }
    field_take(&s->primal, r, &w.primal[0]);
    precond_apply(&pc->primal.solver, &w.primal[0], &w.primal[1]);
    field_place(&s->primal, &w.primal[1], z);
    field_place(&s->constraints, &w.constraints[1], z);
}

static Status schur_prepare_adjoint(void *state, Error *err)
{
    Schur *pc = state;
    Work work = work_begin(pc->base.input->group, err);

    if (work_adopt(&work, precond_prepare_adjoint(&pc->primal.solver, err)))
        work_adopt(&work, precond_prepare_adjoint(&pc->constraints.solver, err));
    block_prepare_adjoint(&work, pc->saddle.complement.columns);
    if (pc->complement == COMPLEMENT_COMMUTATOR) {
        block_prepare_adjoint(&work, pc->saddle.complement.weights);
        block_prepare_adjoint(&work, pc->saddle.primal_block);
    }
    return work_finish(&work);
}

/* constraints[0] = F' D^-H A' D^-H G' constraints[1]. Two conjugations stand in for the conjugate of D. */
static void commute_adjoint(const Saddle *s, SchurWorkspace *w)
{
    Device *device = s->primal.layout->group->device;
    Vector *v = &w->primal[1];

    matrix_apply(block_adjoint(s->complement.weights), &w->constraints[1], &w->whole);
    field_take(&s->primal, &w->whole, &w->primal[0]);
    matrix_apply(block_adjoint(s->primal_block), &w->primal[0], v);
    RUN_COLUMNS(device, v->type, conjugate_copy, v->layout->count, v->columns, NULL, .y = v->dense, .x = v->dense);
    RUN_COLUMNS(device, v->type, scale_rows, v->layout->count, v->columns, NULL, .y = v->dense, .x = v->dense,
                .factors = s->inverse_diagonal);
    RUN_COLUMNS(device, v->type, conjugate_copy, v->layout->count, v->columns, NULL, .y = v->dense, .x = v->dense);
    vector_fill(&w->whole, (Number){0, 0});
    field_place(&s->primal, v, &w->whole);
    matrix_apply(block_adjoint(s->complement.columns), &w->whole, &w->constraints[0]);
}

/* The adjoint is block lower triangular, so the primal unknowns come first. */
static void schur_apply_adjoint(void *state, const Vector *r, Vector *z)
{
    const Schur *pc = state;
    const Saddle *s = &pc->saddle;
    SchurWorkspace w = workspace_for(pc, r->columns);

    field_take(&s->primal, r, &w.primal[0]);
    precond_apply_adjoint(&pc->primal.solver, &w.primal[0], &w.primal[1]);
    vector_fill(z, (Number){0, 0});
    field_place(&s->primal, &w.primal[1], z);
    field_take(&s->constraints, r, &w.constraints[0]);
    if (!pc->base.input->needs_hermitian) {
        matrix_apply(block_adjoint(s->complement.columns), z, &w.constraints[1]);
        vector_axpby(&w.constraints[0], (Number){1, 0}, &w.constraints[1], (Number){-1, 0});
    }
    precond_apply_adjoint(&pc->constraints.solver, &w.constraints[0], &w.constraints[1]);
    if (pc->complement == COMPLEMENT_COMMUTATOR) {
        commute_adjoint(s, &w);
        precond_apply_adjoint(&pc->constraints.solver, &w.constraints[0], &w.constraints[1]);
    }
    field_place(&s->constraints, &w.constraints[1], z);
}

static size_t schur_memory(const void *state)
{
    const Schur *pc = state;

    return precond_base_memory(pc) + saddle_memory(&pc->saddle) + precond_memory(&pc->primal.solver)
           + precond_memory(&pc->constraints.solver);
}

static void schur_describe(const void *state, Notes *notes)
{
    notes_add(notes, "constraints", (double)((const Schur *)state)->saddle.constraints.layout->size);
}

static void schur_destroy(void *state)
{
    Schur *pc = state;

    if (!pc)
        return;
    precond_destroy(&pc->primal.solver);
    precond_destroy(&pc->constraints.solver);
    saddle_release(&pc->saddle);
    precond_base_destroy(pc);
}

const PrecondType schur_preconditioner = {
    .name = "schur",
    .parameters = PARAMETERS,
    .inner_solvers = "primal|constraints",
    .create = schur_create,
    .advance = schur_advance,
    .reserve = schur_reserve,
    .apply = schur_apply,
    .prepare_adjoint = schur_prepare_adjoint,
    .apply_adjoint = schur_apply_adjoint,
    .memory = schur_memory,
    .describe = schur_describe,
    .destroy = schur_destroy,
};
