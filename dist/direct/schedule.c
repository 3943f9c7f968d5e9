/* Turns a tree of fronts into calls, and gives each front its memory. */
#include "dist/direct/schedule.h"

#include <string.h>

typedef struct {
    int32_t first, end;
} FrontRange;

typedef struct {
    Task *task;
    Schedule *out;
    bool general;
    int64_t call_count, call_capacity, share_capacity;
    FrontCall call; /* the one being written */
    double cost;
    int32_t *active;      /* the fronts of a batch that still have pivots */
    int32_t *level_start; /* levels + 1 */
    int64_t *weight;      /* the most update memory that any level of a front's subtree takes */
    int64_t stack_top[2];
} Scheduler;

static int64_t pieces(int64_t count, int size)
{
    return (count + size - 1) / size;
}

static int64_t update_size(const FrontalMatrix *front)
{
    return (int64_t)(front->size - front->pivots) * (front->size - front->pivots);
}

static void add_share(Scheduler *s, int32_t front, FrontRegion region, int64_t blocks, double cost)
{
    Schedule *out = s->out;

    if (blocks > 0 && out->share_count == s->share_capacity && task_ok(s->task)) {
        s->share_capacity *= 2;
        out->shares = task_resize(s->task, out->shares, (size_t)s->share_capacity, sizeof *out->shares);
    }
    if (blocks <= 0 || s->task->err.status != STATUS_OK)
        return;
    out->shares[out->share_count++] = (FrontShare){front, region, s->call.blocks};
    s->call.share_count++;
    s->call.blocks += (int32_t)blocks;
    s->cost += cost;
}

/* The shares since the last call become one, if there are any. */
static void end_call(Scheduler *s, FrontOperation operation, int32_t at)
{
    Schedule *out = s->out;

    if (s->call_count == s->call_capacity && task_ok(s->task)) {
        s->call_capacity *= 2;
        out->calls = task_resize(s->task, out->calls, (size_t)s->call_capacity, sizeof *out->calls);
        out->costs = task_resize(s->task, out->costs, (size_t)s->call_capacity, sizeof *out->costs);
    }
    s->call.operation = operation;
    s->call.at = at;
    if (s->call.share_count > 0 && task_ok(s->task)) {
        out->costs[s->call_count] = s->cost;
        out->calls[s->call_count++] = s->call;
    }
    s->call = (FrontCall){.first_share = out->share_count};
    s->cost = 0;
}

/* The panels' squares from row and column `origin` on, and perhaps the update's, each entry at this cost. */
static void add_squares(Scheduler *s, int32_t f, int32_t origin, int32_t end_column, bool with_update, double cost)
{
    const FrontalMatrix *front = &s->out->fronts[f];
    int64_t rows = front->size - origin, columns = end_column - origin, rest = front->size - front->pivots;

    for (int upper = 0; upper <= s->general; upper++)
        add_share(s, f, upper ? REGION_UPPER : REGION_LOWER, pieces(rows, FRONT_BLOCK) * pieces(columns, FRONT_BLOCK),
                  cost * (double)columns * ((double)rows - (double)columns / 2));
    if (with_update)
        add_share(s, f, REGION_UPDATE, pieces(rest, FRONT_BLOCK) * pieces(rest, FRONT_BLOCK),
                  cost * (double)(rest * rest) / (s->general ? 1 : 2));
}

static int32_t activate(Scheduler *s, FrontRange range, int32_t at)
{
    int32_t count = 0;

    for (int32_t f = range.first; f < range.end; f++)
        if (s->out->fronts[f].pivots > at)
            s->active[count++] = f;
    return count;
}

static int32_t drop_finished(Scheduler *s, int32_t count, int32_t at)
{
    int32_t kept = 0;

    for (int32_t i = 0; i < count; i++)
        if (s->out->fronts[s->active[i]].pivots > at)
            s->active[kept++] = s->active[i];
    return kept;
}

static void add_tile_calls(Scheduler *s, int32_t count, int32_t at)
{
    const FrontalMatrix *fronts = s->out->fronts;

    for (int32_t i = 0; i < count; i++)
        add_share(s, s->active[i], REGION_LOWER, 1, 3e5);
    end_call(s, FRONT_FACTOR_TILE, at);
    for (int32_t i = 0; i < count; i++) {
        int32_t below = fronts[s->active[i]].size - least_of(at + FRONT_TILE, fronts[s->active[i]].pivots);

        for (int upper = 0; upper <= s->general; upper++)
            add_share(s, s->active[i], upper ? REGION_UPPER : REGION_LOWER, pieces(below, FRONT_ROWS), 4e3 * below);
    }
    end_call(s, FRONT_SCALE_PANEL, at);
    for (int32_t i = 0; i < count; i++) {
        FrontReach reach = front_reach(fronts[s->active[i]].pivots, at);

        add_squares(s, s->active[i], reach.end_pivot, reach.end_column, reach.whole,
                    2.0 * (reach.end_pivot - reach.first_pivot));
    }
    end_call(s, FRONT_UPDATE, at);
}

