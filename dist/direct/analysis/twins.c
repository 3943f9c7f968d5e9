/* Merges the rows that are ordered as one: twins, which have the same neighbours, and mates. */
#include "dist/direct/analysis/graph.h"

typedef struct {
    const Graph *pattern;
    const int32_t *mate;
    uint32_t *hash;
    int32_t *twin;
    atomic_int found;
} TwinSearch;

static void hash_rows(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const TwinSearch *s = argument;
    const int32_t *neighbour = s->pattern->neighbour;

    (void)worker;
    for (int32_t i = first; i < end; i++) {
        uint32_t sum = scramble(i);

        EACH_NEIGHBOUR (k, s->pattern, i)
            sum += neighbour[k] == i ? 0 : scramble(neighbour[k]);
        s->hash[i] = sum;
    }
}

/* For two rows that are neighbours. */
static bool are_twins(const Graph *pattern, int32_t i, int32_t j)
{
    const int32_t *a = pattern->neighbour + pattern->start[i], *a_end = pattern->neighbour + pattern->end[i];
    const int32_t *b = pattern->neighbour + pattern->start[j], *b_end = pattern->neighbour + pattern->end[j];

    for (;; a++, b++) {
        while (a < a_end && (*a == i || *a == j))
            a++;
        while (b < b_end && (*b == i || *b == j))
            b++;
        if (a == a_end || b == b_end || *a != *b)
            return a == a_end && b == b_end;
    }
}

static void match_rows(Worker *worker, void *argument, int32_t first, int32_t end)
{
    TwinSearch *s = argument;
    const Graph *pattern = s->pattern;
    int32_t found = 0;

    (void)worker;
    for (int32_t i = first; i < end; i++) {
        s->twin[i] = i;
        if (s->mate && s->mate[i] >= 0)
            continue;
        EACH_NEIGHBOUR (k, pattern, i) {
            int32_t j = pattern->neighbour[k];

            if (j >= i)
                break;
            if (s->hash[j] == s->hash[i] && !(s->mate && s->mate[j] >= 0) && are_twins(pattern, i, j)) {
                s->twin[i] = j;
                found++;
                break;
            }
        }
    }
    atomic_fetch_add(&s->found, found);
}

static void forget_twins(Worker *worker, void *argument, int32_t first, int32_t end)
{
    int32_t *twin = argument;

    (void)worker;
    for (int32_t i = first; i < end; i++)
        twin[i] = i;
}

int32_t *find_twins(Worker *worker, const Graph *pattern, const int32_t *mate)
{
    int32_t rows = pattern->vertices, grain = grain_for(rows, pattern->start[rows]);
    int32_t *twin = SCRATCH_ARRAY(worker, int32_t, rows);
    ScratchMark mark = team_mark(worker);
    TwinSearch s = {pattern, mate, SCRATCH_ARRAY(worker, uint32_t, rows), twin, 0};

    team_for(worker, rows, grain, hash_rows, &s);
    team_for(worker, rows, grain, match_rows, &s);
    /* A few twins do not pay for a merged copy of the graph. */
    if (atomic_load(&s.found) < rows / 50)
        team_for(worker, rows, 8 * GRAIN, forget_twins, twin);
    team_release(worker, mark);
    return twin;
}

typedef struct {
    const Graph *pattern;
    const int32_t *mate, *vertex_of_row;
    int32_t *first_row;
    Graph merged;
} Merging;

/* The rows of a range of vertices are packed from the start of the room that the range has. */
static void merge_range(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Merging *m = argument;
    int32_t *seen = team_zeros(worker, m->merged.vertices), *out = m->merged.neighbour, at = m->merged.start[first];

    for (int32_t v = first; v < end; v++) {
        int32_t rows[] = {m->first_row[v], m->mate ? m->mate[m->first_row[v]] : -1};

        m->merged.start[v] = at;
        for (int r = 0; r < 2 && rows[r] >= 0; r++)
            EACH_NEIGHBOUR (k, m->pattern, rows[r]) {
                int32_t u = m->vertex_of_row[m->pattern->neighbour[k]];

                out[at] = u;
                at += !seen[u];
                seen[u] = 1;
            }
        m->merged.end[v] = at;
        EACH_NEIGHBOUR (k, &m->merged, v)
            seen[out[k]] = 0;
    }
}

Graph merge_rows(Worker *worker, const Graph *pattern, const int32_t *twin, const int32_t *mate, int32_t *vertex_of_row)
{
    int32_t rows = pattern->vertices, vertices = 0, room = 0;
    int32_t *start = SCRATCH_ARRAY(worker, int32_t, rows), *weight = SCRATCH_ARRAY(worker, int32_t, rows);
    Merging m = {pattern, mate, vertex_of_row, SCRATCH_ARRAY(worker, int32_t, rows), *pattern};

    for (int32_t i = 0; i < rows; i++) {
        int32_t other = mate ? mate[i] : -1, leader = other >= 0 ? smaller(i, other) : twin[i];

        if (leader < i) {
            weight[vertex_of_row[i] = vertex_of_row[leader]]++;
            continue;
        }
        m.first_row[vertices] = i;
        start[vertices] = room;
        weight[vertices] = 1;
        vertex_of_row[i] = vertices++;
        room += pattern->end[i] - pattern->start[i] + (other >= 0 ? pattern->end[other] - pattern->start[other] : 0);
    }
    m.merged.weight = weight;
    if (vertices == rows)
        return m.merged;
    m.merged = (Graph){vertices, start, SCRATCH_ARRAY(worker, int32_t, vertices), SCRATCH_ARRAY(worker, int32_t, room),
                       weight,   NULL};
    team_for(worker, vertices, grain_for(vertices, room), merge_range, &m);
    return m.merged;
}
