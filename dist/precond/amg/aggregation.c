/* Smoothed aggregation: a tentative prolongator that holds the near-null vectors exactly, and one Jacobi step on it. */
#include <inttypes.h>

#include "dist/precond/amg/amg.h"
#include "kernels/steps.h"

/* Without vectors from the user, these are the constants of each unknown, and the rotations if the coordinates have one
 * axis for each unknown. */
void aggregation_start(Work *work, Amg *amg, Level *finest)
{
    const PrecondInput *input = amg->input;
    const Vector *given = input->near_null, *coordinates = input->coordinates;
    Layout *layout = input->matrix->pattern->row_layout;
    int32_t block = finest->nodes.block,
            rotations = coordinates && coordinates->columns == block ? block * (block - 1) / 2 : 0;

    if (!given && !rotations && input->null_space && input->null_space->columns >= block
        && input->null_space->columns <= MAX_MODES)
        given = input->null_space;

    int32_t count = given ? given->columns : block + rotations;

    if (count > MAX_MODES)
        work_fail(work, STATUS_INVALID, "AMG takes at most %d near-null vectors or unknowns in a node, not %" PRId32,
                  MAX_MODES, count);
    amg->coarse_block = amg->fixed_modes = count;
    amg->has_given_modes = given || rotations;
    finest->modes = vector_keep(work, &finest->inherited, vector_temporary(work, layout, amg->setup_type, count));
    if (work_ok(work) && given)
        vector_copy(&finest->modes, given);
    else if (work_ok(work))
        RUN_COLUMNS(work->device, amg->setup_type, rigid_modes, layout->count, count, NULL,
                    .modes = finest->modes.dense, .coordinates = rotations ? coordinates->dense : (Dense){0},
                    .coordinate_type = rotations ? coordinates->type : SCALAR_F64, .block = block,
                    .unknown = finest->nodes.unknown);
}

/* Sets the next level's nodes, and makes room for its modes. */
static void start_next(Work *work, const Amg *amg, Level *level, Layout *coarse)
{
    Level *next = level + 1;

    next->nodes =
        amg->coarse_block > 1 ? nodes_interleaved(work, coarse, &(Ghosts){0}, amg->coarse_block) : (Nodes){.block = 1};
    nodes_keep(work, &next->inherited, &next->nodes);
    next->modes =
        vector_keep(work, &next->inherited, vector_temporary(work, coarse, level->modes.type, level->modes.columns));
    if (work_ok(work))
        vector_fill(&next->modes, (Number){0, 0});
}

static Rows transposed_with_values(Work *work, const Rows *rows, Remap *remap)
{
    Rows transposed = rows_transpose(work, rows, remap);

    transposed.csr.values = remap_values(work, remap, rows->csr.values, rows->type);
    return transposed;
}

/* Transposing brings each aggregate's rows together on one rank, where they are made orthonormal. */
static Rows tentative_prolongator(Work *work, const Amg *amg, Level *level, Layout *coarse)
{
    const int64_t *aggregate = level->aggregates.of_row;
    const Vector *modes = &level->modes;
    int32_t rows = modes->layout->count, count = amg->coarse_block,
            *lengths = work_alloc(work, rows + 1, sizeof *lengths);
    Rows t = {.row_layout = modes->layout, .column_layout = coarse, .type = modes->type};
    Remap remap;

    RUN(work, tentative_lengths, rows, .lengths = lengths, .aggregate = aggregate, .held = level->aggregates.held,
        .count = count);
    t.csr = csr_allocate(work, rows, 0, lengths);
    t.csr.values = work_alloc(work, t.csr.entries, scalar_size(t.type));

    int64_t *global = work_alloc(work, t.csr.entries, sizeof *global);
    void *spare = modes->columns > count ? work_alloc(work, t.csr.entries, scalar_size(t.type)) : NULL;

    RUN_TYPED(work, t.type, tentative_entries, rows, .t = t.csr, .spare = spare, .global_column = global,
              .aggregate = aggregate, .modes = modes->dense, .count = count, .mode_count = modes->columns);
    t.ghosts = ghosts_find(work, coarse, global, t.csr.entries, t.csr.column);
    t.csr.columns = coarse->count + t.ghosts.count;
    t = transposed_with_values(work, &t, &remap);
    if (modes->columns > count)
        spare = remap_values(work, &remap, spare, t.type);
    start_next(work, amg, level, coarse);

    int32_t shift = csr_team_shift(work->device, &t.csr);
    int64_t aggregates = coarse->count / count;
    ModeOrigin *origins = work_alloc(work, aggregates * modes->columns, sizeof *origins);

    RUN_TYPED(work, t.type, orthonormalize_aggregate, aggregates << shift, .transposed = t.csr, .spare = spare,
              .origins = origins, .coarse_modes = level[1].modes.dense, .count = count, .mode_count = modes->columns,
              .fixed = amg->fixed_modes, .shift = shift);
    work_free(work, origins);
    return transposed_with_values(work, &t, &remap);
}

static bool choose_factors(Work *work, const Amg *amg, Level *level, const LevelMatrix *a)
{
    Transfer *transfer = &level->transfer;
    const Csr *csr = &a->rows.csr;
    int64_t first;

    if (!level->aggregates.are_chosen)
        level->aggregates = aggregate_nodes(work, amg, level, a);

    Layout *coarse = coarse_layout(work, amg, level->aggregates.count, amg->coarse_block, &first);
    int32_t *lengths = work_alloc(work, csr->rows + 1, sizeof *lengths);

    if (!work_ok(work) || !coarsening_helps(a->rows.row_layout, coarse)) {
        holdings_release(work->device, &level->aggregates.holdings);
        level->aggregates.are_chosen = false;
        return false;
    }
    transfer->q = tentative_prolongator(work, amg, level, coarse);
    RUN(work, jacobi_lengths, csr->rows, .lengths = lengths, .a = *csr, .strong = level->aggregates.strong,
        .held = level->aggregates.held);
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
    RUN_TYPED(work, m.type, jacobi_entries, m.csr.rows, .m = m.csr, .a = a->rows.csr,
              .strong = level->aggregates.strong, .held = level->aggregates.held, .diagonal = a->diagonal,
              .weight = 1.5 / a->radius);
    if (is_new) {
        transfer->mq = rows_product_pattern(work, &m, &transfer->q);
        transfer->strong = couplings_flag(work, a);
        transfer_keep(work, level);
    }
    return rows_product_values(work, &transfer->mq, &m, &transfer->q);
}