/* The stack of the odd levels grows down from the end of the memory, so its offsets are negative for now. */
static void push_updates(Scheduler *s, FrontRange range, int level)
{
    FrontalMatrix *fronts = s->out->fronts;
    int64_t *top = &s->stack_top[level % 2];

    for (int32_t f = range.first; f < range.end; f++) {
        *top += update_size(&fronts[f]);
        fronts[f].update = level % 2 ? -*top : *top - update_size(&fronts[f]);
    }
    if (s->stack_top[0] + s->stack_top[1] > s->out->update_size)
        s->out->update_size = s->stack_top[0] + s->stack_top[1];
}

static FrontRange children_of(const FrontalMatrix *fronts, FrontRange range)
{
    return (FrontRange){fronts[range.first].first_child,
                        fronts[range.end - 1].first_child + fronts[range.end - 1].children};
}

static void add_batch(Scheduler *s, FrontRange range, int level)
{
    const FrontalMatrix *fronts = s->out->fronts;
    FrontRange children = children_of(fronts, range);

    push_updates(s, range, level);
    for (int32_t f = children.first; f < children.end; f++)
        s->stack_top[(level + 1) % 2] -= update_size(&fronts[f]);
    for (int32_t f = range.first; f < range.end; f++)
        add_squares(s, f, 0, fronts[f].children > 0 ? fronts[f].pivots : 0, true, 100);
    end_call(s, FRONT_ASSEMBLE, 0);
    for (int32_t at = 0, count = activate(s, range, 0); count > 0; count = drop_finished(s, count, at += FRONT_TILE))
        add_tile_calls(s, count, at);
}

/* Goes down the tree with a run at each level: `waiting` is what is left of the children of the run above. */
static void add_factor_calls(Scheduler *s, int64_t batch_size)
{
    int32_t levels = s->out->levels;
    FrontRange *waiting = task_alloc(s->task, (size_t)levels + 1, sizeof *waiting);
    FrontRange *batch = task_alloc(s->task, (size_t)levels + 1, sizeof *batch);

    if (!waiting || !batch)
        return;
    waiting[0] = (FrontRange){0, s->level_start[1]};
    for (int32_t level = 0; task_ok(s->task);) {
        FrontRange *left = &waiting[level];

        if (left->first == left->end) {
            if (--level < 0)
                return;
            add_batch(s, batch[level], level);
            continue;
        }
        batch[level].first = left->first;
        for (int64_t weight = s->weight[left->first++];
             left->first < left->end && (weight += s->weight[left->first]) <= batch_size;)
            left->first++;
        batch[level].end = left->first;
        waiting[level + 1] = children_of(s->out->fronts, batch[level]);
        level++;
    }
}

static void add_forward_calls(Scheduler *s, FrontRange range)
{
    for (int32_t at = 0, count = activate(s, range, 0); count > 0; count = drop_finished(s, count, at += SOLVE_PANEL)) {
        for (int32_t i = 0; i < count; i++)
            add_share(s, s->active[i], REGION_LOWER, 1, 0);
        end_call(s, FRONT_FORWARD_PANEL, at);
        for (int32_t i = 0; i < count; i++) {
            const FrontalMatrix *front = &s->out->fronts[s->active[i]];

            add_share(s, s->active[i], REGION_LOWER, pieces(front->size - front_solve_end(front, at), SOLVE_ROWS), 0);
        }
        end_call(s, FRONT_FORWARD_BELOW, at);
    }
}

static void add_backward_calls(Scheduler *s, FrontRange range)
{
    const FrontalMatrix *fronts = s->out->fronts;
    int32_t most = 0, long_count = activate(s, range, SOLVE_PANEL);

    for (int32_t f = range.first; f < range.end; f++) {
        most = fronts[f].pivots > most ? fronts[f].pivots : most;
        if (fronts[f].size > fronts[f].pivots && front_solve_end(&fronts[f], 0) < fronts[f].size)
            add_share(s, f, REGION_UPPER, pieces(fronts[f].pivots, SOLVE_COLUMNS), 0);
    }
    end_call(s, FRONT_BACKWARD_ABOVE, -1);
    for (int32_t at = (most - 1) / SOLVE_PANEL * SOLVE_PANEL; at > 0; at -= SOLVE_PANEL) {
        for (int32_t i = 0; i < long_count; i++)
            add_share(s, s->active[i], REGION_UPPER, fronts[s->active[i]].pivots > at, 0);
        end_call(s, FRONT_BACKWARD_PANEL, at);
        for (int32_t i = 0; i < long_count; i++)
            add_share(s, s->active[i], REGION_UPPER, fronts[s->active[i]].pivots > at ? at / SOLVE_COLUMNS : 0, 0);
        end_call(s, FRONT_BACKWARD_ABOVE, at);
    }
    for (int32_t f = range.first; f < range.end; f++)
        add_share(s, f, REGION_UPPER, 1, 0);
    end_call(s, FRONT_BACKWARD_PANEL, 0);
}

