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

/* Less is better. It is infinite if a side is empty. */
double bisection_cost(const Bisection *bisection);
/* Grows side 0 from one vertex of a connected graph. */
void grow_bisection(Worker *worker, const Graph *graph, int32_t total_weight, int32_t from, Bisection *bisection);
void refine_bisection(Worker *worker, const Graph *graph, Bisection *bisection);

/* Gives each vertex a part, or -1 if it is in the separator, and returns the number of parts. No edge joins two parts.
 * A graph that is not connected gets no separator, and its components are packed into parts of about `small_part`
 * vertices where they are smaller. It returns 1 if it finds no useful cut. More tries give a better one. */
int32_t find_parts(Worker *worker, const Graph *graph, int32_t small_part, int tries, int32_t *part);

#endif
