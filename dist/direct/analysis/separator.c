/* Cuts a graph into parts: coarsens it, bisects the coarsest graph, and refines the separator on the way back. */
#include "dist/direct/analysis/separator.h"

#include <math.h>
#include <string.h>

/* Tries part ways at a graph that is so many times smaller than the finest. */
enum {
    MOST_TRIES = 16,
    COARSEST = 100,
    TRY_REDUCTION = 12
};

static Bisection new_bisection(Worker *worker, int32_t vertices)
{
    return (Bisection){.side = SCRATCH_ARRAY(worker, uint8_t, vertices),
                       .member = SCRATCH_ARRAY(worker, int32_t, vertices)};
}

static void copy_bisection(Bisection *to, const Bisection *from, int32_t vertices)
{
    memcpy(to->side, from->side, vertices);
    memcpy(to->member, from->member, from->members * sizeof *to->member);
    memcpy(to->weight, from->weight, sizeof to->weight);
    to->members = from->members;
}

/* Carries a bisection from one level of the ladder to a finer one. */
static Bisection refine_upward(Worker *worker, const GraphLadder *ladder, int from, int to, Bisection coarse)
{
    for (int level = from - 1; level >= to; level--) {
        const int32_t *coarse_of = ladder->coarse_of[level];
        int32_t vertices = ladder->graph[level].vertices, members = 0;
        Bisection fine = new_bisection(worker, vertices);

        for (int32_t v = 0; v < vertices; v++) {
            uint8_t side = fine.side[v] = coarse.side[coarse_of[v]];

            fine.member[members] = v;
            members += side == SEPARATOR;
        }
        fine.members = members;
        memcpy(fine.weight, coarse.weight, sizeof fine.weight);
        refine_bisection(worker, &ladder->graph[level], &fine);
        coarse = fine;
    }
    return coarse;
}

static Bisection bisect_coarsest(Worker *worker, const GraphLadder *ladder, uint32_t seed)
{
    const Graph *graph = &ladder->graph[ladder->last];
    Bisection bisection = new_bisection(worker, graph->vertices);

    grow_bisection(worker, graph, ladder->total_weight, (int32_t)(scramble(seed) % graph->vertices), &bisection);
    return bisection;
}

/* Bisections of one graph, each through a coarsening of its own. */
typedef struct {
    const Graph *graph;
    int32_t total_weight;
    Bisection result[MOST_TRIES];
} Tries;

static void try_once(Worker *worker, void *argument, int32_t try, int32_t end)
{
    Tries *tries = argument;
    GraphLadder ladder = {.graph = {*tries->graph}, .total_weight = tries->total_weight};

    (void)end;
    extend_ladder(worker, &ladder, COARSEST, try);
    Bisection found = refine_upward(worker, &ladder, ladder.last, 0, bisect_coarsest(worker, &ladder, try));
    copy_bisection(&tries->result[try], &found, tries->graph->vertices);
}

static Bisection best_of_tries(Worker *worker, const GraphLadder *ladder, int count)
{
    Tries tries = {.graph = &ladder->graph[ladder->last], .total_weight = ladder->total_weight};
    int best = 0;

    for (int k = 0; k < count; k++)
        tries.result[k] = new_bisection(worker, tries.graph->vertices);
    team_for(worker, count, 1, try_once, &tries);
    for (int k = 1; k < count; k++)
        if (bisection_cost(&tries.result[k]) < bisection_cost(&tries.result[best]))
            best = k;
    return tries.result[best];
}

/* Packs the components of the coarsest graph into parts, in the order of their first vertices. */
static int32_t label_components(Worker *worker, const Graph *graph, int64_t small_weight, int32_t *part)
{
    int32_t *queue = SCRATCH_ARRAY(worker, int32_t, graph->vertices), parts = 0, open_part = -1;
    int64_t open_weight = 0;

    memset(part, -1, graph->vertices * sizeof *part);
    for (int32_t root = 0; root < graph->vertices; root++) {
        int32_t queued = 0, weight = 0;

        if (part[root] >= 0)
            continue;
        part[queue[queued++] = root] = parts;
        for (int32_t q = 0; q < queued; q++) {
            weight += graph->weight[queue[q]];
            EACH_NEIGHBOUR (k, graph, queue[q])
                if (part[graph->neighbour[k]] < 0)
                    part[queue[queued++] = graph->neighbour[k]] = parts;
        }
        if (open_part >= 0 && open_weight + weight <= small_weight) {
            open_weight += weight;
            for (int32_t q = 0; q < queued; q++)
                part[queue[q]] = open_part;
            continue;
        }
        if (weight < small_weight) {
            open_part = parts;
            open_weight = weight;
        }
        parts++;
    }
    return parts;
}

static void project_parts(const GraphLadder *ladder, const int32_t *coarsest_part, int32_t *part)
{
    for (int32_t v = 0; v < ladder->graph[0].vertices; v++) {
        int32_t u = v;

        for (int level = 0; level < ladder->last; level++)
            u = ladder->coarse_of[level][u];
        part[v] = coarsest_part[u];
    }
}

int32_t coarsest_size(int32_t vertices, int tries)
{
    return tries > 1 ? larger(COARSEST, vertices / TRY_REDUCTION) : COARSEST;
}

int32_t find_parts(Worker *worker, const GraphLadder *ladder, int32_t small_part, int tries, int32_t *part)
{
    int32_t n = ladder->graph[0].vertices;
    ScratchMark mark = team_mark(worker);
    const Graph *coarsest = &ladder->graph[ladder->last];
    int32_t *component = SCRATCH_ARRAY(worker, int32_t, coarsest->vertices);
    int32_t parts = label_components(worker, coarsest, (int64_t)small_part * ladder->total_weight / n, component);

    if (parts > 1) {
        project_parts(ladder, component, part);
    } else {
        Bisection b =
            tries > 1 ? best_of_tries(worker, ladder, smaller(tries, MOST_TRIES)) : bisect_coarsest(worker, ladder, 0);

        b = refine_upward(worker, ladder, ladder->last, 0, b);
        for (int32_t v = 0; v < n; v++)
            part[v] = b.side[v] == SEPARATOR ? -1 : b.side[v];
        /* A cut that takes off very little would make the dissection quadratic. */
        parts = larger(b.weight[0], b.weight[1]) < 0.95 * ladder->total_weight && isfinite(bisection_cost(&b)) ? 2 : 1;
    }
    team_release(worker, mark);
    return parts;
}
