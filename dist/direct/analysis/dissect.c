/* Nested dissection: each separator becomes a block, and minimum degree orders the small domains that are left.
 *
 * A domain owns a range of slots, one for each vertex, and a range of edges. Its parts get the start of each range, in
 * the other of two copies of the graph, so domains share nothing. Blocks are numbered by slots until the end. */
#include "dist/direct/analysis/blocks.h"
#include "dist/direct/analysis/separator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A domain of at most so many vertices is not cut. */
enum {
    LEAF = 200
};
/* The parts of a larger domain go to other threads. */
enum {
    SHARED_DOMAIN = 4096
};
/* Minimum degree is preferred for a whole graph this small, and for a domain with no good separator unless that one is
 * so large that it would take too long. For a GPU, its tree must not be too deep. */
enum {
    SMALL_GRAPH = 2000,
    LARGEST_POOR_SEPARATOR = 20000,
    DEEPEST_ON_GPU = 20
};

typedef struct {
    int32_t *start, *end, *halo_end, *neighbour, *weight;
    int32_t *name;    /* the vertex of the whole graph */
    int32_t *cluster; /* the vertex of the first coarse graph */
} GraphCopy;

typedef struct {
    GraphCopy copy[2];
    int32_t vertices;
    int32_t *halo_weight; /* negated for a dense vertex */
    bool for_gpu;
    EntryCount *count;
    Block *blocks;
    int32_t *block_of;
} Dissection;

typedef struct {
    const Dissection *dissection;
    int copy;
    int32_t first_slot, vertices;
    int32_t parent;               /* block */
    const GraphLadder *inherited; /* or NULL */
} Domain;

static Subgraph subgraph_of(const Domain *domain)
{
    const Dissection *d = domain->dissection;
    const GraphCopy *c = &d->copy[domain->copy];
    int32_t slot = domain->first_slot;

    return (Subgraph){{domain->vertices, c->start + slot, c->end + slot, c->neighbour, c->weight + slot, NULL},
                      c->halo_end + slot,
                      d->vertices,
                      d->halo_weight};
}

static int32_t levels_of(Worker *worker, const Block *blocks, int32_t count)
{
    int32_t *depth = SCRATCH_ARRAY(worker, int32_t, count), levels = 0;

    for (int32_t b = count - 1; b >= 0; b--)
        levels = larger(levels, depth[b] = blocks[b].parent < 0 ? 1 : depth[blocks[b].parent] + 1);
    return levels;
}

/* Orders a domain by minimum degree. Unless it `must`, it returns false and does nothing if the tree is too deep. */
static bool order_leaf(Worker *worker, const Domain *domain, bool must)
{
    const Dissection *d = domain->dissection;
    const int32_t *name = d->copy[domain->copy].name + domain->first_slot;
    Subgraph subgraph = subgraph_of(domain);
    ScratchMark mark = team_mark(worker);
    Block *blocks = SCRATCH_ARRAY(worker, Block, domain->vertices);
    int32_t *block_of = SCRATCH_ARRAY(worker, int32_t, domain->vertices);
    int32_t count = minimum_degree(worker, &subgraph, d->count, blocks, block_of);
    int32_t *merged = SCRATCH_ARRAY(worker, int32_t, count);
    int64_t entries = 0;

    for (int32_t b = 0; b < count; b++)
        entries += front_entries(blocks[b].pivots, blocks[b].border);
    count = amalgamate(worker, blocks, count, d->for_gpu, false, merged);

    bool accepted = must || !d->for_gpu || levels_of(worker, blocks, count) <= DEEPEST_ON_GPU;
    for (int32_t b = 0; accepted && b < count; b++) {
        blocks[b].parent = blocks[b].parent < 0 ? domain->parent : domain->first_slot + blocks[b].parent;
        d->blocks[domain->first_slot + b] = blocks[b];
    }
    for (int32_t v = 0; accepted && v < domain->vertices; v++)
        d->block_of[name[v]] = domain->first_slot + merged[block_of[v]];
    count_entries(worker, d->count, accepted ? entries : 0);
    team_release(worker, mark);
    return accepted;
}

