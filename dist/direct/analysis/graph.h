/* The undirected graphs that the analysis works on, and the steps from a pattern to the one that is ordered. */
#ifndef DIST_DIRECT_ANALYSIS_GRAPH_H
#define DIST_DIRECT_ANALYSIS_GRAPH_H

#include "dist/direct/analysis/input.h"
#include "dist/host/threads.h"

/* Vertices in one range of a parallel loop. */
enum {
    GRAIN = 4096
};

/* The neighbours of v are at [start[v], end[v]). */
typedef struct {
    int32_t vertices;
    int32_t *start, *end, *neighbour;
    int32_t *weight;      /* the rows that a vertex stands for; NULL in the graph of a pattern */
    int32_t *edge_weight; /* NULL but in coarse graphs */
} Graph;

#define EACH_NEIGHBOUR(k, graph, v) for (int32_t k = (graph)->start[v], k##_end = (graph)->end[v]; (k) < k##_end; (k)++)

static inline int32_t smaller(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

static inline int32_t larger(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

/* Bits that look random. */
static inline uint32_t scramble(uint32_t x)
{
    x = (x + 1) * 0x9e3779b1u;
    x = (x ^ x >> 15) * 0x85ebca77u;
    return x ^ x >> 13;
}

/* A grain that gives a range of vertices a modest number of edges. */
static inline int32_t grain_for(int32_t vertices, int64_t edges)
{
    return larger(1, (int32_t)(32LL * GRAIN * vertices / (edges + 32LL * vertices + 1)));
}

/* The index of an entry of the input, or -1. */
static inline int32_t find_entry(const AnalysisInput *a, int32_t row, int32_t column)
{
    int32_t at = a->start[row], count = a->start[row + 1] - at;

    for (; count > 1; count -= count / 2)
        at += a->column[at + count / 2] <= column ? count / 2 : 0;
    return count && a->column[at] == column ? at : -1;
}

/* Every result below is on the worker's stack. */

int32_t *filled_array(Worker *worker, int32_t count, int32_t value);
/* Replaces each index i by map[i]. */
void map_indices(Worker *worker, int32_t *indices, int32_t count, const int32_t *map);
void sort_ascending(int32_t *items, int32_t count);
/* Turns counts[0 .. count) into count + 1 offsets. */
void counts_to_offsets(int32_t *counts, int32_t count);

/* The items with key k are item[start[k] .. start[k + 1]), ascending. */
typedef struct {
    int32_t *start, *item;
} Buckets;
/* Leaves out the items whose key is negative. */
Buckets bucket_by_key(Worker *worker, int32_t items, const int32_t *key, int32_t keys);

/* The pattern of A + A', with ascending rows that may hold the diagonal. It may share the input's arrays. */
Graph symmetric_pattern(Worker *worker, const AnalysisInput *input);

/* For each row, the first row that has the same neighbours, themselves included. A row with a mate has no twin,
 * and no row has one if very few would. */
int32_t *find_twins(Worker *worker, const Graph *pattern, const int32_t *mate);
/* The graph with a vertex for each set of twins and each pair of mates. It may have loops. */
Graph merge_rows(Worker *worker, const Graph *pattern, const int32_t *twin, const int32_t *mate,
                 int32_t *vertex_of_row);

/* A vertex with more neighbours than this is dense. */
int32_t find_dense_degree(Worker *worker, const Graph *graph);

/* A copy without loops, in which close vertices have close numbers. Its edges lie below start[vertices]. */
Graph renumber_by_locality(Worker *worker, const Graph *graph, int32_t dense_degree, int32_t *new_number);

#endif
