/* Orders a subgraph greedily on its quotient graph, with the approximate degrees of Amestoy, Davis and Duff.
 *
 * A vertex starts as a variable. Eliminating it makes it an element: the clique of the variables that it reaches.
 * Variables of the halo count in every degree, but are never eliminated. */
#include "dist/direct/analysis/blocks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A larger subgraph ignores the dense vertices of its halo, whose lists every step would have to read. */
enum {
    MOST_WITH_DENSE_HALO = 2000
};

typedef struct {
    /* A variable lists its elements and then its variables, in `lists`. An element lists its variables, in `cliques`.
     */
    int32_t start, elements, length;
    int32_t degree; /* of a variable, a bound on the rows that it reaches; of an element, the rows in its clique */
    int32_t next, previous, score; /* in the queue */
    int32_t owner;                 /* the vertex that it was merged with or eliminated by, or -1 */
    int32_t block;
} Node;

typedef struct {
    int32_t pivot;
    bool lone_pivot;        /* no other variable went with it */
    bool apart_from_parent; /* it was absorbed though its clique lacks the parent's pivot */
} MadeBlock;

typedef struct {
    Worker *worker;
    int32_t inner, vertices, rows_left;
    Node *node;
    /* A variable's rows, negated while it is in the pivot's clique. 0 for all else. */
    int32_t *weight;
    /* Less `stamp`, the rows of an element that are outside the pivot's clique. 0 for an absorbed element. */
    int64_t *outside, stamp;
    int32_t *lists, *cliques;
    int64_t clique_room, clique_end;
    int32_t *queue, lowest, highest_score;
    int32_t *same_hash, hash_mask;
    Block *blocks;
    MadeBlock *made;
    int32_t block_count;
} QuotientGraph;

/* The score is the root of the fill that a variable would add for each of its rows, beyond the clique that it is in. */
static void enqueue(QuotientGraph *e, int32_t v, int32_t clique)
{
    Node *node = &e->node[v];
    float degree = (float)node->degree, known = (float)clique;
    float fill = (degree * degree - known * known) / (float)e->weight[v];
    int32_t score = smaller((int32_t)(2 * sqrtf(fill)), e->highest_score);

    node->score = score;
    node->previous = -1;
    node->next = e->queue[score];
    if (node->next >= 0)
        e->node[node->next].previous = v;
    e->queue[score] = v;
    e->lowest = smaller(e->lowest, score);
}

static void dequeue(QuotientGraph *e, int32_t v)
{
    const Node *node = &e->node[v];

    *(node->previous >= 0 ? &e->node[node->previous].next : &e->queue[node->score]) = node->next;
    if (node->next >= 0)
        e->node[node->next].previous = node->previous;
}

/* Copies the graph, numbering the halo after the inner vertices. A halo variable lists only its elements. */
static void load_graph(QuotientGraph *e, const Subgraph *subgraph, int32_t *halo)
{
    const Graph *g = &subgraph->graph;
    int32_t *number = team_zeros(e->worker, subgraph->whole_vertices), at = 0;

    for (int32_t v = 0; v < e->inner; v++) {
        int32_t start = at, degree = 0;

        EACH_NEIGHBOUR (k, g, v)
            degree += g->weight[e->lists[at++] = g->neighbour[k]];
        for (int32_t k = g->end[v]; k < subgraph->halo_end[v]; k++) {
            int32_t h = g->neighbour[k];

            if (subgraph->whole_weight[h] < 0 && e->inner > MOST_WITH_DENSE_HALO)
                continue;
            if (!number[h]) {
                halo[e->vertices - e->inner] = h;
                e->node[e->vertices] = (Node){.owner = -1};
                e->rows_left += e->weight[e->vertices] = abs(subgraph->whole_weight[h]);
                number[h] = e->vertices++;
            }
            e->node[number[h]].length++;
            degree += e->weight[e->lists[at++] = number[h]];
        }
        e->node[v] = (Node){.start = start, .length = at - start, .degree = degree, .owner = -1, .block = -1};
        e->rows_left += e->weight[v] = g->weight[v];
    }
    for (int32_t h = e->inner; h < e->vertices; h++) {
        number[halo[h - e->inner]] = 0;
        e->node[h].start = at;
        at += e->node[h].length;
    }
}