/* The rows in the halo of a domain. */
static int32_t halo_rows(Worker *worker, const Subgraph *s)
{
    int32_t *seen = team_zeros(worker, s->whole_vertices), rows = 0;

    for (int32_t marking = 1; marking >= 0; marking--)
        for (int32_t v = 0; v < s->graph.vertices; v++)
            for (int32_t k = s->graph.end[v]; k < s->halo_end[v]; k++) {
                int32_t h = s->graph.neighbour[k];

                rows += seen[h] ? 0 : marking * abs(s->whole_weight[h]);
                seen[h] = marking;
            }
    return rows;
}

/* A domain on its way into its parts. */
typedef struct {
    GraphCopy from, to; /* both start at the domain's first slot */
    const int32_t *part;
    int32_t *number; /* within its part; the complement of its name for a vertex of the separator */
    int32_t *first_slot;
} DomainSplit;

static void copy_to_parts(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const DomainSplit *s = argument;
    const int32_t *number = s->number, *in = s->from.neighbour;
    int32_t *out = s->to.neighbour;

    (void)worker;
    for (int32_t v = first; v < end; v++) {
        if (s->part[v] < 0)
            continue;
        int32_t slot = s->first_slot[s->part[v]] + number[v], start = s->to.start[slot], signs = 0;
        int32_t inner = s->from.end[v] - s->from.start[v], length = s->from.halo_end[v] - s->from.start[v];
        const int32_t *old = in + s->from.start[v];
        int32_t *row = out + start;

        for (int32_t k = 0; k < inner; k++)
            signs |= row[k] = number[old[k]];
        for (int32_t k = inner; k < length; k++)
            row[k] = old[k];
        for (int32_t k = inner - 1; signs < 0 && k >= 0; k--)
            if (row[k] < 0) {
                int32_t name = ~row[k];

                row[k] = row[--inner];
                row[inner] = name;
            }
        s->to.end[slot] = start + inner;
        s->to.halo_end[slot] = start + length;
        s->to.weight[slot] = s->from.weight[v];
        s->to.name[slot] = s->from.name[v];
        s->to.cluster[slot] = s->from.cluster[v];
    }
}

static GraphCopy from_slot(const GraphCopy *c, int32_t slot)
{
    return (GraphCopy){c->start + slot,  c->end + slot,  c->halo_end + slot, c->neighbour,
                       c->weight + slot, c->name + slot, c->cluster + slot};
}

/* Lays the parts out in the other copy, and gives the separator's vertices to the domain's last slot as a block.
 * Returns the rows of the separator. */
static int32_t split(Worker *worker, const Domain *domain, const int32_t *part, int32_t parts, int32_t *first_slot)
{
    const Dissection *d = domain->dissection;
    ScratchMark mark = team_mark(worker);
    int32_t n = domain->vertices, rows = 0, *next_edge = filled_array(worker, parts + 1, 0);
    DomainSplit s = {from_slot(&d->copy[domain->copy], domain->first_slot),
                     from_slot(&d->copy[!domain->copy], domain->first_slot), part, SCRATCH_ARRAY(worker, int32_t, n),
                     first_slot};

    memset(first_slot, 0, parts * sizeof *first_slot);
    for (int32_t v = 0; v < n; v++)
        if (part[v] >= 0) {
            s.number[v] = first_slot[part[v]]++;
            next_edge[part[v]] += s.from.halo_end[v] - s.from.start[v];
        } else {
            s.number[v] = ~s.from.name[v];
            rows += s.from.weight[v];
            d->block_of[s.from.name[v]] = domain->first_slot + n - 1;
        }
    counts_to_offsets(first_slot, parts);
    counts_to_offsets(next_edge, parts);
    for (int32_t v = 0; v < n; v++)
        if (part[v] >= 0) {
            s.to.start[first_slot[part[v]] + s.number[v]] = s.from.start[0] + next_edge[part[v]];
            next_edge[part[v]] += s.from.halo_end[v] - s.from.start[v];
        }
    team_for(worker, n, 2 * GRAIN, copy_to_parts, &s);
    team_release(worker, mark);
    return rows;
}

