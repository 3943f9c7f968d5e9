/* A block preconditioner for saddle-point systems K = [A F; G -C], whose constraints are the rows without a positive
 * diagonal, wherever they lie.
 *
 * With D the diagonal of A, S = G D^-1 F + C stands in for the Schur complement. Its inverse is taken as
 *   diagonal     diag(S)^-1, which suits Stokes flow;
 *   product      multigrid on S, which suits an A that is like a mass matrix;
 *   commutator   S^-1 (G D^-1 A D^-1 F) S^-1, the least-squares commutator, for what lies between.
 * A gets multigrid. MINRES gets the two blocks side by side; other methods get [A F; 0 -S]. */
#include "dist/ops/diagnosis.h"
#include "dist/precond/compose/saddle.h"

#define COMPLEMENTS "diagonal|product|commutator"
typedef enum {
    COMPLEMENT_DIAGONAL,
    COMPLEMENT_PRODUCT,
    COMPLEMENT_COMMUTATOR,
} Complement;

/* The preconditioner of one block. */
typedef struct {
    const PrecondType *type;
    PrecondInput input;
    Diagnosis diagnosis;
    void *state;
    bool ready;
} Inner;

typedef struct {
    Vector whole, primal[2], constraints[2];
} SchurWorkspace;

typedef struct {
    PrecondBase base;
    Saddle saddle;
    Complement complement;
    Inner primal, constraints;
    SchurWorkspace workspace;
} Schur;

static const Parameter PARAMETERS[] = {{.key = "schur", .choices = COMPLEMENTS}, {0}};

static Status schur_create(const PrecondInput *input, void **state, Error *err)
{
    Work work = work_begin(input->group, err);
    Schur *pc = precond_allocate(&work, input, sizeof *pc, state);

    if (pc)
        saddle_split(&work, &pc->base.holdings, input->matrix, &pc->saddle);
    return work_finish(&work);
}

/* A block whose diagonal dominates strongly needs no more than Jacobi. */
static Status inner_create(const Schur *pc, Inner *inner, Matrix *matrix, bool diagonal, Error *err)
{
    const PrecondInput *outer = pc->base.input;
    Status status = diagnose(matrix, &inner->diagnosis, err);

    if (status != STATUS_OK)
        return status;
    if (inner->diagnosis.zero_diagonals > 0)
        return fail(err, STATUS_NOT_SOLVED,
                    "Schur: %lld constraints are not coupled both ways to any other unknown. Try --pc ilut",
                    (long long)inner->diagnosis.zero_diagonals);
    inner->type = diagonal || strongly_dominant(&inner->diagnosis) ? &jacobi_preconditioner : &amg_preconditioner;
    inner->input = (PrecondInput){.group = outer->group,
                                  .matrix = matrix,
                                  .diagnosis = &inner->diagnosis,
                                  .parameters = outer->parameters,
                                  .block_size = 1,
                                  .needs_hermitian = outer->needs_hermitian};
    return inner->type->create(&inner->input, &inner->state, err);
}

static Status inner_advance(Inner *inner, Stage *stage, Error *err)
{
    Status status = STATUS_OK;

    *stage = STAGE_DONE;
    if (inner->type->advance)
        status = inner->type->advance(inner->state, stage, err);
    inner->ready = *stage == STAGE_DONE;
    return status;
}

static Status schur_advance(void *state, Stage *stage, Error *err)
{
    Schur *pc = state;

    *stage = STAGE_MORE;
    if (!pc->primal.type)
        return inner_create(pc, &pc->primal, pc->saddle.primal_block, false, err);
    if (!pc->constraints.type) {
        Complement usual = pc->primal.diagnosis.row_sum_ratio < 0.1 ? COMPLEMENT_DIAGONAL : COMPLEMENT_PRODUCT;

        pc->complement = (Complement)parameter_choice(pc->base.input->parameters, "schur", COMPLEMENTS, usual);
        return inner_create(pc, &pc->constraints, pc->saddle.complement, pc->complement == COMPLEMENT_DIAGONAL, err);
    }
    Status status = inner_advance(pc->primal.ready ? &pc->constraints : &pc->primal, stage, err);

    if (*stage == STAGE_DONE && !pc->constraints.ready)
        *stage = STAGE_MORE;
    return status;
}

