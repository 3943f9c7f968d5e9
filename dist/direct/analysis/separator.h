/* Finds small sets of vertices whose removal cuts a graph in two, by coarsening and refinement. */
#ifndef DIST_DIRECT_ANALYSIS_SEPARATOR_H
#define DIST_DIRECT_ANALYSIS_SEPARATOR_H

#include "dist/direct/analysis/graph.h"

/* The sides are 0 and 1. */
enum {
    SEPARATOR = 2
};

typedef struct {
    uint8_t *side;
    int32_t weight[3];
    int32_t *member, members; /* of the separator, with room for every vertex */
} Bisection;

/* Merges small connected sets of vertices, none heavier than `heaviest`. The result is on the worker's stack. */
Graph coarsen(Worker *worker, const Graph *fine, int32_t heaviest, uint32_t seed, int32_t *coarse_of);

enum {
    MOST_LEVELS = 24
};

/* Ever coarser graphs, from graph[0] to graph[last]. coarse_of[l] maps the vertices of graph[l] to those of the next.
 * Neighbours map to one vertex or to neighbours, so a coarse separator is a fine one too. */
typedef struct {
    Graph graph[MOST_LEVELS];
    int32_t *coarse_of[MOST_LEVELS];
    int last;
    int32_t total_weight;
} GraphLadder;

/* Both add levels, on the worker's stack. This one goes on until one has at most so many vertices, or hardly shrinks.
 */
void extend_ladder(Worker *worker, GraphLadder *ladder, int32_t vertices, uint32_t seed);
/* Takes them from the ladder of a larger graph, which is far quicker. `cluster` maps the vertices of graph[0] to those
 * of whole->graph[1], and becomes coarse_of[0]. */
void inherit_ladder(Worker *worker, GraphLadder *ladder, const GraphLadder *whole, int32_t *cluster, int32_t vertices);

/* Less is better. It is infinite if a side is empty. */
double bisection_cost(const Bisection *bisection);
/* Grows side 0 from one vertex of a connected graph. */
void grow_bisection(Worker *worker, const Graph *graph, int32_t total_weight, int32_t from, Bisection *bisection);
void refine_bisection(Worker *worker, const Graph *graph, Bisection *bisection);

/* The size of coarsest graph that find_parts() wants. */
int32_t coarsest_size(int32_t vertices, int tries);
/* Gives each vertex of graph[0] a part, or -1 if it is in the separator, and returns the number of parts. No edge joins
 * two parts. If the coarsest graph is not connected there is no separator, and small components are packed into parts
 * of about `small_part` vertices. It returns 1 if it finds no useful cut. More tries give a better one. */
int32_t find_parts(Worker *worker, const GraphLadder *ladder, int32_t small_part, int tries, int32_t *part);

#endif