typedef struct {
    const Domain *domain;
    const int32_t *first_slot;
    int32_t parent;
    const GraphLadder *ladder;
} Parts;

static void order_domain(Worker *worker, const Domain *domain);

static void order_part(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Parts *parts = argument;
    const Domain *domain = parts->domain;

    for (int32_t p = first; p < end; p++)
        order_domain(worker, &(Domain){domain->dissection, !domain->copy, domain->first_slot + parts->first_slot[p],
                                       parts->first_slot[p + 1] - parts->first_slot[p], parts->parent, parts->ladder});
}

/* Most of the work of a factorisation is in the separators of the largest domains, so they get more tries. */
static int tries_for(const Domain *domain)
{
    return domain->vertices > larger(SMALL_GRAPH, domain->dissection->vertices / 24) ? 4 : 1;
}

/* Leaves the domain's first clusters in its copy of the graph, for its parts to inherit. */
static void build_ladder(Worker *worker, const Domain *domain, GraphLadder *ladder)
{
    int32_t *cluster = domain->dissection->copy[domain->copy].cluster + domain->first_slot;
    int32_t n = domain->vertices, coarsest = coarsest_size(n, tries_for(domain)), weight = 0;

    ladder->graph[0] = subgraph_of(domain).graph;
    ladder->last = 0;
    for (int32_t v = 0; v < n; v++)
        weight += ladder->graph[0].weight[v];
    ladder->total_weight = weight;
    if (domain->inherited)
        inherit_ladder(worker, ladder, domain->inherited, cluster, coarsest);
    extend_ladder(worker, ladder, coarsest, 0);
    if (ladder->last > 0 && ladder->coarse_of[0] != cluster)
        memcpy(cluster, ladder->coarse_of[0], n * sizeof *cluster);
}

/* Whether a separator is far larger than a mesh of three dimensions would have, as in a network with hubs. */
static bool is_poor_cut(const GraphLadder *ladder, const int32_t *part)
{
    const Graph *graph = &ladder->graph[0];
    int32_t n = graph->vertices, rows = 0, edges = 0;

    if (n <= SMALL_GRAPH)
        return false;
    for (int32_t v = 0; v < n; v++) {
        rows += part[v] < 0 ? graph->weight[v] : 0;
        edges += graph->end[v] - graph->start[v];
    }
    return rows <= LARGEST_POOR_SEPARATOR && rows > ladder->total_weight * cbrt((double)edges / n / n);
}

/* Returns false, having done nothing, if the domain has no useful cut. */
static bool cut_domain(Worker *worker, const Domain *domain)
{
    const Dissection *d = domain->dissection;
    Subgraph subgraph = subgraph_of(domain);
    GraphLadder ladder;

    build_ladder(worker, domain, &ladder);
    int32_t n = domain->vertices, *part = SCRATCH_ARRAY(worker, int32_t, n);
    int32_t count = find_parts(worker, &ladder, LEAF, tries_for(domain), part);
    if (count == 1)
        return false;
    if (is_poor_cut(&ladder, part) && order_leaf(worker, domain, false))
        return true;

    int32_t *first_slot = SCRATCH_ARRAY(worker, int32_t, count + 1),
            rows = split(worker, domain, part, count, first_slot);
    /* Inheriting takes time in proportion to the whole, so many parts cannot each do it. */
    Parts parts = {domain, first_slot, domain->parent, count <= 4 ? &ladder : NULL};
    if (rows > 0) {
        int32_t border = halo_rows(worker, &subgraph);

        count_entries(worker, d->count, front_entries(rows, border));
        if (d->count->separator_limit > 0 && ((int64_t)rows + border) * (rows + border) > d->count->separator_limit)
            team_fail(worker, STATUS_NO_MEMORY,
                      "the factors would have a dense block of %d rows, and there is no room for its %.1e entries and "
                      "their updates",
                      rows + border, pow(rows + border, 2));
        parts.parent = domain->first_slot + n - 1;
        d->blocks[parts.parent] = (Block){rows, border, domain->parent};
    }
    if (n > SHARED_DOMAIN)
        team_fork(worker, count, order_part, &parts);
    else
        order_part(worker, &parts, 0, count);
    return true;
}