static void compact_cliques(QuotientGraph *e)
{
    e->clique_end = 0;
    for (int32_t b = 0; b < e->block_count; b++) {
        Node *element = &e->node[e->made[b].pivot];

        if (!e->outside[e->made[b].pivot])
            continue;
        memmove(e->cliques + e->clique_end, e->cliques + element->start, element->length * sizeof(int32_t));
        element->start = (int32_t)e->clique_end;
        e->clique_end += element->length;
    }
}

/* The element's block becomes a child of the one being made. */
static void absorb(QuotientGraph *e, int32_t element, bool holds_pivot)
{
    e->outside[element] = 0;
    e->made[e->node[element].block].apart_from_parent = !holds_pivot;
    e->blocks[e->node[element].block].parent = e->block_count;
}

static inline int32_t add_to_clique(int32_t *weight, int32_t *clique, int32_t size, const int32_t *list, int32_t count)
{
    for (int32_t k = 0; k < count; k++) {
        int32_t v = list[k], w = weight[v];

        clique[size] = v;
        size += w > 0;
        weight[v] = w > 0 ? -w : w;
    }
    return size;
}

static int32_t gather_clique(QuotientGraph *e, int32_t pivot, int32_t *clique)
{
    const Node *node = &e->node[pivot];
    const int32_t *list = e->lists + node->start;
    int32_t size = 0;

    for (int32_t k = 0; k < node->elements; k++)
        if (e->outside[list[k]]) {
            const Node *element = &e->node[list[k]];

            size = add_to_clique(e->weight, clique, size, e->cliques + element->start, element->length);
            absorb(e, list[k], true);
        }
    return add_to_clique(e->weight, clique, size, list + node->elements, node->length - node->elements);
}

static void measure_elements(QuotientGraph *e, const int32_t *clique, int32_t size)
{
    int64_t *outside = e->outside, stamp = e->stamp;

    for (int32_t c = 0; c < size; c++) {
        Node *node = &e->node[clique[c]];
        int32_t *list = e->lists + node->start, rows = -e->weight[clique[c]], elements = node->elements, kept = 0;

        for (int32_t k = 0; k < elements; k++) {
            int32_t x = list[k];
            int64_t old = outside[x], fresh = stamp + e->node[x].degree;

            outside[x] = ((old >= stamp ? old : fresh) - rows) & -(int64_t)(old != 0);
        }
        if (clique[c] < e->inner)
            continue;
        for (int32_t k = 0; k < elements; k++) {
            list[kept] = list[k];
            kept += outside[list[k]] != 0;
        }
        node->elements = kept;
    }
}

/* Drops from a variable's list what the pivot's clique covers, and adds the pivot. Returns the rows that it reaches
 * beyond the clique, or more, and leaves a hash of the list in its score. */
static int64_t prune_variable(QuotientGraph *e, int32_t v, int32_t pivot)
{
    Node *node = &e->node[v];
    int32_t *list = e->lists + node->start, kept = 0, old_elements = node->elements, length = node->length;
    int64_t beyond = 0;
    uint32_t hash = 0;

    for (int32_t k = 0; k < old_elements; k++) {
        int32_t x = list[k];
        int64_t rows = e->outside[x] - e->stamp;

        if (rows == 0)
            absorb(e, x, false);
        list[kept] = x;
        kept += rows > 0;
        beyond += rows > 0 ? rows : 0;
        hash += x & -(rows > 0);
    }
    int32_t elements = kept;
    for (int32_t k = old_elements; k < length; k++) {
        int32_t x = list[k], rows = e->weight[x];

        list[kept] = x;
        kept += rows > 0;
        beyond += larger(rows, 0);
        hash += x & -(rows > 0);
    }
    /* There is room, since the pivot or one of its elements has left the list. */
    list[kept] = list[elements];
    list[elements] = pivot;
    node->elements = elements + 1;
    node->length = kept + 1;
    node->score = (int32_t)(hash & e->hash_mask);
    return beyond;
}

