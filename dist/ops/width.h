/* How wide a matrix's graph is. */
#ifndef DIST_OPS_WIDTH_H
#define DIST_OPS_WIDTH_H

#include "dist/linear/matrix.h"

/* Collective. The size of the level that an average row lies in, in a breadth-first search that goes through no row
 * longer than `longest`. A level cuts the graph in two, and is within about a factor of two of the largest separators
 * of nested dissection. INFINITY if the graph is in pieces or very long, or if the search lacks memory. */
double graph_width(Work *work, Pattern *pattern, int32_t longest);

#endif
