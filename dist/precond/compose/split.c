/* A preconditioner that divides the unknowns into fields, and gives each a solver of its own.
 *   additive         solves the diagonal blocks side by side;
 *   multiplicative   solves them in turn, each for the residual that the others have left;
 *   schur            begins with one field's Schur complement, taken with the diagonal of the others;
 *   two_stage        combines each node's equations so that only the elliptic unknown is left, solves for that, and
 * then smooths the whole system. Reservoir simulators call this the constrained pressure residual. */
#include "dist/precond/compose/split.h"

#include "dist/precond/compose/nesting.h"
#include "dist/precond/compose/saddle.h"

#include <stdlib.h>

static const Parameter PARAMETERS[] = {
    {.key = "split", .choices = SPLIT_KINDS},
    {.key = "split_field", .maximum = LARGEST_LABEL, .whole = true},
    {0},
};

static int32_t field_with_label(Work *work, const Labels *labels, long label)
{
    for (int32_t k = 0; k < labels->count; k++)
        if (labels->values[k] == label)
            return k;
    if (work_ok(work))
        work_fail(work, STATUS_INVALID,
                  "the parameters name field %ld, but the labels of the %d fields go from %d to %d%s", label,
                  labels->count, labels->values[0], labels->values[labels->count - 1],
                  label > labels->values[0] && label < labels->values[labels->count - 1] ? " without it" : "");
    return 0;
}

static void find_fields(Work *work, Split *pc, const Rows *rows)
{
    const PrecondInput *input = pc->base.input;
    Holdings *holdings = &pc->base.holdings;
    Labels labels = labels_find(work, input, rows);
    Parameters named = parameters_branch(input->parameters, "split");

    for (int i = 0; parameters_branch_name(named, i); i++)
        field_with_label(work, &labels, strtol(parameters_branch_name(named, i), NULL, 10));
    pc->fields = work_keep(work, holdings, work_host(work, labels.count, sizeof *pc->fields));
    work_keep(work, holdings, labels.of_column);
    work_keep(work, holdings, labels.leader);
    if (work_ok(work))
        pc->labels = labels;
    for (int32_t k = 0; k < pc->labels.count; k++) {
        int32_t *flags = work_alloc(work, rows->csr.columns + 1, sizeof *flags);

        RUN(work, flag_label, rows->csr.rows, .flags = flags, .labels = labels.of_column, .label = labels.values[k]);
        pc->fields[k].field = field_create(work, holdings, input, flags);
        work_free(work, flags);
    }
}

static void cut_block(Work *work, const Rows *rows, const Field *field, const Field *columns, Matrix **block)
{
    if (!work_ok(work))
        return;
    Work inner = work_nested(work);
    Rows part = field_cut(&inner, rows, field, columns);

    block_update(&inner, block, &part);
    work_return(work, &inner);
}

/* Returns the last field whose diagonal is all zeros, or -1. */
static int32_t cut_diagonal_blocks(Work *work, Split *pc, const Rows *rows)
{
    int32_t constraints = -1;

    for (int32_t k = 0; k < pc->labels.count; k++) {
        SplitField *f = &pc->fields[k];

        cut_block(work, rows, &f->field, &f->field, &f->block);
        if (work_agree(work) && work_adopt(work, diagnose(f->block, &f->diagnosis, work->err))
            && f->diagnosis.zero_diagonals == f->field.layout->size)
            constraints = k;
    }
    return constraints;
}

/* Two stages where the user asks, or where nothing is asked of the fields and the matrix has a pressure. */
static bool wants_two_stages(Work *work, const Split *pc, const Rows *rows, int32_t *pressure)
{
    const PrecondInput *input = pc->base.input;
    int kind = parameter_choice(input->parameters, "split", SPLIT_KINDS, -1);
    bool may = kind < 0 && pc->labels.leader && !input->diagnosis->hermitian && input->diagnosis->zero_diagonals == 0
               && !input->needs_hermitian && !parameters_branch_name(parameters_branch(input->parameters, "split"), 0);

    if (!may && kind != SPLIT_TWO_STAGE)
        return false;
    EllipticField elliptic = labels_elliptic_field(work, &pc->labels, rows);

    *pressure = elliptic.index;
    return !may || elliptic.stands_out;
}

