/* Decides which vertices are dense: those far above both the mean degree and the root of the number of vertices, and
 * lesser hubs too as long as they are few, so that their front stays small. */
#include "dist/direct/analysis/graph.h"

#include <math.h>

int32_t find_dense_degree(Worker *worker, const Graph *graph)
{
    int32_t n = graph->vertices, edges = 0, highest = 0, hubs = 0;

    for (int32_t v = 0; v < n; v++) {
        edges += graph->end[v] - graph->start[v];
        highest = larger(highest, graph->end[v] - graph->start[v]);
    }
    double mean = (double)edges / larger(n, 1), root = sqrt(n), least = 10 * fmax(mean, fmin(root, 10));
    if (highest <= least)
        return INT32_MAX;

    int32_t *hub_degree = SCRATCH_ARRAY(worker, int32_t, n / 10 + 1);
    for (int32_t v = 0; v < n; v++)
        if (graph->end[v] - graph->start[v] > least)
            hub_degree[hubs++] = graph->end[v] - graph->start[v];
    if (hubs <= root)
        return (int32_t)least;
    sort_ascending(hub_degree, hubs);
    return (int32_t)fmin(hub_degree[hubs - 1 - (int32_t)root], 10 * fmax(mean, root));
}
