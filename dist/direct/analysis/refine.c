/* Improves a vertex separator by Fiduccia-Mattheyses passes, each of which pushes it toward one side.
 *
 * A move takes a vertex from the separator to the growing side, and pulls its neighbours on the other side into the
 * separator. A pass makes the best move, even a bad one, until it has long found nothing better; then it goes back. */
#include "dist/direct/analysis/separator.h"

#include <math.h>
#include <string.h>

enum {
    BUCKETS = 128,
    BUCKET_OF_NO_GAIN = 96
};
enum {
    MOST_PASSES = 8,
    LEAST_PATIENCE = 8,
    MOST_PATIENCE = 1500,
    SMALL_GRAPH = 1000
};
/* No side grows past this share of the weight. Passes go on while they bring the cost down to this share of it. */
static const double LARGEST_SIDE = 0.7, USEFUL_GAIN = 0.995;

/* A vertex of the separator, in a circular list of those with about the same gain. */
typedef struct {
    int32_t gain, next, previous;
} Candidate;

typedef struct {
    Worker *worker;
    Graph graph;
    Bisection *bisection;
    Candidate *candidate; /* the heads of the buckets follow the vertices */
    int32_t *log, logged; /* v for a vertex that was moved, ~v for one that was pulled in */
    int32_t *freed;       /* the separator's neighbours of one vertex */
    int shift, top;
} Refinement;

/* The separator's weight over the product of the sides', where neither is four times the other. Any such bisection
 * beats a lopsided one, which keeps the tree shallow. */
static inline double cost_of(const int32_t weight[3])
{
    double small = smaller(weight[0], weight[1]), large = larger(weight[0], weight[1]);

    if (4 * small >= large)
        return weight[SEPARATOR] / (small * large);
    return small > 0 ? 1e9 * weight[SEPARATOR] / (small * small * small) * large : INFINITY;
}

double bisection_cost(const Bisection *bisection)
{
    return cost_of(bisection->weight);
}

static inline void enlist(Refinement *r, int32_t v, int32_t gain)
{
    Candidate *c = r->candidate;
    int bucket = larger(0, smaller(BUCKETS - 1, BUCKET_OF_NO_GAIN + (gain >> r->shift)));
    int32_t head = r->graph.vertices + bucket;

    c[v] = (Candidate){gain, c[head].next, head};
    c[c[head].next].previous = v;
    c[head].next = v;
    r->top = larger(r->top, bucket);
}

static inline void delist(Candidate *c, int32_t v)
{
    c[c[v].previous].next = c[v].next;
    c[c[v].next].previous = c[v].previous;
}

static int32_t take_best(Refinement *r)
{
    for (; r->top >= 0; r->top--) {
        int32_t head = r->graph.vertices + r->top, v = r->candidate[head].next;

        if (v != head) {
            delist(r->candidate, v);
            return v;
        }
    }
    return -1;
}

static void enlist_separator(Refinement *r, int shrinking)
{
    const Graph graph = r->graph;
    const Bisection *b = r->bisection;
    const uint8_t *side = b->side;

    for (int32_t m = 0; m < b->members; m++) {
        int32_t v = b->member[m], gain = graph.weight[v];

        EACH_NEIGHBOUR (k, &graph, v)
            gain -= graph.weight[graph.neighbour[k]] & -(side[graph.neighbour[k]] == shrinking);
        enlist(r, v, gain);
    }
}

/* The loops here have no branches that depend on sides, which no processor could predict. */
static void pull_in(Refinement *r, int32_t u, int shrinking)
{
    const int32_t *neighbour = r->graph.neighbour, *weight = r->graph.weight;
    uint8_t *side = r->bisection->side;
    int32_t own = weight[u], gain = own, *freed = r->freed, count = 0;

    side[u] = SEPARATOR;
    EACH_NEIGHBOUR (k, &r->graph, u) {
        int32_t x = neighbour[k];

        gain -= weight[x] & -(side[x] == shrinking);
        freed[count] = x;
        count += side[x] / SEPARATOR;
    }
    for (int32_t k = 0; k < count; k++) {
        delist(r->candidate, freed[k]);
        enlist(r, freed[k], r->candidate[freed[k]].gain + own);
    }
    enlist(r, u, gain);
}

/* Returns the weight that it pulled in. */
static int32_t pull_neighbours(Refinement *r, int32_t v, int shrinking)
{
    const int32_t *neighbour = r->graph.neighbour;
    const uint8_t *side = r->bisection->side;
    int32_t *pulled = r->log + r->logged, count = 0, weight = 0;

    EACH_NEIGHBOUR (k, &r->graph, v) {
        pulled[count] = ~neighbour[k];
        count += side[neighbour[k]] == shrinking;
    }
    for (int32_t k = 0; k < count; k++) {
        pull_in(r, ~pulled[k], shrinking);
        weight += r->graph.weight[~pulled[k]];
    }
    r->logged += count;
    return weight;
}