static void decouple(Work *work, Split *pc, const Rows *rows)
{
    const PrecondInput *input = pc->base.input;
    const Field *field = &pc->fields[pc->special].field;
    const int64_t *leader = pc->labels.leader ? pc->labels.leader : client_rows(work, input);
    int32_t count = field->layout->count;
    Csr weights = {.start = work_alloc(work, count + 1, sizeof(int32_t))};

    if (input->needs_hermitian)
        work_fail(work, STATUS_NOT_SOLVED, "split=two_stage is not symmetric; try --method gmres");
    RUN_TYPED(work, rows->type, decouple_nodes, count, .weights = weights, .csr = rows->csr, .rows = field->rows,
              .leader = leader, .units = NULL);
    weights = csr_allocate(work, count, rows->csr.rows, weights.start);
    weights.values = work_alloc(work, weights.entries, scalar_size(rows->type));

    void *scratch = work_alloc(work, (int64_t)weights.entries * DECOUPLING_SCRATCH, scalar_size(rows->type));

    RUN_TYPED(work, rows->type, decouple_nodes, count, .weights = weights, .csr = rows->csr, .rows = field->rows,
              .leader = leader, .units = input->origin.weights, .scratch = scratch);
    work_free(work, scratch);
    reduced_update(work, &pc->reduced, rows, field,
                   &(Rows){field->layout, rows->column_layout, {0}, weights, rows->type});
}

static void take_complement(Work *work, Split *pc, const Rows *rows)
{
    for (int32_t k = 0; k < pc->labels.count; k++)
        if (k != pc->special && pc->fields[k].diagnosis.zero_diagonals > 0)
            work_fail(work, STATUS_NOT_SOLVED,
                      "split: the Schur complement of field %d divides by the diagonal of field %d, which has zeros. "
                      "Give all rows with a zero diagonal one label",
                      pc->labels.values[pc->special], pc->labels.values[k]);
    saddle_complement(work, pc->base.input->matrix, rows, &pc->fields[pc->special].field, &pc->reduced);
}

/* Settles the kind and the special field, and makes the matrices that they need. */
static void make_matrices(Work *work, Split *pc, const Rows *rows)
{
    Parameters parameters = pc->base.input->parameters;
    int32_t special = -1;
    SplitKind kind = SPLIT_TWO_STAGE;

    if (!wants_two_stages(work, pc, rows, &special)) {
        special = cut_diagonal_blocks(work, pc, rows);
        kind = (SplitKind)parameter_choice(parameters, "split", SPLIT_KINDS,
                                           special < 0 ? SPLIT_MULTIPLICATIVE : SPLIT_SCHUR);
        special = special < 0 && kind == SPLIT_SCHUR ? pc->labels.count - 1 : special;
    }
    if (kind >= SPLIT_SCHUR && parameter_given(parameters, "split_field"))
        special = field_with_label(work, &pc->labels, (long)parameter_number(parameters, "split_field", 0));
    if (special != pc->special || (kind == SPLIT_TWO_STAGE) != (pc->kind == SPLIT_TWO_STAGE)) {
        reduced_release(&pc->reduced);
        pc->base.reserved = 0;
    }
    pc->kind = kind;
    pc->special = special;
    if (!work_ok(work) || special < 0)
        return;
    if (kind == SPLIT_TWO_STAGE)
        decouple(work, pc, rows);
    else
        take_complement(work, pc, rows);
}