static FrontalMatrix describe_front(Schedule *out, const FrontTree *tree, int32_t source, int32_t parent, bool general)
{
    FrontalMatrix front = {.first = tree->first_pivot[source], .parent = parent, .border = tree->border_start[source]};
    int64_t p = front.pivots = tree->first_pivot[source + 1] - front.first;
    int64_t rest = tree->border_start[source + 1] - front.border;

    front.size = (int32_t)(p + rest);
    front.panel = out->panel_size;
    out->panel_size += p * front.size;
    out->entries += p * (p + 1) / 2 + p * rest;
    out->flops += (general ? 2 : 1) * (double)p * ((double)(p * p) / 3 + (double)(rest * (p + rest)));
    out->largest_front = front.size > out->largest_front ? front.size : out->largest_front;
    return front;
}

/* Breadth first. The tree's own index of each front waits in `active`. */
static void number_fronts(Scheduler *s, const FrontTree *tree)
{
    Schedule *out = s->out;
    int32_t count = 0, roots = tree->fronts;
    int32_t *first_child = task_alloc(s->task, (size_t)roots + 1, sizeof *first_child);
    int32_t *sibling = task_alloc(s->task, (size_t)roots, sizeof *sibling);

    if (!first_child || !sibling)
        return;
    memset(first_child, -1, ((size_t)roots + 1) * sizeof *first_child);
    for (int32_t f = tree->fronts - 1; f >= 0; f--) {
        int32_t *list = &first_child[tree->parent[f] < 0 ? roots : tree->parent[f]];

        sibling[f] = *list;
        *list = f;
    }
    for (int32_t f = -1; f < count; f++) {
        int32_t first = count;

        if (f == s->level_start[out->levels])
            s->level_start[++out->levels] = count;
        for (int32_t child = first_child[f < 0 ? roots : s->active[f]]; child >= 0; child = sibling[child]) {
            out->fronts[count] = describe_front(out, tree, child, f, s->general);
            s->active[count++] = child;
        }
        if (f >= 0) {
            out->fronts[f].first_child = first;
            out->fronts[f].children = count - first;
        }
    }
}

/* A front without a border still counts, so that a batch of them has a bounded size. */
static void weigh_subtrees(Scheduler *s)
{
    for (int32_t f = s->out->front_count - 1; f >= 0; f--) {
        const FrontalMatrix *front = &s->out->fronts[f];

        if (s->weight[f] < (int64_t)front->size * front->size)
            s->weight[f] = (int64_t)front->size * front->size;
        if (front->parent >= 0)
            s->weight[front->parent] += s->weight[f];
    }
}

bool schedule_fronts(Task *task, const FrontTree *tree, bool general, int64_t batch_size, Schedule *out)
{
    size_t count = (size_t)tree->fronts;
    Scheduler s = {task, out, general, .call_capacity = 256, .share_capacity = 8 * (int64_t)count + 256};

    *out = (Schedule){.front_count = tree->fronts, .border_size = tree->border_start[tree->fronts]};
    out->fronts = task_alloc(task, count, sizeof *out->fronts);
    out->shares = task_alloc(task, (size_t)s.share_capacity, sizeof *out->shares);
    out->calls = task_alloc(task, (size_t)s.call_capacity, sizeof *out->calls);
    out->costs = task_alloc(task, (size_t)s.call_capacity, sizeof *out->costs);
    s.active = task_alloc(task, count, sizeof *s.active);
    s.level_start = task_alloc(task, count + 2, sizeof *s.level_start);
    s.weight = task_alloc(task, count, sizeof *s.weight);
    number_fronts(&s, tree);
    if (!task_ok(task))
        return false;
    weigh_subtrees(&s);
    add_factor_calls(&s, batch_size);
    out->factor_calls = s.call_count;
    for (int32_t level = out->levels - 1; level >= 0; level--)
        add_forward_calls(&s, (FrontRange){s.level_start[level], s.level_start[level + 1]});
    out->forward_calls = s.call_count - out->factor_calls;
    for (int32_t level = 0; level < out->levels; level++)
        add_backward_calls(&s, (FrontRange){s.level_start[level], s.level_start[level + 1]});
    out->backward_calls = s.call_count - out->factor_calls - out->forward_calls;
    for (FrontalMatrix *front = out->fronts; front < out->fronts + count; front++)
        front->update += front->update < 0 ? out->update_size : 0;
    return task_ok(task);
}
