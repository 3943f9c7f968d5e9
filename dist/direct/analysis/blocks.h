/* Blocks are fronts in the making: sets of rows that are eliminated together, known only by their sizes. */
#ifndef DIST_DIRECT_ANALYSIS_BLOCKS_H
#define DIST_DIRECT_ANALYSIS_BLOCKS_H

#include "dist/direct/analysis/graph.h"

/* In an array of blocks, a parent comes after its children. */
typedef struct {
    int32_t pivots, border; /* the border is an estimate once blocks have been merged */
    int32_t parent;         /* or -1 */
} Block;

static inline int64_t front_entries(int64_t pivots, int64_t border)
{
    return pivots * (pivots + 1) / 2 + pivots * border;
}

/* The entries of L that are certain so far. */
typedef struct {
    atomic_llong entries;
    int64_t limit;
    int64_t separator_limit;
} EntryCount;

/* Adds to the count, and fails if that takes it past the limit. */
static inline void count_entries(Worker *worker, EntryCount *count, int64_t more)
{
    long long entries = atomic_fetch_add(&count->entries, more) + more;

    if (entries > count->limit)
        team_fail(worker, STATUS_NO_MEMORY, "the factor would have at least %lld entries, and there is room for %lld",
                  entries, (long long)count->limit);
    team_check(worker);
}

/* A graph within a larger one. Its halo is the vertices outside it that it touches, which are eliminated later. The
 * neighbours of v in the halo are at [end[v], halo_end[v]), by their numbers in the whole graph. */
typedef struct {
    Graph graph;
    const int32_t *halo_end;
    int32_t whole_vertices;
    const int32_t *whole_weight; /* negated for a dense vertex */
} Subgraph;

/* Orders by approximate minimum fill. Writes at most a block for each vertex, and returns their number. It adds
 * to the count only to fail, when its own entries are past the limit. */
int32_t minimum_degree(Worker *worker, const Subgraph *subgraph, EntryCount *count, Block *blocks, int32_t *block_of);

/* Merges blocks where the zeros cost less than a front of their own, and returns how many are left. The roots are
 * merged with each other only if the forest is `whole`. */
int32_t amalgamate(Worker *worker, Block *blocks, int32_t count, bool for_gpu, bool whole, int32_t *new_number);

typedef struct {
    Block *blocks;
    int32_t count;
    int32_t *block_of; /* for each vertex */
} BlockForest;

/* Orders a graph by nested dissection, and overwrites it. The ends of an edge are in one block, or one's block is an
 * ancestor of the other's. The result is on the worker's stack. */
BlockForest dissect(Worker *worker, Graph *graph, int32_t dense_degree, bool for_gpu, EntryCount *count);

#endif