/* Undoes the log after its first `kept` steps, and lists the separator anew. */
static void go_back(Refinement *r, int32_t kept, int shrinking)
{
    Bisection *b = r->bisection;
    int32_t members = 0;

    for (; r->top >= 0; r->top--) {
        int32_t head = r->graph.vertices + r->top;

        r->candidate[head].next = r->candidate[head].previous = head;
    }
    while (r->logged > kept) {
        int32_t step = r->log[--r->logged];

        b->side[step < 0 ? ~step : step] = step < 0 ? shrinking : SEPARATOR;
    }
    for (int32_t m = 0; m < b->members; m++) {
        b->member[members] = b->member[m];
        members += b->side[b->member[m]] == SEPARATOR;
    }
    for (int32_t k = 0; k < kept; k++)
        if (r->log[k] < 0 && b->side[~r->log[k]] == SEPARATOR)
            b->member[members++] = ~r->log[k];
    b->members = members;
    r->logged = 0;
}

/* Gives up after `patience` moves without a better bisection. */
static void push_separator(Refinement *r, int growing, int32_t patience)
{
    Bisection *b = r->bisection;
    const Graph *graph = &r->graph;
    int shrinking = !growing;
    int32_t weight[3] = {b->weight[0], b->weight[1], b->weight[2]}, kept = 0, idle = 0;
    int32_t heaviest_side = (int32_t)(LARGEST_SIDE * (weight[0] + weight[1] + weight[2]));
    double best = cost_of(weight);

    enlist_separator(r, shrinking);
    for (int32_t v, moves = 1; idle < patience && (v = take_best(r)) >= 0; moves++) {
        if (weight[growing] + graph->weight[v] > heaviest_side)
            break;
        if (moves % 1024 == 0)
            team_check(r->worker);
        b->side[v] = growing;
        r->log[r->logged++] = v;
        int32_t pulled = r->candidate[v].gain < graph->weight[v] ? pull_neighbours(r, v, shrinking) : 0;
        weight[growing] += graph->weight[v];
        weight[shrinking] -= pulled;
        weight[SEPARATOR] += pulled - graph->weight[v];
        idle++;
        if (cost_of(weight) < best) {
            best = cost_of(weight);
            memcpy(b->weight, weight, sizeof weight);
            kept = r->logged;
            idle = 0;
        }
    }
    go_back(r, kept, shrinking);
}

static Refinement start_refinement(Worker *worker, const Graph *graph, Bisection *b)
{
    int32_t n = graph->vertices, mean_weight = (b->weight[0] + b->weight[1] + b->weight[2]) / n;
    Refinement r = {.worker = worker,
                    .graph = *graph,
                    .bisection = b,
                    .candidate = SCRATCH_ARRAY(worker, Candidate, n + BUCKETS),
                    .log = SCRATCH_ARRAY(worker, int32_t, 2 * (size_t)n + 1),
                    .freed = SCRATCH_ARRAY(worker, int32_t, n),
                    .top = -1};

    /* A vertex of mean weight spans at most 8 buckets. */
    while (mean_weight >> r.shift > 7)
        r.shift++;
    for (int32_t head = n; head < n + BUCKETS; head++)
        r.candidate[head] = (Candidate){0, head, head};
    return r;
}

/* Makes one pass each way at least. */
static void alternate_passes(Refinement *r, int growing)
{
    int sweeps = r->graph.vertices > SMALL_GRAPH ? 3 : 1;

    for (int pass = 0; pass < MOST_PASSES; pass++, growing = !growing) {
        double before = bisection_cost(r->bisection);

        push_separator(r, growing,
                       smaller(LEAST_PATIENCE + sweeps * smaller(r->bisection->members, MOST_PATIENCE), MOST_PATIENCE));
        if (pass > 0 && bisection_cost(r->bisection) >= USEFUL_GAIN * before)
            break;
    }
}

void refine_bisection(Worker *worker, const Graph *graph, Bisection *bisection)
{
    ScratchMark mark = team_mark(worker);
    Refinement r = start_refinement(worker, graph, bisection);

    alternate_passes(&r, bisection->weight[1] < bisection->weight[0]);
    team_release(worker, mark);
}

void grow_bisection(Worker *worker, const Graph *graph, int32_t total_weight, int32_t from, Bisection *bisection)
{
    ScratchMark mark = team_mark(worker);

    memset(bisection->side, 1, graph->vertices);
    bisection->side[from] = SEPARATOR;
    bisection->member[0] = from;
    bisection->members = 1;
    bisection->weight[0] = 0;
    bisection->weight[1] = total_weight - graph->weight[from];
    bisection->weight[SEPARATOR] = graph->weight[from];

    Refinement r = start_refinement(worker, graph, bisection);
    push_separator(&r, 0, INT32_MAX);
    alternate_passes(&r, 1);
    team_release(worker, mark);
}
