/* Coarsens a graph by merging small, tightly joined clusters of vertices.
 *
 * Clusters stay within fixed ranges of vertices, so threads share nothing and their number changes nothing. */
#include "dist/direct/analysis/separator.h"

#include <string.h>

enum {
    RANGE = 8192,
    CLUSTER_SIZE = 4
};

typedef struct {
    const Graph *fine;
    int32_t heaviest;
    uint32_t seed;
    int32_t *coarse_of;
    /* The members of a cluster form a list. The first members of a range's clusters are at the range's start. */
    int32_t *first_member, *next_member;
    int32_t *first_cluster, *edges; /* for each range */
    atomic_int edges_placed;
    Graph coarse;
} Coarsening;

/* One range. Vertices are numbered from its start, and the number `size` stands for all those outside it. */
typedef struct {
    const Coarsening *c;
    int32_t first, size, clusters;
    int32_t *cluster, *cluster_weight;
    int32_t *bond; /* the weight of a free vertex's edges to the growing cluster; negative once it is taken */
    int32_t *candidate, candidates;
} Clustering;

static void join(Clustering *r, int32_t v, int32_t cluster)
{
    int32_t *head = &r->c->first_member[r->first + cluster];

    r->cluster[v] = cluster;
    r->cluster_weight[cluster] += r->c->fine->weight[r->first + v];
    r->bond[v] = INT32_MIN;
    r->c->next_member[r->first + v] = *head;
    *head = r->first + v;
}

static void add_candidates(Clustering *r, int32_t v)
{
    const Graph *fine = r->c->fine;
    const int32_t *neighbour = fine->neighbour, *edge_weight = fine->edge_weight;
    int32_t *bond = r->bond, *candidate = r->candidate, count = r->candidates;
    uint32_t first = r->first, size = r->size;

    EACH_NEIGHBOUR (k, fine, first + v) {
        uint32_t u = neighbour[k] - first;

        u = u < size ? u : size;
        candidate[count] = u;
        count += bond[u] == 0;
        bond[u] += edge_weight ? edge_weight[k] : 1;
    }
    r->candidates = count;
}

/* The free vertex with the strongest bond for its weight, or -1. */
static int32_t best_candidate(const Clustering *r, int32_t room)
{
    const int32_t *weight = r->c->fine->weight + r->first;
    int64_t best = 0;

    for (int32_t k = 0; k < r->candidates; k++) {
        int32_t u = r->candidate[k], bits;
        float strength = (float)r->bond[u] / (float)weight[u];

        /* Positive floats compare as their bits do, so one maximum finds the first of the strongest. */
        memcpy(&bits, &strength, sizeof bits);
        int64_t rank = (int64_t)(weight[u] <= room ? bits : -1) * (1LL << 32) + (INT32_MAX - k);
        best = rank > best ? rank : best;
    }
    return best ? r->candidate[INT32_MAX - (int32_t)(best & INT32_MAX)] : -1;
}

/* For a vertex with no free neighbour: the cluster with room that has the strongest edge for its weight, or -1. */
static int32_t adopter(const Clustering *r, int32_t v)
{
    const Graph *fine = r->c->fine;
    int32_t best = -1, room = r->c->heaviest - fine->weight[r->first + v];
    float strongest = 0;

    EACH_NEIGHBOUR (k, fine, r->first + v) {
        uint32_t u = fine->neighbour[k] - r->first;

        if (u >= (uint32_t)r->size || r->bond[u] >= 0 || r->cluster_weight[r->cluster[u]] > room)
            continue;
        float strength =
            (float)(fine->edge_weight ? fine->edge_weight[k] : 1) / (float)r->cluster_weight[r->cluster[u]];
        if (strength > strongest) {
            strongest = strength;
            best = r->cluster[u];
        }
    }
    return best;
}

static void grow_cluster(Clustering *r, int32_t v)
{
    int32_t cluster = r->clusters;

    r->candidates = 0;
    add_candidates(r, v);
    int32_t other = r->candidates ? -1 : adopter(r, v);
    if (other >= 0) {
        join(r, v, other);
        return;
    }
    r->clusters++;
    r->cluster_weight[cluster] = 0;
    r->c->first_member[r->first + cluster] = -1;
    join(r, v, cluster);
    for (int size = 2; (v = best_candidate(r, r->c->heaviest - r->cluster_weight[cluster])) >= 0; size++) {
        join(r, v, cluster);
        if (size >= CLUSTER_SIZE)
            break;
        add_candidates(r, v);
    }
    for (int32_t k = 0; k < r->candidates; k++)
        r->bond[r->candidate[k]] = smaller(r->bond[r->candidate[k]], 0);
}

