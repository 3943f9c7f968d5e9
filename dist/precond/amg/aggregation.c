/* Smoothed aggregation: a tentative prolongator that holds the near-null vectors exactly, and one Jacobi step on it. */
#include <inttypes.h>

#include "dist/precond/amg/amg.h"
#include "kernels/steps.h"

static bool splits_blocks(const Layout *layout, int32_t block)
{
    for (int rank = 0; rank < layout->group->size; rank++)
        if (layout->starts[rank] % block)
            return true;
    return false;
}

/* Without vectors from the user, these are the constants of each unknown, and the rotations if the coordinates have one
 * axis for each unknown. If a node's unknowns lie on two ranks, each unknown is aggregated as a node of its own. */
void aggregation_start(Work *work, const Amg *amg, Level *finest)
{
    const PrecondInput *input = amg->input;
    const Vector *given = input->near_null, *coordinates = input->coordinates;
    Layout *layout = input->matrix->pattern->row_layout;
    int32_t block = input->block_size,
            rotations = coordinates && coordinates->columns == block ? block * (block - 1) / 2 : 0;

    if (!given && !rotations && input->null_space && input->null_space->columns >= block
        && input->null_space->columns <= MAX_MODES)
        given = input->null_space;

    int32_t count = given ? given->columns : block + rotations;

    if (count > MAX_MODES)
        work_fail(work, STATUS_INVALID, "AMG takes at most %d near-null vectors or unknowns in a node, not %" PRId32,
                  MAX_MODES, count);
    finest->block = splits_blocks(layout, block) ? 1 : block;
    finest->modes = vector_keep(work, &finest->structure, vector_temporary(work, layout, amg->setup_type, count));
    if (work_ok(work) && given)
        vector_copy(&finest->modes, given);
    else if (work_ok(work))
        RUN_COLUMNS(work->device, amg->setup_type, rigid_modes, layout->count, count, NULL,
                    .modes = finest->modes.dense, .coordinates = rotations ? coordinates->dense : (Dense){0},
                    .coordinate_type = rotations ? coordinates->type : SCALAR_F64, .block = block,
                    .first_unknown = (int32_t)(layout->first % block));
}

static Rows transposed_with_values(Work *work, const Rows *rows)
{
    Remap remap;
    Rows transposed = rows_transpose(work, rows, &remap);

    transposed.csr.values = remap_values(work, &remap, rows->csr.values, rows->type);
    return transposed;
}

/* Transposing brings each aggregate's rows together on one rank, where they are made orthonormal. */
static Rows tentative_prolongator(Work *work, Level *level, const int64_t *aggregate, Layout *coarse)
{
    const Vector *modes = &level->modes;
    int32_t rows = modes->layout->count, *lengths = work_alloc(work, rows + 1, sizeof *lengths);
    Rows t = {.row_layout = modes->layout, .column_layout = coarse, .type = modes->type};

    RUN(work, tentative_lengths, rows, .lengths = lengths, .aggregate = aggregate, .block = level->block,
        .count = modes->columns);
    t.csr = csr_allocate(work, rows, 0, lengths);
    t.csr.values = work_alloc(work, t.csr.entries, scalar_size(t.type));

    int64_t *global = work_alloc(work, t.csr.entries, sizeof *global);

    RUN_TYPED(work, t.type, tentative_entries, rows, .t = t.csr, .global_column = global, .aggregate = aggregate,
              .modes = modes->dense, .block = level->block, .count = modes->columns);
    t.ghosts = ghosts_find(work, coarse, global, t.csr.entries, t.csr.column);
    t.csr.columns = coarse->count + t.ghosts.count;
    t = transposed_with_values(work, &t);

    Level *next = level + 1;

    next->block = modes->columns;
    next->modes = vector_keep(work, &next->structure, vector_temporary(work, coarse, t.type, modes->columns));
    if (work_ok(work))
        vector_fill(&next->modes, (Number){0, 0});
    RUN_TYPED(work, t.type, orthonormalize_aggregate, coarse->count / next->block, .transposed = t.csr,
              .coarse_modes = next->modes.dense, .count = next->block);
    return transposed_with_values(work, &t);
}

static bool choose_factors(Work *work, const Amg *amg, Level *level, const LevelMatrix *a)
{
    Transfer *transfer = &level->transfer;
    const Csr *csr = &a->rows.csr;
    Layout *coarse = NULL;
    int64_t *aggregate = aggregate_nodes(work, amg, level, a, &coarse, &transfer->strong);
    int32_t *lengths = work_alloc(work, csr->rows + 1, sizeof *lengths);

    if (!work_ok(work) || !coarsening_helps(a->rows.row_layout, coarse))
        return false;
    transfer->q = tentative_prolongator(work, level, aggregate, coarse);
    RUN(work, jacobi_lengths, csr->rows, .lengths = lengths, .a = *csr, .strong = transfer->strong);
    transfer->m = a->rows;
    transfer->m.csr = csr_allocate(work, csr->rows, csr->columns, lengths);
    return true;
}

Rows aggregation_prolongator(Work *work, Amg *amg, Level *level, const LevelMatrix *a)
{
    Transfer *transfer = &level->transfer;
    bool is_new = level->kind == LEVEL_UNDECIDED;

    if (is_new && !choose_factors(work, amg, level, a))
        return (Rows){0};

    Rows m = transfer->m;

    m.csr.values = work_alloc(work, m.csr.entries, scalar_size(m.type));
    RUN_TYPED(work, m.type, jacobi_entries, m.csr.rows, .m = m.csr, .a = a->rows.csr, .strong = transfer->strong,
              .diagonal = a->diagonal, .weight = 1.5 / a->radius);
    if (is_new) {
        transfer->mq = rows_product_pattern(work, &m, &transfer->q);
        transfer_keep(work, level);
    }
    return rows_product_values(work, &transfer->mq, &m, &transfer->q);
}