static bool same_lists(QuotientGraph *e, const Node *a, const Node *b)
{
    if (a->length != b->length || a->elements != b->elements)
        return false;
    int32_t *seen = team_zeros(e->worker, e->vertices), shared = 0;
    for (int32_t k = 0; k < a->length; k++)
        seen[e->lists[a->start + k]] = 1;
    for (int32_t k = 0; k < a->length; k++)
        shared += seen[e->lists[b->start + k]];
    for (int32_t k = 0; k < a->length; k++)
        seen[e->lists[a->start + k]] = 0;
    return shared == a->length;
}

/* Merges a variable with an earlier one of the clique that has the same list, or else enters it in the hash table. */
static void merge_if_twin(QuotientGraph *e, int32_t v)
{
    Node *node = &e->node[v];

    for (int32_t u = e->same_hash[node->score]; u >= 0; u = e->node[u].next)
        if (same_lists(e, node, &e->node[u])) {
            e->weight[u] += e->weight[v];
            e->weight[v] = 0;
            node->owner = u;
            return;
        }
    node->next = e->same_hash[node->score];
    e->same_hash[node->score] = v;
}

/* Puts the clique's variables back in the queue, and returns how many there still are. */
static int32_t restore_clique(QuotientGraph *e, int32_t *clique, int32_t size, int32_t rows)
{
    int32_t kept = 0;

    for (int32_t c = 0; c < size; c++)
        if (clique[c] < e->inner)
            e->same_hash[e->node[clique[c]].score] = -1;
    for (int32_t c = 0; c < size; c++) {
        int32_t v = clique[c], own = e->weight[v] = -e->weight[v];

        if (!own)
            continue;
        clique[kept++] = v;
        if (v < e->inner) {
            e->node[v].degree = smaller(e->node[v].degree, e->rows_left - rows) + rows - own;
            enqueue(e, v, rows - own);
        }
    }
    return kept;
}

static Block eliminate(QuotientGraph *e, int32_t pivot)
{
    int32_t pivot_rows = e->weight[pivot];
    Block block = {.pivots = pivot_rows, .parent = -1};

    if (e->clique_end + e->vertices >= e->clique_room)
        compact_cliques(e);
    dequeue(e, pivot);
    e->weight[pivot] = 0;
    int32_t *clique = e->cliques + e->clique_end, size = gather_clique(e, pivot, clique);
    measure_elements(e, clique, size);
    for (int32_t c = 0; c < size; c++) {
        int32_t v = clique[c], rows = -e->weight[v];
        Node *node = &e->node[v];

        block.border += rows;
        if (v >= e->inner) {
            e->lists[node->start + node->elements++] = pivot;
            continue;
        }
        dequeue(e, v);
        int64_t beyond = prune_variable(e, v, pivot);
        if (beyond > 0) {
            node->degree = beyond < node->degree ? (int32_t)beyond : node->degree;
            merge_if_twin(e, v);
            continue;
        }
        /* It reaches nothing but the clique, so it goes with the pivot at no cost. */
        block.pivots += rows;
        block.border -= rows;
        e->weight[v] = 0;
        node->owner = pivot;
    }
    e->rows_left -= block.pivots;
    size = restore_clique(e, clique, size, block.border);
    e->node[pivot] = (Node){
        .start = (int32_t)e->clique_end, .length = size, .degree = block.border, .owner = -1, .block = e->block_count};
    e->clique_end += size;
    e->outside[pivot] = 1;
    e->stamp += e->rows_left + block.pivots + 1;
    e->made[e->block_count] = (MadeBlock){pivot, .lone_pivot = block.pivots == pivot_rows};
    return e->blocks[e->block_count++] = block;
}