static void inner_reserve(Work *work, const Inner *inner, int32_t columns)
{
    if (inner->type->reserve && work_agree(work))
        work_adopt(work, inner->type->reserve(inner->state, columns, work->err));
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

    inner_reserve(&work, &pc->primal, columns);
    inner_reserve(&work, &pc->constraints, columns);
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

static void take(const Field *field, const Vector *whole, const Vector *part)
{
    RUN_COLUMNS(field->layout->group->device, part->type, take_rows, field->layout->count, part->columns, NULL,
                .y = part->dense, .x = whole->dense, .index = field->rows);
}

static void place(const Field *field, const Vector *part, const Vector *whole)
{
    RUN_COLUMNS(field->layout->group->device, part->type, place_rows, field->layout->count, part->columns, NULL,
                .y = whole->dense, .x = part->dense, .index = field->rows);
}

static void inner_apply(const Inner *inner, Vector pair[2])
{
    inner->type->apply(inner->state, &pair[0], &pair[1]);
}

/* constraints[0] = G D^-1 A D^-1 F constraints[1] */
static void commute(const Saddle *s, SchurWorkspace *w)
{
    matrix_apply(s->constraint_columns, &w->constraints[1], &w->whole);
    take(&s->primal, &w->whole, &w->primal[0]);
    RUN_COLUMNS(s->primal.layout->group->device, w->whole.type, scale_rows, s->primal.layout->count, w->whole.columns,
                NULL, .y = w->primal[0].dense, .x = w->primal[0].dense, .factors = s->inverse_diagonal);
    matrix_apply(s->primal_block, &w->primal[0], &w->primal[1]);
    vector_fill(&w->whole, (Number){0, 0});
    place(&s->primal, &w->primal[1], &w->whole);
    matrix_apply(s->weighted_rows, &w->whole, &w->constraints[0]);
}

static void schur_apply(void *state, const Vector *r, Vector *z)
{
    const Schur *pc = state;
    const Saddle *s = &pc->saddle;
    SchurWorkspace w = pc->workspace;

    w.whole.columns = w.primal[0].columns = w.primal[1].columns = r->columns;
    w.constraints[0].columns = w.constraints[1].columns = r->columns;
    take(&s->constraints, r, &w.constraints[0]);
    inner_apply(&pc->constraints, w.constraints);
    if (pc->complement == COMPLEMENT_COMMUTATOR) {
        commute(s, &w);
        inner_apply(&pc->constraints, w.constraints);
    }
    if (!pc->base.input->needs_hermitian) {
        vector_axpby(&w.constraints[1], (Number){0, 0}, &w.constraints[0], (Number){-1, 0});
        matrix_residual(s->constraint_columns, &w.constraints[1], r, &w.whole);
        r = &w.whole;
    }
    take(&s->primal, r, &w.primal[0]);
    inner_apply(&pc->primal, w.primal);
    place(&s->primal, &w.primal[1], z);
    place(&s->constraints, &w.constraints[1], z);
}

static size_t schur_memory(const void *state)
{
    const Schur *pc = state;

    return precond_base_memory(pc) + saddle_memory(&pc->saddle) + pc->primal.type->memory(pc->primal.state)
           + pc->constraints.type->memory(pc->constraints.state);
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
    if (pc->primal.type)
        pc->primal.type->destroy(pc->primal.state);
    if (pc->constraints.type)
        pc->constraints.type->destroy(pc->constraints.state);
    saddle_release(&pc->saddle);
    precond_base_destroy(pc);
}

const PrecondType schur_preconditioner = {
    .name = "schur",
    .parameters = PARAMETERS,
    .create = schur_create,
    .advance = schur_advance,
    .reserve = schur_reserve,
    .apply = schur_apply,
    .memory = schur_memory,
    .describe = schur_describe,
    .destroy = schur_destroy,
};
