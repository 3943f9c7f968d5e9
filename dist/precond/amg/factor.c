/* The smoother `fsai`: a factored sparse approximate inverse, G' G, which is applied as two multiplies.
 *
 * It solves for a row together with its strongest neighbours, so it damps the local modes that positive couplings and
 * badly shaped elements hide from a diagonal. Long rows come last, so a vertex is solved for with the edges around it.
 */
#include "dist/linear/multiply.h"
#include "dist/precond/amg/amg.h"
#include "dist/precond/amg/eigen.h"
#include "kernels/steps.h"

#include <math.h>

enum {
    LANCZOS_STEPS = 10,
    GPU_TRIANGLES = 1 << 16, /* rows that are factored at once: enough to fill a GPU */
    CPU_TRIANGLES = 16       /* and few enough for a core's first cache */
};

static void choose_pattern(Work *work, Level *level, const LevelMatrix *a, const double *unit_scale)
{
    const Csr *csr = &a->rows.csr;
    Factor *factor = &level->factor;
    int32_t *lengths = work_alloc(work, csr->columns, sizeof *lengths),
            *chosen_lengths = work_alloc(work, csr->rows + 1, sizeof *chosen_lengths),
            *chosen = work_alloc(work, (int64_t)csr->rows * (FACTOR_ENTRIES + 1), sizeof *chosen);

    RUN(work, offset_lengths, csr->rows, .lengths = lengths, .offsets = csr->start);
    halo_fill(work, a->halo, lengths, sizeof *lengths);
    RUN(work, choose_couplings, csr->rows, .chosen = chosen, .chosen_lengths = chosen_lengths, .a = *csr,
        .lengths = lengths, .unit_scale = unit_scale,
        .numbering = ghosts_numbering(a->rows.column_layout, &a->rows.ghosts));
    factor->rows = a->rows;
    factor->rows.csr = csr_allocate(work, csr->rows, csr->columns, chosen_lengths);
    RUN(work, place_couplings, csr->rows, .g = factor->rows.csr, .chosen = chosen);
    work_free(work, chosen);

    Rows transposed = rows_transpose(work, &factor->rows, &factor->to_transposed);

    rows_keep(work, &level->inherited, &factor->rows);
    remap_keep(work, &level->inherited, &factor->to_transposed);
    factor->pattern = pattern_create(work, &factor->rows, NULL);
    factor->transposed_pattern = pattern_create(work, &transposed, NULL);
}

Csr rows_with_ghosts(Work *work, const Pattern *pattern, const Rows *a, int32_t **renumbered)
{
    Remap remap;

    *renumbered = NULL;
    if (pattern->halo_size == 0)
        return a->csr;

    int64_t *global = ghosts_globalize(work, a->column_layout, &a->ghosts, NULL, a->csr.columns);
    Rows extended = rows_extend(work, a, &pattern->halo, &remap);

    extended.csr.values = remap_values(work, &remap, a->csr.values, SCALAR_F64);
    *renumbered = work_alloc(work, a->csr.columns, sizeof **renumbered);
    RUN(work, localize, a->csr.columns, .local = *renumbered, .global = global,
        .numbering = ghosts_numbering(a->column_layout, &extended.ghosts));
    return extended.csr;
}

static double *factor_values(Work *work, const Amg *amg, const Level *level, const LevelMatrix *a,
                             const double *unit_scale)
{
    int32_t *renumbered;
    Csr g = level->factor.rows.csr, extended = rows_with_ghosts(work, level->a_pattern, &a->rows, &renumbered);
    int32_t most = device_is_gpu(work->device) ? GPU_TRIANGLES : CPU_TRIANGLES, batch = g.rows < most ? g.rows : most;
    double *triangles = work_alloc(work, (int64_t)batch * FACTOR_TRIANGLE, sizeof *triangles);

    g.values = work_alloc(work, g.entries, sizeof(double));
    for (int32_t first = 0; first < g.rows; first += batch)
        RUN(work, factor_rows, g.rows - first < batch ? g.rows - first : batch, .g = g, .extended = extended,
            .triangles = triangles, .first = first, .stride = batch, .renumbered = renumbered, .unit_scale = unit_scale,
            .sign = amg->sign < 0 ? -1 : 1);
    work_free(work, triangles);
    return g.values;
}

/* The largest eigenvalue of G A G', by Lanczos. The power method would miss one that belongs to a single element. */
static double largest_eigenvalue(Work *work, const Amg *amg, const Level *level)
{
    Layout *layout = level->a_pattern->row_layout;
    Vector all = vector_temporary(work, layout, amg->cycle_type, 4);
    Small tridiagonal = {0}, vectors;
    double length, before = 1, values[SMALL_SIZE];

    if (!work_agree(work))
        return 1;

    Vector v = vector_columns(&all, 0, 1), previous = vector_columns(&all, 1, 1), x = vector_columns(&all, 2, 1),
           y = vector_columns(&all, 3, 1);

    RUN_COLUMNS(work->device, v.type, random_vector, layout->count, 1, NULL, .y = v.dense, .first = layout->first);
    vector_norm(&v, &length);
    for (int i = 0; i < LANCZOS_STEPS && length > 1e-4; i++) {
        Vector next = previous;
        Number alpha;

        /* v and `previous` are left at their lengths, which the factors make up for. */
        matrix_apply(level->factor.transposed, &v, &x);
        matrix_apply(level->a, &x, &y);
        matrix_apply_fused(level->factor.g,
                           &(Multiply){.columns = 1,
                                       .y = next.dense,
                                       .x = y.dense,
                                       .z = i ? previous.dense : (Dense){0},
                                       .alpha = {(amg->sign < 0 ? -1 : 1) / length, 0},
                                       .beta = {i ? -length / before : 0, 0}},
                           NULL);
        vector_dot(&v, &next, &alpha);
        tridiagonal.at[i][i] = alpha.re / length;
        if (i > 0)
            tridiagonal.at[i][i - 1] = tridiagonal.at[i - 1][i] = length;
        tridiagonal.size++;
        vector_axpby(&next, (Number){-tridiagonal.at[i][i] / length, 0}, &v, (Number){1, 0});
        before = length;
        vector_norm(&next, &length);
        previous = v;
        v = next;
    }
    small_eigenpairs(tridiagonal, values, &vectors);
    return tridiagonal.size ? fmax(1, values[tridiagonal.size - 1]) : 1;
}

double factor_prepare(Work *work, const Amg *amg, Level *level, const LevelMatrix *a)
{
    Work inner = work_nested(work);
    Factor *factor = &level->factor;
    const double *unit_scale = level_unit_scale(&inner, a);

    if (!factor->pattern)
        choose_pattern(&inner, level, a, unit_scale);

    double *values = work_ok(&inner) ? factor_values(&inner, amg, level, a, unit_scale) : NULL;

    factor->g = matrix_with_values(&inner, factor->pattern, amg->cycle_type, values, SCALAR_F64);
    factor->transposed =
        matrix_with_values(&inner, factor->transposed_pattern, amg->cycle_type,
                           remap_values(&inner, &factor->to_transposed, values, SCALAR_F64), SCALAR_F64);
    work_return(work, &inner);
    return 1.1 * largest_eigenvalue(work, amg, level);
}
