/* Guesses at the nodes come from the pattern and from the usual numberings, and a sample of the values tries each. */
#include "dist/ops/nodes.h"

#include "dist/comm/reduce.h"
#include "kernels/arrays.h"

enum {
    SAMPLED_ROWS = 2048 /* on each rank */
};

static Nodes regular_nodes(Work *work, const Layout *layout, const Ghosts *ghosts, NodeOrder order)
{
    int32_t seen = layout->count + ghosts->count;
    Nodes nodes = {.block = order.block,
                   .unknown = work_alloc(work, seen, sizeof *nodes.unknown),
                   .leader = work_alloc(work, layout->count, sizeof *nodes.leader)};

    RUN(work, label_regular, seen, .unknown = nodes.unknown, .leader = nodes.leader,
        .numbering = ghosts_numbering(layout, ghosts), .order = order);
    return nodes;
}

Nodes nodes_interleaved(Work *work, const Layout *layout, const Ghosts *ghosts, int32_t block)
{
    return regular_nodes(work, layout, ghosts, (NodeOrder){.block = block});
}

void nodes_keep(Work *work, Holdings *holdings, const Nodes *nodes)
{
    work_keep(work, holdings, nodes->unknown);
    work_keep(work, holdings, nodes->leader);
}

static Twins *twins_of(Work *work, const Rows *a, const Halo *halo)
{
    int32_t shift = csr_team_shift(work->device, &a->csr);
    int64_t teams = (int64_t)a->csr.rows << shift;
    Numbering numbering = ghosts_numbering(a->column_layout, &a->ghosts);
    double *signature = work_alloc(work, a->csr.columns, sizeof *signature);
    Twins *twins = work_alloc(work, a->csr.rows, sizeof *twins);

    RUN(work, sign_patterns, teams, .signature = signature, .a = a->csr, .numbering = numbering, .shift = shift);
    halo_fill(work, halo, signature, sizeof *signature);
    RUN(work, find_twins, teams, .twins = twins, .signature = signature, .a = a->csr, .numbering = numbering,
        .shift = shift);
    work_free(work, signature);
    return twins;
}

/* The usual size of a set of twins, or 1 if most rows are in none. Where two nodes share a pattern, as those on an edge
 * of a cubic element do, it is a common divisor. *share is the part of the rows that lie in whole nodes. */
static int32_t usual_size(Work *work, const Twins *twins, int32_t rows, double *share)
{
    Number census[TWIN_SIZES];
    double all = 0, whole = 0;
    int32_t usual = 2;

    if (!work_agree(work))
        return 1;
    REDUCE_TO_HOST(work->group, SCALAR_F64, count_twins, rows, 1, census, .twins = twins);
    for (int32_t size = 1; size <= TWIN_SIZES; size++) {
        all += census[size - 1].re;
        usual = size > 1 && size < TWIN_SIZES && census[size - 1].re > census[usual - 1].re ? size : usual;
    }
    for (int32_t size = usual / 2; size > 1; size--)
        usual = usual % size == 0 && census[size - 1].re > 0.1 * all ? size : usual;
    for (int32_t size = usual; size < TWIN_SIZES; size += usual)
        whole += census[size - 1].re;
    *share = all > 0 ? whole / all : 0;
    return *share > 0.5 ? usual : 1;
}

/* Guess 0 is the twins'. The regular orders follow, where their block divides the rows. */
static int32_t list_guesses(int64_t rows, int32_t twin_block, NodeOrder *orders)
{
    int32_t count = 1;

    orders[0] = (NodeOrder){.block = twin_block};
    for (int32_t block = 2; block <= LARGEST_REGULAR_BLOCK; block++) {
        if (rows % block == 0) {
            orders[count++] = (NodeOrder){.block = block};
            orders[count++] = (NodeOrder){.block = block, .field_rows = rows / block};
        }
    }
    return count;
}

static double part_of(const Number *trial, int result)
{
    return trial[TRIAL_ROWS].re > 0 ? trial[result].re / trial[TRIAL_ROWS].re : 0;
}

static bool is_balanced(const Number *trial)
{
    return part_of(trial, TRIAL_BALANCED) > 0.3;
}

/* High-order and discontinuous elements have twins too, but only one field: its constant is their only null vector. */
static bool is_one_field(const Number *trial)
{
    return part_of(trial, TRIAL_ZERO_SUM) > 0.3 && part_of(trial, TRIAL_COUPLED) > 0.5 && !is_balanced(trial);
}

static void complete_twins(Work *work, const Rows *a, const Halo *halo, const Twins *twins, const int32_t *of_whole,
                           Nodes *nodes)
{
    nodes->unknown = work_alloc(work, a->csr.columns, sizeof *nodes->unknown);
    nodes->leader = work_alloc(work, a->csr.rows, sizeof *nodes->leader);
    RUN(work, label_partial, a->csr.rows, .unknown = nodes->unknown, .leader = nodes->leader, .of_whole = of_whole,
        .twins = twins, .a = a->csr, .block = nodes->block);
    halo_fill(work, halo, nodes->unknown, sizeof *nodes->unknown);
}

static Nodes choose_nodes(Work *work, const Rows *a, const Halo *halo)
{
    const Twins *twins = twins_of(work, a, halo);
    double share = 0;
    int32_t rows = a->csr.rows, block = usual_size(work, twins, rows, &share);
    struct try_nodes trial = {.a = a->csr, .numbering = ghosts_numbering(a->column_layout, &a->ghosts)};
    int32_t guesses = list_guesses(a->row_layout->size, block, trial.orders),
            *of_whole = work_alloc(work, a->csr.columns, sizeof *of_whole);
    Number results[NODE_GUESSES][TRIAL_RESULTS];
    Nodes by_twins = {.block = block, .unknown = of_whole};

    RUN(work, label_whole, rows, .unknown = of_whole, .twins = twins, .block = block);
    halo_fill(work, halo, of_whole, sizeof *of_whole);
    if (block > 1)
        complete_twins(work, a, halo, twins, of_whole, &by_twins);
    if (!work_agree(work))
        return (Nodes){.block = 1};
    trial.of_whole = of_whole;
    trial.of_twins = by_twins.unknown;
    trial.samples = rows < SAMPLED_ROWS ? rows : SAMPLED_ROWS;
    reduce_step(work->group, SCALAR_F64, STEP_try_nodes, &(Launch){.count = trial.samples, .columns = guesses}, &trial,
                sizeof trial, results[0]);
    for (int32_t guess = 1; guess < guesses && share < 1; guess++) {
        if (is_balanced(results[guess]) && results[guess][TRIAL_CONFLICTS].re == 0) {
            Nodes nodes = regular_nodes(work, a->row_layout, &a->ghosts, trial.orders[guess]);

            nodes.coupled = nodes.balanced = true;
            return nodes;
        }
    }
    if (block == 1 || is_one_field(results[0]))
        return (Nodes){.block = 1};
    by_twins.coupled = part_of(results[0], TRIAL_COUPLED) > 0.5;
    by_twins.balanced = is_balanced(results[0]);
    return by_twins;
}

Nodes nodes_find(Work *work, const Rows *a, const Halo *halo)
{
    Work inner = work_nested(work);
    Rows real = *a;

    if (a->type != SCALAR_F64)
        real.csr.values = array_convert(&inner, a->csr.values, a->type, SCALAR_F64, a->csr.entries);

    Nodes nodes = choose_nodes(&inner, &real, halo);

    nodes_keep(&inner, &work->temporaries, &nodes);
    work_return(work, &inner);
    return work_ok(work) ? nodes : (Nodes){.block = 1};
}