static void order_domain(Worker *worker, const Domain *domain)
{
    ScratchMark mark = team_mark(worker);
    bool cut = domain->vertices > LEAF && cut_domain(worker, domain);

    team_release(worker, mark);
    if (!cut && domain->vertices > 0)
        order_leaf(worker, domain, true);
}

/* Dense vertices would slow every step and spoil every cut, so they are the first separator. */
static void order_whole(Worker *worker, Dissection *d, const Graph *graph, int32_t dense_degree)
{
    int32_t n = graph->vertices, first_slot[2];
    Domain whole = {.dissection = d, .vertices = n, .parent = -1};

    if (n == 0 || (n <= SMALL_GRAPH && order_leaf(worker, &whole, false)))
        return;
    int32_t dense = 0, *part = SCRATCH_ARRAY(worker, int32_t, n);
    for (int32_t v = 0; dense_degree < n && v < n; v++) {
        part[v] = graph->end[v] - graph->start[v] > dense_degree ? -1 : 0;
        d->halo_weight[v] = part[v] < 0 ? -graph->weight[v] : graph->weight[v];
        dense += part[v] < 0;
    }
    if (!dense) {
        order_domain(worker, &whole);
        return;
    }
    d->blocks[n - 1] = (Block){split(worker, &whole, part, 1, first_slot), 0, -1};
    count_entries(worker, d->count, front_entries(d->blocks[n - 1].pivots, 0));
    order_part(worker, &(Parts){&whole, first_slot, n - 1, NULL}, 0, 1);
}

static void start_range(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Dissection *d = argument;

    (void)worker;
    for (int32_t v = first; v < end; v++) {
        d->copy[0].name[v] = v;
        d->copy[0].halo_end[v] = d->copy[0].end[v];
        d->halo_weight[v] = d->copy[0].weight[v];
        d->blocks[v].pivots = 0;
    }
}

/* Closes the gaps between the slots that hold blocks. */
static void pack_blocks(Worker *worker, BlockForest *forest, int32_t slots)
{
    int32_t *number = SCRATCH_ARRAY(worker, int32_t, slots);

    for (int32_t slot = 0; slot < slots; slot++) {
        Block block = forest->blocks[forest->count] = forest->blocks[slot];

        number[slot] = forest->count;
        forest->count += block.pivots > 0;
    }
    for (Block *block = forest->blocks; block < forest->blocks + forest->count; block++)
        block->parent = block->parent < 0 ? -1 : number[block->parent];
    map_indices(worker, forest->block_of, slots, number);
}

BlockForest dissect(Worker *worker, Graph *graph, int32_t dense_degree, bool for_gpu, EntryCount *count)
{
    int32_t n = graph->vertices, edges = graph->start[n];
    BlockForest forest = {.blocks = SCRATCH_ARRAY(worker, Block, n), .block_of = SCRATCH_ARRAY(worker, int32_t, n)};
    ScratchMark mark = team_mark(worker);
    Dissection d = {.copy = {{graph->start, graph->end, .neighbour = graph->neighbour, graph->weight},
                             {SCRATCH_ARRAY(worker, int32_t, n), SCRATCH_ARRAY(worker, int32_t, n),
                              .neighbour = SCRATCH_ARRAY(worker, int32_t, edges), SCRATCH_ARRAY(worker, int32_t, n)}},
                    .vertices = n,
                    .halo_weight = SCRATCH_ARRAY(worker, int32_t, n),
                    .for_gpu = for_gpu,
                    .count = count,
                    .blocks = forest.blocks,
                    .block_of = forest.block_of};

    for (int c = 0; c < 2; c++) {
        d.copy[c].halo_end = SCRATCH_ARRAY(worker, int32_t, n);
        d.copy[c].cluster = SCRATCH_ARRAY(worker, int32_t, n);
        d.copy[c].name = SCRATCH_ARRAY(worker, int32_t, n);
    }
    team_for(worker, n, 8 * GRAIN, start_range, &d);
    order_whole(worker, &d, graph, dense_degree);
    team_release(worker, mark);
    pack_blocks(worker, &forest, n);
    return forest;
}
