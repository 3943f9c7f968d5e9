/* Grouping nodes into aggregates, around roots that are at least three strong steps apart. Aggregates cross ranks. */
#include "dist/precond/amg/amg.h"
#include "kernels/arrays.h"
#include "kernels/steps.h"

/* E' |A| E, where E maps each node to its unknowns. */
static Rows node_sizes(Work *work, const Rows *a, int32_t block)
{
    int32_t count = a->csr.rows;
    Rows sizes = *a;

    sizes.type = SCALAR_F64;
    sizes.csr.values = work_alloc(work, a->csr.entries, sizeof(double));
    RUN_TYPED(work, a->type, entry_sizes, a->csr.entries, .sizes = sizes.csr.values, .values = a->csr.values);
    if (block == 1)
        return sizes;

    Rows e = {a->row_layout,
              layout_from_counts(work, count / block),
              {0},
              {count, count / block, count, NULL, NULL, NULL},
              SCALAR_F64};

    e.csr.start = array_sequence(work, count + 1);
    e.csr.column = work_alloc(work, count, sizeof(int32_t));
    e.csr.values = work_alloc(work, count, sizeof(double));
    RUN(work, node_indicator, count, .e = e.csr, .block = block);

    Galerkin galerkin = galerkin_pattern(work, &sizes, &e);
    Rows transposed = galerkin_restriction(work, &galerkin, &e, false);

    return galerkin_values(work, &galerkin, &transposed, &sizes, &e);
}

static void find_roots(Work *work, const NodeGraph *graph, const Halo *halo, int32_t *mark)
{
    int32_t nodes = graph->sizes.rows, *undecided = work_alloc(work, 1, sizeof *undecided);
    int32_t *near = work_alloc(work, graph->sizes.columns, sizeof *near), *far = work_alloc(work, nodes, sizeof *far);

    do {
        work_set(work, undecided, 0, 1, sizeof *undecided);
        halo_fill(work, halo, mark, sizeof *mark);
        RUN(work, spread_largest, nodes, .graph = *graph, .to = near, .from = mark);
        halo_fill(work, halo, near, sizeof *near);
        RUN(work, spread_largest, nodes, .graph = *graph, .to = far, .from = near);
        RUN(work, choose_roots, nodes, .mark = mark, .best = far, .undecided = undecided);
    } while (work_sum(work, work_read(work, undecided, 0)));
}

/* The roots' neighbours join first, and then theirs. */
static int64_t *grow_aggregates(Work *work, const NodeGraph *graph, const Halo *halo, const int32_t *mark,
                                const int32_t *number, int64_t first)
{
    int64_t *aggregate[] = {work_alloc(work, graph->sizes.columns, sizeof(int64_t)),
                            work_alloc(work, graph->sizes.columns, sizeof(int64_t))};

    RUN(work, number_roots, graph->sizes.rows, .aggregate = aggregate[0], .mark = mark, .number = number,
        .first = first);
    for (int ring = 0; ring < 2; ring++) {
        halo_fill(work, halo, aggregate[ring], sizeof(int64_t));
        RUN(work, join_aggregate, graph->sizes.rows, .graph = *graph, .to = aggregate[1 - ring],
            .from = aggregate[ring]);
    }
    return aggregate[0];
}

int64_t *aggregate_nodes(Work *work, const Amg *amg, const Level *level, const LevelMatrix *a, Layout **coarse,
                         uint8_t **strong)
{
    Rows sizes = node_sizes(work, &a->rows, level->block);

    if (!work_ok(work))
        return NULL;

    Halo halo = level->block == 1 ? *a->halo : halo_create(work, sizes.column_layout, &sizes.ghosts);
    NodeGraph graph = {sizes.csr, work_alloc(work, sizes.csr.entries, 1)};
    int32_t nodes = sizes.csr.rows, *mark = work_alloc(work, sizes.csr.columns, sizeof *mark),
            *number = work_alloc(work, nodes + 1, sizeof *number);
    double *diagonal = work_alloc(work, sizes.csr.columns, sizeof *diagonal);
    int64_t first = 0;

    RUN(work, node_diagonal, nodes, .diagonal = diagonal, .sizes = sizes.csr);
    halo_fill(work, &halo, diagonal, sizeof *diagonal);
    RUN(work, node_strength, nodes, .graph = graph, .diagonal = diagonal, .mark = mark,
        .threshold = amg->options.threshold, .first = sizes.row_layout->first);
    find_roots(work, &graph, &halo, mark);
    RUN(work, flag_marked, nodes, .flags = number, .mark = mark, .wanted = NODE_ROOT);
    *coarse = coarse_layout(work, amg, array_scan(work, number, nodes, "aggregates"), level->modes.columns, &first);
    *strong = level->block == 1 ? graph.strong : NULL;
    return grow_aggregates(work, &graph, &halo, mark, number, first);
}
