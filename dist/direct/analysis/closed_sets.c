/* Holds back one weak row of each set that is so far joined only within itself.
 *
 * In mixed methods and network flows, a row that is not weak is often a link: it touches just two weak rows, as a flux
 * does two pressures. While a set of weak rows has only links among its own members eliminated, a constant on it is a
 * null vector, though each member has a partner. So one member waits until a link leads out of the set. */
#include "dist/direct/analysis/weak_rows.h"

/* Each row gives at most one event, at the front in its key. A link joins its two singles. A single joins the ground,
 * which is a set that needs no row held back, at its first neighbour that is neither weak nor a link. */
typedef struct {
    int32_t end[2];
} Event;

typedef struct {
    const Singles *singles;
    int32_t ground;
    int32_t *key, *sorted_row;
    Event *event, *sorted;
    atomic_bool any_link;
    /* The root of a set is the single that it holds back. */
    int32_t *parent, *front;
} Joining;

static void find_links(Worker *worker, void *argument, int32_t first, int32_t end)
{
    Joining *j = argument;
    const AnalysisInput *a = j->singles->input;
    bool any_link = false;

    (void)worker;
    for (int32_t i = first; i < end; i++) {
        int32_t ends = 0;

        for (int32_t k = a->start[i]; !a->weak[i] && k < a->start[i + 1] && ends <= 2; k++)
            if (a->weak[a->column[k]] && a->magnitude[k] > 0)
                j->event[i].end[ends++ % 2] = j->singles->single_of[a->column[k]];
        bool link = ends == 2 && j->event[i].end[0] >= 0 && j->event[i].end[1] >= 0;
        j->key[i] = link ? j->singles->front_of[i] : -1;
        any_link |= link;
    }
    if (any_link)
        atomic_store(&j->any_link, true);
}

static void find_grounds(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Joining *j = argument;
    const AnalysisInput *a = j->singles->input;

    (void)worker;
    for (int32_t s = first; s < end; s++) {
        int32_t i = j->singles->row[s], earliest = INT32_MAX;

        for (int32_t k = a->start[i]; k < a->start[i + 1]; k++)
            if (!a->weak[a->column[k]] && a->magnitude[k] > 0 && j->key[a->column[k]] < 0)
                earliest = smaller(earliest, j->singles->front_of[a->column[k]]);
        j->key[i] = earliest < INT32_MAX ? earliest : -1;
        j->event[i] = (Event){{s, j->ground}};
        j->parent[s] = s;
        j->front[s] = j->singles->front_of[i];
    }
}

static void sort_events(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Joining *j = argument;

    (void)worker;
    for (int32_t e = first; e < end; e++)
        j->sorted[e] = j->event[j->sorted_row[e]];
}

static int32_t root_of(int32_t *parent, int32_t s)
{
    while (parent[s] != s) {
        parent[s] = parent[parent[s]];
        s = parent[s];
    }
    return s;
}

/* Both held rows wait for this front, which is an ancestor or a descendant of theirs. The later one is held further. */
static void join_sets(const Joining *j, Event event, int32_t front)
{
    int32_t a = root_of(j->parent, event.end[0]), b = root_of(j->parent, event.end[1]);

    if (a == b)
        return;
    if (j->front[a] < j->front[b] || (j->front[a] == j->front[b] && a < b))
        j->parent[a] = b;
    else
        j->parent[b] = a;
    j->front[a] = larger(j->front[a], front);
    j->front[b] = larger(j->front[b], front);
}

static void store_fronts(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Joining *j = argument;

    (void)worker;
    for (int32_t s = first; s < end; s++)
        j->singles->front_of[j->singles->row[s]] = j->front[s];
}

void delay_closed_sets(Worker *worker, const Singles *singles)
{
    int32_t rows = singles->input->rows, count = singles->count, grain = grain_for(rows, singles->input->start[rows]);
    ScratchMark mark = team_mark(worker);
    Joining j = {.singles = singles,
                 .ground = count,
                 .key = SCRATCH_ARRAY(worker, int32_t, rows),
                 .event = SCRATCH_ARRAY(worker, Event, rows),
                 .parent = SCRATCH_ARRAY(worker, int32_t, count + 1),
                 .front = SCRATCH_ARRAY(worker, int32_t, count + 1)};

    team_for(worker, count ? rows : 0, grain, find_links, &j);
    if (atomic_load(&j.any_link)) {
        team_for(worker, count, grain, find_grounds, &j);
        j.parent[j.ground] = j.ground;
        j.front[j.ground] = INT32_MAX;

        Buckets events = bucket_by_key(worker, rows, j.key, singles->fronts);
        j.sorted_row = events.item;
        j.sorted = SCRATCH_ARRAY(worker, Event, events.start[singles->fronts]);
        team_for(worker, events.start[singles->fronts], 8 * GRAIN, sort_events, &j);
        for (int32_t f = 0; f < singles->fronts; f++) {
            for (int32_t e = events.start[f]; e < events.start[f + 1]; e++)
                join_sets(&j, j.sorted[e], f);
            team_check(worker);
        }
        team_for(worker, count, 8 * GRAIN, store_fronts, &j);
    }
    team_release(worker, mark);
}
