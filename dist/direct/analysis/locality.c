/* Renumbers a graph so that close vertices have close numbers.
 *
 * Cells grow breadth-first from scattered seeds, all at once, and are then numbered one after another. That keeps later
 * passes in the cache, and lets threads coarsen ranges of vertices on their own. */
#include "dist/direct/analysis/graph.h"

#include <string.h>

enum {
    CELL_SIZE = 2048,
    CELL_BITS = 20,
    FARTHEST = 2047,
    FRONTIER_GRAIN = 512,
    BATCH = 1024
};
enum {
    UNREACHED = FARTHEST << CELL_BITS
};

typedef struct {
    const Graph *graph;
    int32_t dense_degree; /* a cell does not grow through a dense vertex, which would scatter it */
    /* The distance from the nearest seed, above the number of its cell. The least claim wins, whoever comes first. */
    atomic_int *claim;
    int32_t *queue, frontier;
    atomic_int queued;
    int32_t cells, *cell, *new_number, *old_number;
    Buckets members;
    Graph result;
} Renumbering;

static int32_t claim_of(const Renumbering *r, int32_t v)
{
    return atomic_load_explicit(&r->claim[v], memory_order_relaxed);
}

static void enqueue(Renumbering *r, const int32_t *batch, int32_t count)
{
    memcpy(r->queue + atomic_fetch_add(&r->queued, count), batch, count * sizeof *batch);
}

static void advance_frontier(Worker *worker, void *argument, int32_t first, int32_t end)
{
    Renumbering *r = argument;
    const Graph graph = *r->graph;
    const int32_t *frontier = r->queue + r->frontier;
    atomic_int *claim = r->claim;
    int32_t batch[BATCH], count = 0;

    (void)worker;
    for (int32_t q = first; q < end; q++) {
        int32_t v = frontier[q], offer = claim_of(r, v) + (1 << CELL_BITS);

        if (q + 8 < end) {
            __builtin_prefetch(&graph.start[frontier[q + 8]]);
            __builtin_prefetch(&graph.neighbour[graph.start[frontier[q + 4]]]);
        }
        if (graph.end[v] - graph.start[v] > r->dense_degree)
            continue;
        EACH_NEIGHBOUR (k, &graph, v) {
            int32_t u = graph.neighbour[k], old = atomic_load_explicit(&claim[u], memory_order_relaxed);

            while (offer < old && !atomic_compare_exchange_weak(&claim[u], &old, offer))
                ;
            if (old != UNREACHED)
                continue;
            batch[count++] = u;
            if (count == BATCH) {
                enqueue(r, batch, count);
                count = 0;
            }
        }
    }
    enqueue(r, batch, count);
}

/* What no seed reaches is left in one last cell. */
static void grow_cells(Worker *worker, Renumbering *r)
{
    int32_t seeds = r->graph->vertices / CELL_SIZE;

    for (int32_t c = 0; c < seeds; c++) {
        r->queue[c] = c * CELL_SIZE + (int32_t)(scramble(c) % CELL_SIZE);
        atomic_store(&r->claim[r->queue[c]], c);
    }
    r->cells = seeds + 1;
    atomic_store(&r->queued, seeds);
    for (int distance = 1; distance < FARTHEST && r->frontier < atomic_load(&r->queued); distance++) {
        int32_t end = atomic_load(&r->queued);

        team_for(worker, end - r->frontier, FRONTIER_GRAIN, advance_frontier, r);
        r->frontier = end;
    }
}

static void read_cells(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Renumbering *r = argument;

    (void)worker;
    for (int32_t v = first; v < end; v++)
        r->cell[v] = claim_of(r, v) == UNREACHED ? r->cells - 1 : claim_of(r, v) % (1 << CELL_BITS);
}

/* Numbers each cell from its seed outward. */
static void number_cells(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Renumbering *r = argument;

    (void)worker;
    for (int32_t c = first; c < end; c++) {
        int32_t next[FARTHEST + 2] = {0}, base = r->members.start[c], count = r->members.start[c + 1] - base;
        const int32_t *member = r->members.item + base;

        for (int32_t k = 0; k < count; k++)
            next[claim_of(r, member[k]) >> CELL_BITS]++;
        counts_to_offsets(next, FARTHEST + 1);
        for (int32_t k = 0; k < count; k++) {
            int32_t v = member[k], number = base + next[claim_of(r, v) >> CELL_BITS]++;

            r->new_number[v] = number;
            r->old_number[number] = v;
            r->result.start[number] = r->graph->end[v] - r->graph->start[v];
            r->result.weight[number] = r->graph->weight[v];
        }
    }
}

static void copy_rows(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Renumbering *r = argument;
    const Graph graph = *r->graph;

    (void)worker;
    for (int32_t v = first; v < end; v++) {
        int32_t old = r->old_number[v], at = r->result.start[v];

        if (v + 8 < end) {
            __builtin_prefetch(&graph.start[r->old_number[v + 8]]);
            __builtin_prefetch(&graph.neighbour[graph.start[r->old_number[v + 4]]]);
        }
        EACH_NEIGHBOUR (k, &graph, old) {
            r->result.neighbour[at] = r->new_number[graph.neighbour[k]];
            at += graph.neighbour[k] != old;
        }
        r->result.end[v] = at;
    }
}

Graph renumber_by_locality(Worker *worker, const Graph *graph, int32_t dense_degree, int32_t *new_number)
{
    int32_t n = graph->vertices, edges = 0;
    Renumbering r = {.graph = graph, .dense_degree = dense_degree, .new_number = new_number};

    for (int32_t v = 0; v < n; v++)
        edges += graph->end[v] - graph->start[v];
    r.result = (Graph){.vertices = n,
                       .start = SCRATCH_ARRAY(worker, int32_t, n + 1),
                       .end = SCRATCH_ARRAY(worker, int32_t, n),
                       .neighbour = SCRATCH_ARRAY(worker, int32_t, edges),
                       .weight = SCRATCH_ARRAY(worker, int32_t, n)};
    ScratchMark mark = team_mark(worker);
    r.claim = (atomic_int *)filled_array(worker, n, UNREACHED);
    /* Each use of this array ends before the next begins. */
    r.queue = r.cell = r.old_number = SCRATCH_ARRAY(worker, int32_t, n);
    grow_cells(worker, &r);
    team_for(worker, n, 8 * GRAIN, read_cells, &r);
    r.members = bucket_by_key(worker, n, r.cell, r.cells);
    team_for(worker, r.cells, 4, number_cells, &r);
    counts_to_offsets(r.result.start, n);
    team_for(worker, n, grain_for(n, edges), copy_rows, &r);
    team_release(worker, mark);
    return r.result;
}
