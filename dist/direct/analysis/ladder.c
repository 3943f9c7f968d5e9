/* Builds the ever coarser graphs of a domain, anew or from those of the domain that it was cut from. */
#include "dist/direct/analysis/separator.h"

/* A graph with fewer vertices, or heavier ones than this many would have, is too coarse to cut evenly. */
enum {
    FEWEST_CLUSTERS = 28
};

void extend_ladder(Worker *worker, GraphLadder *ladder, int32_t vertices, uint32_t seed)
{
    while (ladder->graph[ladder->last].vertices > vertices && ladder->last + 1 < MOST_LEVELS) {
        const Graph *fine = &ladder->graph[ladder->last];
        ScratchMark mark = team_mark(worker);
        int32_t *coarse_of = ladder->coarse_of[ladder->last] = SCRATCH_ARRAY(worker, int32_t, fine->vertices);
        Graph coarse = coarsen(worker, fine, ladder->total_weight / FEWEST_CLUSTERS + 1, seed, coarse_of);

        if (coarse.vertices > 0.85 * fine->vertices) {
            team_release(worker, mark);
            return;
        }
        ladder->graph[++ladder->last] = coarse;
    }
}

/* The subgraph on some vertices of a coarse graph. */
typedef struct {
    const Graph *whole;
    int32_t *old_number, *new_number; /* -1 for a vertex that is left out */
    Graph part;
} Restriction;

static void restrict_edges(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Restriction *r = argument;
    const Graph whole = *r->whole, part = r->part;
    const int32_t *new_number = r->new_number;

    (void)worker;
    for (int32_t v = first; v < end; v++) {
        int32_t at = part.start[v];

        EACH_NEIGHBOUR (k, &whole, r->old_number[v]) {
            int32_t u = new_number[whole.neighbour[k]];

            part.neighbour[at] = u;
            part.edge_weight[at] = whole.edge_weight[k];
            at += u >= 0;
        }
        part.end[v] = at;
    }
}

/* Keeps the vertices that `coarse_of` names, and renumbers it to match. */
static Restriction restrict_graph(Worker *worker, const Graph *whole, const Graph *fine, int32_t *coarse_of)
{
    int32_t most = smaller(whole->vertices, fine->vertices) + 1, count = 0, edges = 0;
    Restriction r = {whole,
                     SCRATCH_ARRAY(worker, int32_t, most),
                     filled_array(worker, whole->vertices, 0),
                     {.start = SCRATCH_ARRAY(worker, int32_t, most),
                      .end = SCRATCH_ARRAY(worker, int32_t, most),
                      .weight = SCRATCH_ARRAY(worker, int32_t, most)}};

    for (int32_t v = 0; v < fine->vertices; v++)
        r.new_number[coarse_of[v]] += fine->weight[v];
    for (int32_t c = 0; c < whole->vertices; c++) {
        int32_t weight = r.new_number[c];

        r.old_number[count] = c;
        r.part.weight[count] = weight;
        r.part.start[count] = edges;
        r.new_number[c] = weight ? count : -1;
        edges += weight ? whole->end[c] - whole->start[c] : 0;
        count += weight > 0;
    }
    map_indices(worker, coarse_of, fine->vertices, r.new_number);
    r.part.vertices = count;
    r.part.neighbour = SCRATCH_ARRAY(worker, int32_t, edges);
    r.part.edge_weight = SCRATCH_ARRAY(worker, int32_t, edges);
    team_for(worker, count, GRAIN, restrict_edges, &r);
    return r;
}

void inherit_ladder(Worker *worker, GraphLadder *ladder, const GraphLadder *whole, int32_t *cluster, int32_t vertices)
{
    for (int level = 0; level < whole->last && ladder->graph[level].vertices > vertices; level++) {
        if (whole->graph[level + 1].vertices < FEWEST_CLUSTERS)
            return;
        Restriction r = restrict_graph(worker, &whole->graph[level + 1], &ladder->graph[level], cluster);

        ladder->coarse_of[level] = cluster;
        ladder->graph[++ladder->last] = r.part;
        if (level + 1 == whole->last)
            return;
        cluster = r.old_number;
        map_indices(worker, cluster, r.part.vertices, whole->coarse_of[level + 1]);
    }
}