static void cluster_range(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Coarsening *c = argument;
    int32_t size = end - first, edges = 0, v = c->seed ? (int32_t)(scramble(c->seed) % size) : 0;
    Clustering r = {.c = c,
                    .first = first,
                    .size = size,
                    .cluster = c->coarse_of + first,
                    .cluster_weight = SCRATCH_ARRAY(worker, int32_t, size),
                    .bond = memset(SCRATCH_ARRAY(worker, int32_t, size + 1), 0, size * sizeof(int32_t)),
                    .candidate = SCRATCH_ARRAY(worker, int32_t, size + 1)};

    r.bond[size] = INT32_MIN;
    for (int32_t k = 0; k < size; k++, v = v + 1 < size ? v + 1 : 0) {
        edges += c->fine->end[first + v] - c->fine->start[first + v];
        if (r.bond[v] >= 0)
            grow_cluster(&r, v);
    }
    c->first_cluster[first / RANGE] = r.clusters;
    c->edges[first / RANGE] = edges;
}

static void number_clusters(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Coarsening *c = argument;
    int32_t base = c->first_cluster[first / RANGE];

    (void)worker;
    for (int32_t v = first; base && v < end; v++)
        c->coarse_of[v] += base;
}

/* Lists the clusters beside a fine vertex that have no sum yet, and adds its edges to their sums. */
static inline int32_t add_edges(const Graph *fine, int32_t v, const int32_t *coarse_of, int32_t *sum, int32_t *list,
                                int32_t at)
{
    EACH_NEIGHBOUR (k, fine, v) {
        int32_t u = coarse_of[fine->neighbour[k]], old = sum[u];

        list[at] = u;
        at += old == 0;
        sum[u] = old + (fine->edge_weight ? fine->edge_weight[k] : 1);
    }
    return at;
}

/* The edges of a range go wherever there is room when it is done. */
static void contract_range(Worker *worker, void *argument, int32_t first, int32_t end)
{
    Coarsening *c = argument;
    const Graph fine = *c->fine, coarse = c->coarse;
    int32_t range = first / RANGE, base = c->first_cluster[range], at = 0, *sum = team_zeros(worker, coarse.vertices);
    int32_t *neighbour = SCRATCH_ARRAY(worker, int32_t, c->edges[range]);
    int32_t *edge_weight = SCRATCH_ARRAY(worker, int32_t, c->edges[range]);

    (void)end;
    for (int32_t cluster = base; cluster < c->first_cluster[range + 1]; cluster++) {
        int32_t weight = 0;

        coarse.start[cluster] = at;
        sum[cluster] = 1;
        for (int32_t v = c->first_member[first + cluster - base]; v >= 0; v = c->next_member[v]) {
            weight += fine.weight[v];
            at = add_edges(&fine, v, c->coarse_of, sum, neighbour, at);
        }
        sum[cluster] = 0;
        coarse.end[cluster] = at;
        coarse.weight[cluster] = weight;
        EACH_NEIGHBOUR (k, &coarse, cluster) {
            edge_weight[k] = sum[neighbour[k]];
            sum[neighbour[k]] = 0;
        }
    }
    int32_t place = atomic_fetch_add(&c->edges_placed, at);
    memcpy(coarse.neighbour + place, neighbour, at * sizeof *neighbour);
    memcpy(coarse.edge_weight + place, edge_weight, at * sizeof *edge_weight);
    for (int32_t cluster = base; cluster < c->first_cluster[range + 1]; cluster++) {
        coarse.start[cluster] += place;
        coarse.end[cluster] += place;
    }
}

Graph coarsen(Worker *worker, const Graph *fine, int32_t heaviest, uint32_t seed, int32_t *coarse_of)
{
    int32_t n = fine->vertices, ranges = (n + RANGE - 1) / RANGE;
    Coarsening c = {.fine = fine,
                    .heaviest = heaviest,
                    .seed = seed,
                    .coarse_of = coarse_of,
                    .first_member = SCRATCH_ARRAY(worker, int32_t, n),
                    .next_member = SCRATCH_ARRAY(worker, int32_t, n),
                    .first_cluster = SCRATCH_ARRAY(worker, int32_t, ranges + 1),
                    .edges = SCRATCH_ARRAY(worker, int32_t, ranges)};

    team_for(worker, n, RANGE, cluster_range, &c);
    counts_to_offsets(c.first_cluster, ranges);
    team_for(worker, n, RANGE, number_clusters, &c);

    int32_t clusters = c.first_cluster[ranges], room = 0;
    for (int32_t range = 0; range < ranges; range++)
        room += c.edges[range];
    c.coarse = (Graph){.vertices = clusters,
                       .start = SCRATCH_ARRAY(worker, int32_t, clusters),
                       .end = SCRATCH_ARRAY(worker, int32_t, clusters),
                       .weight = SCRATCH_ARRAY(worker, int32_t, clusters),
                       .neighbour = SCRATCH_ARRAY(worker, int32_t, room),
                       .edge_weight = SCRATCH_ARRAY(worker, int32_t, room)};
    team_for(worker, n, RANGE, contract_range, &c);
    return c.coarse;
}
