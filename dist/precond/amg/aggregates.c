/* Grouping nodes into aggregates, around roots that are at least three strong steps apart. Aggregates cross ranks. */
#include "dist/precond/amg/amg.h"
#include "kernels/arrays.h"
#include "kernels/steps.h"

#include <math.h>

/* E has a 1 in each row, in the column of its node's first row. So a node has that row's number, and the others of its
 * rows stand for nodes with no couplings. */
static Rows node_indicator(Work *work, Layout *layout, const Nodes *nodes)
{
    int32_t count = layout->count;
    Rows e = {layout,
              layout,
              {0},
              {count, 0, count, array_sequence(work, count + 1), work_alloc(work, count, sizeof(int32_t)),
               work_alloc(work, count, sizeof(double))},
              SCALAR_F64};

    e.ghosts = ghosts_find(work, layout, nodes->leader, count, e.csr.column);
    e.csr.columns = count + e.ghosts.count;
    if (work_ok(work))
        vector_fill(&(Vector){layout, SCALAR_F64, 1, {e.csr.values, 0}}, (Number){1, 0});
    return e;
}

static Rows unknown_sizes(Work *work, const LevelMatrix *a, int32_t longest, uint8_t *held)
{
    const Csr *csr = &a->rows.csr;
    int32_t shift = csr_team_shift(work->device, csr);
    const double *unit_scale = level_unit_scale(work, a);
    Rows sizes = a->rows;

    sizes.type = SCALAR_F64;
    sizes.csr.values = work_alloc(work, csr->entries, sizeof(double));
    RUN_TYPED(work, a->rows.type, entry_sizes, (int64_t)csr->rows << shift, .sizes = sizes.csr.values, .held = held,
              .a = *csr, .unit_scale = unit_scale, .longest = longest, .shift = shift);
    return sizes;
}

/* E' sizes E */
static Rows node_sizes(Work *work, const Rows *sizes, const Rows *e)
{
    Galerkin galerkin = galerkin_pattern(work, sizes, e);
    Rows transposed = galerkin_restriction(work, &galerkin, e, false);

    return galerkin_values(work, &galerkin, &transposed, sizes, e);
}

static void find_roots(Work *work, const NodeGraph *graph, const Halo *halo, int32_t *mark)
{
    int32_t nodes = graph->sizes.rows, *undecided = work_alloc(work, 1, sizeof *undecided);
    int32_t *near = work_alloc(work, graph->sizes.columns, sizeof *near), *far = work_alloc(work, nodes, sizeof *far);

    do {
        work_set(work, undecided, 0, 1, sizeof *undecided);
        halo_fill(work, halo, mark, sizeof *mark);
        RUN(work, spread_largest, nodes, .graph = *graph, .to = near, .from = mark, .mark = mark);
        halo_fill(work, halo, near, sizeof *near);
        RUN(work, spread_largest, nodes, .graph = *graph, .to = far, .from = near, .mark = mark);
        RUN(work, choose_roots, nodes, .mark = mark, .best = far, .undecided = undecided);
    } while (work_any(work, work_read(work, undecided, 0)));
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

/* Returns the aggregate of each owned node, and gives the rest of the result. */
static int64_t *aggregate_graph(Work *work, const Amg *amg, const Rows *sizes, const Halo *halo, Aggregates *result)
{
    NodeGraph graph = {sizes->csr, work_alloc(work, sizes->csr.entries, 1)};
    int32_t nodes = sizes->csr.rows, *mark = work_alloc(work, sizes->csr.columns, sizeof *mark),
            *number = work_alloc(work, nodes + 1, sizeof *number);
    double *diagonal = work_alloc(work, sizes->csr.columns, sizeof *diagonal);

    RUN(work, node_diagonal, nodes, .diagonal = diagonal, .sizes = sizes->csr);
    halo_fill(work, halo, diagonal, sizeof *diagonal);
    RUN(work, node_strength, nodes, .graph = graph, .diagonal = diagonal, .mark = mark,
        .threshold = amg->options.threshold, .first = sizes->row_layout->first);
    find_roots(work, &graph, halo, mark);
    RUN(work, flag_marked, nodes, .flags = number, .mark = mark, .wanted = NODE_ROOT);
    result->count = array_scan(work, number, nodes, "aggregates");
    result->strong = graph.strong;

    const Layout *roots = layout_from_counts(work, result->count);

    return grow_aggregates(work, &graph, halo, mark, number, roots ? roots->first : 0);
}

static void aggregate_unknowns(Work *work, const Amg *amg, const Nodes *nodes, const Rows *unknowns, Aggregates *result)
{
    Layout *layout = unknowns->row_layout;
    Rows e = node_indicator(work, layout, nodes), sizes = node_sizes(work, unknowns, &e);

    if (!work_ok(work))
        return;

    Halo halo = halo_create(work, layout, &sizes.ghosts), to_leaders = halo_create(work, layout, &e.ghosts);
    int64_t *of_nodes = work_alloc(work, e.csr.columns, sizeof *of_nodes);

    work_copy(work, of_nodes, aggregate_graph(work, amg, &sizes, &halo, result), layout->count, sizeof *of_nodes);
    halo_fill(work, &to_leaders, of_nodes, sizeof *of_nodes);
    result->of_row = array_gather(work, of_nodes, e.csr.column, layout->count, sizeof *of_nodes);
    result->strong = NULL;
}

static int32_t longest_sparse_row(const Pattern *pattern)
{
    return (int32_t)fmin(INT32_MAX, 500 + 10 * (double)pattern->entries / (double)pattern->row_layout->size);
}

Aggregates aggregate_nodes(Work *work, const Amg *amg, const Level *level, const LevelMatrix *a)
{
    const Nodes *nodes = &level->nodes;
    Work inner = work_nested(work);
    Aggregates result = {.held = work_alloc(&inner, a->rows.csr.rows, 1)};
    Rows sizes = unknown_sizes(&inner, a, longest_sparse_row(level->a_pattern), result.held);

    if (nodes->block == 1)
        result.of_row = aggregate_graph(&inner, amg, &sizes, a->halo, &result);
    else
        aggregate_unknowns(&inner, amg, nodes, &sizes, &result);
    work_keep(&inner, &result.holdings, result.of_row);
    work_keep(&inner, &result.holdings, result.held);
    work_keep(&inner, &result.holdings, result.strong);
    result.are_chosen = true;
    work_return(work, &inner);
    return result;
}
