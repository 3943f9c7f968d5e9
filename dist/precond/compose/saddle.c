/* Finds the constraints of a saddle-point matrix, and cuts it into blocks on the device. */
#include "dist/precond/compose/saddle.h"

#include "dist/linear/product.h"
#include "kernels/arrays.h"

/* A field seen as columns of K's merged rows. */
typedef struct {
    Layout *layout;
    Ghosts ghosts;
    int64_t *numbers; /* each column's global number in the field, or -1 */
    int32_t *map;     /* each column's local number in the field, or -1 */
} FieldColumns;

static FieldColumns find_field(Work *work, Holdings *holdings, const Matrix *k, const Rows *rows, const void *diagonal,
                               bool primal, Field *field)
{
    int32_t owned = rows->csr.rows, all = rows->csr.columns, count = 0;
    int32_t *flags = work_alloc(work, all + 1, sizeof *flags);
    FieldColumns columns = {.numbers = work_alloc(work, all, sizeof(int64_t))};

    RUN_TYPED(work, k->type, flag_constraints, owned, .flags = flags, .diagonal = diagonal, .inverted = primal);
    field->rows = work_keep(work, holdings, array_select(work, flags, owned, &count));
    field->layout = columns.layout = work_keep(work, holdings, layout_from_counts(work, count));
    if (!work_ok(work))
        return columns;
    RUN(work, number_selected, owned, .numbers = columns.numbers, .offsets = flags, .first = field->layout->first);
    halo_fill(work, &k->pattern->halo, columns.numbers, sizeof(int64_t));
    RUN(work, flag_numbered, all, .flags = flags, .numbers = columns.numbers);
    int32_t *members = array_select(work, flags, all, &count), *local = work_alloc(work, count, sizeof *local);

    columns.ghosts = ghosts_find(work, field->layout,
                                 array_gather(work, columns.numbers, members, count, sizeof(int64_t)), count, local);
    columns.map = work_alloc(work, all, sizeof(int32_t));
    work_set(work, columns.map, 0xff, all, sizeof(int32_t));
    RUN(work, scatter, count, .to = columns.map, .from = local, .index = members, .size = sizeof(int32_t));
    return columns;
}

/* NULL stands for all rows, or all columns. */
static Rows cut(Work *work, const Rows *whole, const Field *rows, const FieldColumns *columns)
{
    Rows part = *whole;
    int32_t *source = NULL;

    if (rows)
        part.row_layout = rows->layout;
    if (columns) {
        part.column_layout = columns->layout;
        part.ghosts = columns->ghosts;
    }
    part.csr = csr_select(work, &whole->csr, rows ? rows->rows : NULL, part.row_layout->count,
                          columns ? columns->map : NULL, part.column_layout->count + part.ghosts.count, &source);
    part.csr.values = array_gather(work, whole->csr.values, source, part.csr.entries, scalar_size(whole->type));
    return part;
}

static void *diagonal_with_ghosts(Work *work, const Matrix *k, const Rows *rows)
{
    size_t size = scalar_size(k->type);
    void *diagonal = work_alloc(work, rows->csr.columns, size);

    work_copy(work, diagonal, matrix_diagonal_values(work, k), rows->csr.rows, size);
    halo_fill(work, &k->pattern->halo, diagonal, size);
    return diagonal;
}

static void multiply_blocks(Work *work, Saddle *s)
{
    ProductPlan *plan = NULL;
    bool reused;

    if (work_agree(work))
        work_adopt(work, matrix_product(PRODUCT_AB, s->weighted_rows, s->constraint_columns, NULL, &plan,
                                        &s->complement, &reused, work->err));
    product_plan_destroy(plan);
}

void saddle_split(Work *work, Holdings *holdings, const Matrix *k, Saddle *s)
{
    Rows rows = matrix_rows(work, k);
    void *diagonal = diagonal_with_ghosts(work, k, &rows);
    FieldColumns primal = find_field(work, holdings, k, &rows, diagonal, true, &s->primal);
    FieldColumns constraints = find_field(work, holdings, k, &rows, diagonal, false, &s->constraints);

    if (work_ok(work) && (s->constraints.layout->size == 0 || s->primal.layout->size == 0))
        work_fail(work, STATUS_NOT_SOLVED,
                  "Schur: %s diagonal entry is positive, so this is no saddle-point system. Try --pc auto",
                  s->primal.layout->size == 0 ? "no" : "every");
    if (!work_ok(work))
        return;
    int32_t count = s->primal.layout->count, *marker = search_begin(work);
    Rows block = cut(work, &rows, &s->primal, &primal), columns = cut(work, &rows, NULL, &constraints);
    Rows weighted = cut(work, &rows, &s->constraints, NULL);

    s->inverse_diagonal =
        work_keep(work, holdings, array_gather(work, diagonal, s->primal.rows, count, scalar_size(k->type)));
    RUN_TYPED(work, k->type, invert_diagonal, count, .inverse = s->inverse_diagonal, .from = s->inverse_diagonal,
              .positive = false, .first_zero = marker);
    RUN_TYPED(work, k->type, weigh_constraints, weighted.csr.rows, .csr = weighted.csr, .rows = s->constraints.rows,
              .primal = primal.numbers, .diagonal = diagonal);
    s->primal_block = matrix_from_rows(work, &block, k->type, NULL);
    s->constraint_columns = matrix_from_rows(work, &columns, k->type, NULL);
    s->weighted_rows = matrix_from_rows(work, &weighted, k->type, NULL);
    multiply_blocks(work, s);
}

size_t saddle_memory(const Saddle *s)
{
    const Matrix *blocks[] = {s->primal_block, s->constraint_columns, s->weighted_rows, s->complement};
    size_t bytes = 0;

    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        bytes += (size_t)blocks[i]->pattern->stored * (scalar_size(blocks[i]->type) + sizeof(int32_t));
    return bytes;
}

void saddle_release(Saddle *s)
{
    matrix_release(s->primal_block);
    matrix_release(s->constraint_columns);
    matrix_release(s->weighted_rows);
    matrix_release(s->complement);
}