static const PrecondType *usual_solver(const Split *pc, int32_t k)
{
    const Diagnosis *d = &pc->fields[k].diagnosis;
    bool is_complement = k == pc->special && pc->kind != SPLIT_TWO_STAGE;

    if (strongly_dominant(d)
        || (is_complement && pc->fields[k].sign < 0 && pc->labels.count > 1
            && complement_is_like_mass(&pc->fields[k == 0].diagnosis)))
        return &jacobi_preconditioner;
    if (positive_diagonal(d) && (d->asymmetry < 0.3 || d->dominance < 1.5 || k == pc->special))
        return &amg_preconditioner;
    if (pc->base.input->needs_hermitian)
        return &jacobi_preconditioner;
    return d->zero_diagonals > 0 ? &ilut_preconditioner : &ilu0_preconditioner;
}

/* A solver keeps its set-up only for the same pattern, and the same choice of preconditioner. */
static void prepare_solver(Preconditioner *solver, PrecondInput input, const PrecondType *usual, bool same_pattern)
{
    if (!same_pattern || solver->input.usual != usual)
        precond_destroy(solver);
    inner_prepare(solver, input, usual);
}

static Matrix *negated(Work *work, const Matrix *a)
{
    Matrix *result = matrix_allocate(work, a->pattern, a->type);

    if (work_ok(work))
        RUN_COLUMNS(work->device, a->type, axpby, a->pattern->stored, 1, NULL, .y = {result->values, 0},
                    .x = {a->values, 0}, .alpha = {-1, 0}, .x_type = a->type);
    return result;
}

/* Returns the field's matrix with a diagonal that is mostly positive, and sets its sign and diagnosis. */
static Matrix *positive_matrix(Work *work, Split *pc, int32_t k)
{
    SplitField *f = &pc->fields[k];
    const Matrix *a = k == pc->special ? pc->reduced.product : f->block;

    if (!work_agree(work) || (k == pc->special && !work_adopt(work, diagnose(a, &f->diagnosis, work->err))))
        return NULL;
    Diagnosis *d = &f->diagnosis;
    bool negative = 2 * d->negative_diagonals > f->field.layout->size;
    Matrix *result = negative ? negated(work, a) : matrix_share(a);

    f->sign = negative != (k == pc->special && pc->kind != SPLIT_TWO_STAGE) ? -1 : 1;
    if (negative && work_agree(work))
        work_adopt(work, diagnose(result, d, work->err));
    return result;
}

static void prepare_field(Work *work, Split *pc, int32_t k)
{
    const PrecondInput *outer = pc->base.input;
    SplitField *f = &pc->fields[k];
    Matrix *last = f->solved, *solved = positive_matrix(work, pc, k);
    char label[16];

    if (!work_ok(work) || !solved) {
        matrix_release(solved);
        return;
    }
    snprintf(label, sizeof label, "%d", pc->labels.values[k]);
    PrecondInput input = {.group = outer->group,
                          .matrix = solved,
                          .row_names = f->field.names,
                          .diagnosis = &f->diagnosis,
                          .parameters = parameters_branch(parameters_branch(outer->parameters, "split"), label),
                          .block_size = 1,
                          .needs_hermitian = outer->needs_hermitian};

    prepare_solver(&f->solver, input, usual_solver(pc, k), last && last->pattern == solved->pattern);
    f->solved = solved;
    matrix_release(last);
}

static void drop_solver(Preconditioner *solver)
{
    precond_destroy(solver);
    solver->type = NULL;
}

static void prepare_whole(Split *pc)
{
    PrecondInput input = *pc->base.input;

    input.parameters = parameters_branch(input.parameters, "whole");
    prepare_solver(&pc->whole, input, input.diagnosis->zero_diagonals > 0 ? &ilut_preconditioner : &ilu0_preconditioner,
                   true);
}

