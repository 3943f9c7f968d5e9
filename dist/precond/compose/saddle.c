/* Finds the constraints of a saddle-point matrix, and approximates their Schur complement. */
#include "dist/precond/compose/saddle.h"

#include "kernels/arrays.h"

void saddle_complement(Work *work, const Matrix *k, const Rows *rows, const Field *constraints,
                       ReducedSystem *complement)
{
    size_t size = scalar_size(k->type);
    void *diagonal = work_alloc(work, rows->csr.columns, size);
    Rows weights = field_cut(work, rows, constraints, NULL);

    work_copy(work, diagonal, matrix_diagonal_values(work, k), rows->csr.rows, size);
    halo_fill(work, &k->pattern->halo, diagonal, size);
    RUN_TYPED(work, k->type, weigh_constraints, weights.csr.rows, .csr = weights.csr, .rows = constraints->rows,
              .constraint = constraints->map, .diagonal = diagonal);
    reduced_update(work, complement, rows, constraints, &weights);
}

static Field field_by_diagonal(Work *work, Holdings *holdings, const PrecondInput *input, const Rows *rows,
                               const void *diagonal, bool primal)
{
    int32_t *flags = work_alloc(work, rows->csr.columns + 1, sizeof *flags);

    RUN_TYPED(work, rows->type, flag_constraints, rows->csr.rows, .flags = flags, .diagonal = diagonal,
              .inverted = primal);
    return field_create(work, holdings, input, flags);
}

void saddle_split(Work *work, Holdings *holdings, const PrecondInput *input, Saddle *s)
{
    const Matrix *k = input->matrix;
    Rows rows = matrix_rows(work, k);
    const void *diagonal = matrix_diagonal_values(work, k);

    s->primal = field_by_diagonal(work, holdings, input, &rows, diagonal, true);
    s->constraints = field_by_diagonal(work, holdings, input, &rows, diagonal, false);
    if (work_ok(work) && (s->constraints.layout->size == 0 || s->primal.layout->size == 0))
        work_fail(work, STATUS_NOT_SOLVED,
                  "Schur: %s diagonal entry is positive, so this is no saddle-point system. Try --pc auto",
                  s->primal.layout->size == 0 ? "no" : "every");
    if (!work_ok(work))
        return;
    int32_t count = s->primal.layout->count, *marker = search_begin(work);
    Rows block = field_cut(work, &rows, &s->primal, &s->primal);

    s->inverse_diagonal =
        work_keep(work, holdings, array_gather(work, diagonal, s->primal.rows, count, scalar_size(k->type)));
    RUN_TYPED(work, k->type, invert_diagonal, count, .inverse = s->inverse_diagonal, .from = s->inverse_diagonal,
              .positive = false, .first_zero = marker);
    block_update(work, &s->primal_block, &block);
    saddle_complement(work, k, &rows, &s->constraints, &s->complement);
}

size_t saddle_memory(const Saddle *s)
{
    return block_memory(s->primal_block) + reduced_memory(&s->complement);
}

void saddle_release(Saddle *s)
{
    matrix_release(s->primal_block);
    reduced_release(&s->complement);
}