/* A block that touches none of its parent's rows becomes its sibling. Otherwise the leaves of a star would be a chain.
 */
static void lift_blocks(const QuotientGraph *e)
{
    for (int32_t b = e->block_count - 1; b >= 0; b--)
        if (e->made[b].apart_from_parent && e->made[e->blocks[b].parent].lone_pivot)
            e->blocks[b].parent = e->blocks[e->blocks[b].parent].parent;
}

static int32_t block_of_vertex(Node *node, int32_t v)
{
    int32_t pivot = v;

    while (node[pivot].block < 0)
        pivot = node[pivot].owner;
    for (; node[v].block < 0; v = node[v].owner)
        node[v].block = node[pivot].block;
    return node[pivot].block;
}

static QuotientGraph start_elimination(Worker *worker, const Subgraph *subgraph, Block *blocks)
{
    const Graph *g = &subgraph->graph;
    int32_t n = g->vertices, edges = 0, halo_edges = 0;

    for (int32_t v = 0; v < n; v++) {
        edges += subgraph->halo_end[v] - g->start[v];
        halo_edges += subgraph->halo_end[v] - g->end[v];
    }
    int32_t most = n + smaller(halo_edges, subgraph->whole_vertices);
    /* Live cliques never hold more than the graph had edges. */
    int64_t clique_room = edges + edges / 2LL + 2LL * most + 1;
    if (clique_room + halo_edges > INT32_MAX)
        team_fail(worker, STATUS_NO_MEMORY, "a part of the matrix with %d entries has no separator to order it by",
                  edges);
    QuotientGraph e = {.worker = worker,
                       .inner = n,
                       .vertices = n,
                       .node = SCRATCH_ARRAY(worker, Node, most),
                       .weight = SCRATCH_ARRAY(worker, int32_t, most),
                       .outside = SCRATCH_ARRAY(worker, int64_t, n),
                       .stamp = 2,
                       .lists = SCRATCH_ARRAY(worker, int32_t, (size_t)edges + halo_edges),
                       .cliques = SCRATCH_ARRAY(worker, int32_t, clique_room),
                       .clique_room = clique_room,
                       .hash_mask = (int32_t)(UINT32_MAX >> __builtin_clz(n)),
                       .blocks = blocks,
                       .made = SCRATCH_ARRAY(worker, MadeBlock, n)};

    load_graph(&e, subgraph, SCRATCH_ARRAY(worker, int32_t, most - n));
    e.highest_score = 2 * e.rows_left;
    e.queue = filled_array(worker, e.highest_score + 1, -1);
    e.same_hash = filled_array(worker, e.hash_mask + 1, -1);
    for (int32_t v = n - 1; v >= 0; v--)
        enqueue(&e, v, 0);
    return e;
}

int32_t minimum_degree(Worker *worker, const Subgraph *subgraph, EntryCount *count, Block *blocks, int32_t *block_of)
{
    ScratchMark mark = team_mark(worker);
    QuotientGraph e = start_elimination(worker, subgraph, blocks);
    int64_t entries = 0;

    while (e.lowest <= e.highest_score) {
        if (e.queue[e.lowest] < 0) {
            e.lowest++;
            continue;
        }
        Block block = eliminate(&e, e.queue[e.lowest]);
        entries += front_entries(block.pivots, block.border);
        if (entries > count->limit)
            count_entries(worker, count, entries);
        team_check(worker);
    }
    lift_blocks(&e);
    for (int32_t v = 0; v < e.inner; v++)
        block_of[v] = block_of_vertex(e.node, v);
    team_release(worker, mark);
    return e.block_count;
}