static void set_up(Work *work, Split *pc, const Rows *rows)
{
    bool definite = true;

    make_matrices(work, pc, rows);
    for (int32_t k = 0; k < pc->labels.count; k++) {
        if (pc->kind == SPLIT_TWO_STAGE && k != pc->special)
            drop_solver(&pc->fields[k].solver);
        else
            prepare_field(work, pc, k);
        definite = definite && pc->fields[k].sign > 0;
    }
    /* No sweep through an indefinite matrix is positive definite, and one that begins at a complement is unsymmetric.
     */
    if (pc->base.input->needs_hermitian && (!definite || pc->kind == SPLIT_SCHUR))
        pc->kind = SPLIT_ADDITIVE;
    if (pc->kind == SPLIT_TWO_STAGE)
        prepare_whole(pc);
    else
        drop_solver(&pc->whole);
    for (int32_t k = 0; k < pc->labels.count && (pc->kind == SPLIT_MULTIPLICATIVE || pc->kind == SPLIT_SCHUR); k++)
        cut_block(work, rows, &pc->fields[k].field, NULL, &pc->fields[k].equations);
}

static Status split_create(const PrecondInput *input, void **state, Error *err)
{
    Work work = work_begin(input->group, err);
    Split *pc = precond_allocate(&work, input, sizeof *pc, state);
    Rows rows = matrix_rows(&work, input->matrix);

    if (work_agree(&work) && pc)
        find_fields(&work, pc, &rows);
    if (work_agree(&work) && pc)
        set_up(&work, pc, &rows);
    return work_finish(&work);
}

static Status split_refresh(void *state, Error *err)
{
    Split *pc = state;
    Work work = work_begin(pc->base.input->group, err);
    Rows rows = matrix_rows(&work, pc->base.input->matrix);

    if (work_agree(&work))
        set_up(&work, pc, &rows);
    return work_finish(&work);
}

static Status split_advance(void *state, Stage *stage, Error *err)
{
    Split *pc = state;

    for (int32_t k = 0; k <= pc->labels.count; k++) {
        Preconditioner *solver = k < pc->labels.count ? &pc->fields[k].solver : &pc->whole;

        if (solver->type && solver->phase != PRECOND_READY) {
            Status status = precond_advance(solver, stage, err);

            *stage = *stage == STAGE_DONE ? STAGE_MORE : *stage;
            return status;
        }
    }
    *stage = STAGE_DONE;
    return STATUS_OK;
}

static size_t split_memory(const void *state)
{
    const Split *pc = state;
    size_t bytes = precond_base_memory(pc) + reduced_memory(&pc->reduced) + precond_memory(&pc->whole);

    for (const SplitField *f = pc->fields; f < pc->fields + pc->labels.count; f++)
        bytes += block_memory(f->block) + block_memory(f->equations) + precond_memory(&f->solver)
                 + (f->solved != f->block && f->solved != pc->reduced.product ? block_memory(f->solved) : 0);
    return bytes;
}

static void split_describe(const void *state, Notes *notes)
{
    const Split *pc = state;

    notes_add(notes, "fields", pc->labels.count);
    if (pc->special >= 0)
        notes_add(notes, pc->kind == SPLIT_TWO_STAGE ? "pressure_field" : "schur_field",
                  pc->labels.values[pc->special]);
}

static void split_destroy(void *state)
{
    Split *pc = state;

    if (!pc)
        return;
    for (int32_t k = 0; k < pc->labels.count; k++) {
        precond_destroy(&pc->fields[k].solver);
        matrix_release(pc->fields[k].block);
        matrix_release(pc->fields[k].equations);
        matrix_release(pc->fields[k].solved);
    }
    precond_destroy(&pc->whole);
    reduced_release(&pc->reduced);
    precond_base_destroy(pc);
}

const PrecondType split_preconditioner = {
    .name = "split",
    .parameters = PARAMETERS,
    .inner_solvers = "whole",
    .numbered_solvers = "split",
    .create = split_create,
    .advance = split_advance,
    .refresh = split_refresh,
    .reserve = split_reserve,
    .apply = split_apply,
    .prepare_adjoint = split_prepare_adjoint,
    .apply_adjoint = split_apply_adjoint,
    .memory = split_memory,
    .describe = split_describe,
    .destroy = split_destroy,
};
