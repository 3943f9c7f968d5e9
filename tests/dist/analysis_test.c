/* The direct solver's analysis, against a plain symbolic elimination. It uses no ranks, so rank 0 does the work. */
#include "dist/direct/analysis/analysis.h"
#include "tests/dist/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A pattern being built. Its memory, and the tests', is the task's. */
typedef struct {
    Task task;
    uint64_t seed;
    int32_t rows, count;
    int64_t *entry; /* row * rows + column */
    AnalysisInput input;
} TestPattern;

enum {
    MOST_ENTRIES = 1 << 21
};

#define NEW(sample, type, count) ((type *)task_alloc(&(sample)->task, count, sizeof(type)))

static void put(TestPattern *s, int32_t i, int32_t j)
{
    if (i >= 0 && j >= 0 && i < s->rows && j < s->rows && CHECK(s->count < MOST_ENTRIES, "too many entries"))
        s->entry[s->count++] = (int64_t)i * s->rows + j;
}

static void join(TestPattern *s, int32_t i, int32_t j)
{
    put(s, i, j);
    put(s, j, i);
}

static int32_t any_below(TestPattern *s, int32_t limit)
{
    return (int32_t)random_below(&s->seed, limit);
}

static int32_t root_of(int32_t n, int power)
{
    int32_t side = 1;

    while ((power == 2 ? side * side : side * side * side) < n)
        side++;
    return side;
}

/* Each shape adds the entries of one row. */
static void diagonal(TestPattern *s, int32_t i)
{
    put(s, i, i);
}

static void chain(TestPattern *s, int32_t i)
{
    join(s, i, i + 1);
}

static void star(TestPattern *s, int32_t i)
{
    join(s, i, s->rows / 2);
}

static void stars(TestPattern *s, int32_t i)
{
    join(s, i, i % 150 ? i - i % 150 : i - 150);
}

static void plane(TestPattern *s, int32_t i)
{
    int32_t side = root_of(s->rows, 2);

    join(s, i, (i + 1) % side ? i + 1 : i);
    join(s, i, i + side);
}

static void cube(TestPattern *s, int32_t i)
{
    int32_t side = root_of(s->rows, 3);

    join(s, i, (i + 1) % side ? i + 1 : i);
    join(s, i, (i / side + 1) % side ? i + side : i);
    join(s, i, i + side * side);
}

static void arrow(TestPattern *s, int32_t i)
{
    plane(s, i);
    put(s, 0, i);
    put(s, i, s->rows - 1);
}

static void triplets(TestPattern *s, int32_t i)
{
    int32_t side = root_of(s->rows / 3, 2), node = i - i % 3;

    for (int k = 0; k < 6; k++)
        join(s, i, node + k);
    for (int k = 0; k < 3; k++)
        join(s, i, node + 3 * side + k);
}

static void islands(TestPattern *s, int32_t i)
{
    int32_t size = i < s->rows / 2 ? 5 : 400;

    for (int k = any_below(s, 3); k > 0; k--)
        put(s, i, i - i % size + any_below(s, size));
}

static void hubs(TestPattern *s, int32_t i)
{
    join(s, i, any_below(s, any_below(s, any_below(s, i + 1) + 1) + 1));
    if (i % 8 == 0)
        put(s, i, any_below(s, s->rows));
}

static void dense_blocks(TestPattern *s, int32_t i)
{
    for (int32_t j = i - i % 40; j < i - i % 40 + 40 + i % 2; j++)
        put(s, i, j);
}

typedef void RowRule(TestPattern *s, int32_t i);
static RowRule *const SHAPES[] = {diagonal, chain,    star,    stars, plane,       cube,
                                  arrow,    triplets, islands, hubs,  dense_blocks};
enum {
    SHAPE_COUNT = sizeof SHAPES / sizeof *SHAPES
};

static int compare_entries(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void make_sample(TestPattern *s, RowRule *shape, int32_t rows, uint64_t seed)
{
    *s = (TestPattern){.seed = seed, .rows = rows};
    s->entry = NEW(s, int64_t, MOST_ENTRIES);
    for (int32_t i = 0; i < rows; i++)
        shape(s, i);
    qsort(s->entry, s->count, sizeof *s->entry, compare_entries);

    int32_t *start = NEW(s, int32_t, rows + 1), *column = NEW(s, int32_t, s->count), count = 0;
    for (int32_t i = 0, k = 0; i < rows; start[++i] = count)
        for (; k < s->count && s->entry[k] / rows == i; k++)
            if (k == 0 || s->entry[k] != s->entry[k - 1])
                column[count++] = (int32_t)(s->entry[k] % rows);
    s->input = (AnalysisInput){.rows = rows, .start = start, .column = column, .for_gpu = seed % 2, .threads = 1};
}

/* Magnitudes are symmetric, and spread from 1/32 to 1. */
static void weaken(TestPattern *s, int one_in)
{
    bool *weak = NEW(s, bool, s->rows);
    float *magnitude = NEW(s, float, s->count);

    for (int32_t i = 0; i < s->rows; i++) {
        weak[i] = any_below(s, one_in) == 0;
        for (int32_t k = s->input.start[i]; k < s->input.start[i + 1]; k++)
            magnitude[k] =
                s->input.column[k] == i && weak[i] ? 0 : 1.0f / (float)(1 << (i ^ s->input.column[k]) % 7 % 6);
    }
    s->input.weak = weak;
    s->input.magnitude = magnitude;
}

static FrontTree analyse(TestPattern *s, AnalysisReport *report)
{
    FrontTree tree;

    if (!CHECK(analyse_pattern(&s->task, &s->input, &tree, report), "%s", s->task.err.message))
        abort();
    return tree;
}

static int32_t *positions_of(TestPattern *s, const FrontTree *tree)
{
    int32_t *position = NEW(s, int32_t, s->rows);

    for (int32_t p = 0; p < s->rows; p++)
        position[tree->order[p]] = p;
    for (int32_t i = 0; i < s->rows; i++)
        CHECK(tree->order[position[i]] == i, "row %d is not in the order", i);
    return position;
}

static int32_t *fronts_of_positions(TestPattern *s, const FrontTree *tree)
{
    int32_t *front = NEW(s, int32_t, s->rows);

    CHECK(tree->first_pivot[0] == 0 && tree->first_pivot[tree->fronts] == s->rows, "the fronts miss some positions");
    for (int32_t f = 0; f < tree->fronts; f++) {
        CHECK(tree->first_pivot[f] < tree->first_pivot[f + 1], "front %d is empty", f);
        for (int32_t p = tree->first_pivot[f]; p < tree->first_pivot[f + 1]; p++)
            front[p] = f;
    }
    return front;
}

static bool front_holds(const FrontTree *tree, int32_t f, int32_t position)
{
    int64_t low = tree->border_start[f], high = tree->border_start[f + 1];

    if (position < tree->first_pivot[f + 1])
        return position >= tree->first_pivot[f];
    while (low < high && tree->border[(low + high) / 2] != position)
        if (tree->border[(low + high) / 2] < position)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    return low < high;
}

/* Returns the levels of the tree. */
static int32_t check_tree(TestPattern *s, const FrontTree *tree, const AnalysisReport *report)
{
    int32_t *depth = NEW(s, int32_t, tree->fronts), levels = 0;
    int64_t entries = 0;

    for (int32_t f = tree->fronts - 1; f >= 0; f--) {
        int32_t parent = tree->parent[f], before = tree->first_pivot[f + 1] - 1, above = f + 1;
        int64_t pivots = tree->first_pivot[f + 1] - tree->first_pivot[f];

        while (above >= 0 && above < tree->fronts && above != parent)
            above = tree->parent[above];
        CHECK(parent < 0 || above == parent, "front %d is out of postorder", f);
        for (int64_t k = tree->border_start[f]; k < tree->border_start[f + 1]; before = tree->border[k++])
            CHECK(tree->border[k] > before && parent > f && front_holds(tree, parent, tree->border[k]),
                  "the border of front %d is out of order, or not in its parent", f);
        entries += pivots * (pivots + 1) / 2 + pivots * (tree->border_start[f + 1] - tree->border_start[f]);
        depth[f] = parent < 0 ? 1 : depth[parent] + 1;
        levels = depth[f] > levels ? depth[f] : levels;
    }
    CHECK(entries == report->entries, "%ld entries are reported as %ld", entries, report->entries);
    return levels;
}

/* Eliminates row by row: row p of L is the paths up the elimination tree from the earlier entries of row p of A.
 * Checks that each entry has its place in a front, and returns their number. */
static int64_t check_fill(TestPattern *s, const FrontTree *tree)
{
    const AnalysisInput *a = &s->input;
    int32_t *position = positions_of(s, tree), *front = fronts_of_positions(s, tree), *seen = NEW(s, int32_t, s->rows);
    int32_t *parent = NEW(s, int32_t, s->rows), *head = NEW(s, int32_t, s->rows);
    int32_t *next = NEW(s, int32_t, s->count + 1), *earlier = NEW(s, int32_t, s->count + 1);
    int64_t entries = s->rows, misplaced = 0;

    for (int32_t i = 0; i < s->rows; i++)
        for (int32_t k = a->start[i]; k < a->start[i + 1]; k++) {
            int32_t p = position[i], q = position[a->column[k]], later = p > q ? p : q;

            earlier[k + 1] = p + q - later;
            next[k + 1] = head[later];
            head[later] = k + 1;
        }
    for (int32_t p = 0; p < s->rows; p++)
        for (int32_t k = head[p]; k; k = next[k])
            for (int32_t q = earlier[k]; q < p && seen[q] != p; q = parent[q]) {
                seen[q] = p;
                parent[q] = parent[q] ? parent[q] : p;
                misplaced += !front_holds(tree, front[q], p);
                entries++;
            }
    CHECK(!misplaced, "%ld entries of L are in no front", misplaced);
    return entries;
}

static void fronts_hold_the_factor(Group *group)
{
    static const int32_t sizes[] = {0, 1, 2, 3, 40, 333, 2500, 9000};

    for (int k = 0; group->rank == 0 && k < SHAPE_COUNT * 8; k++) {
        TestPattern s;
        AnalysisReport report;

        make_sample(&s, SHAPES[k % SHAPE_COUNT], sizes[k / SHAPE_COUNT], k);
        if (k % 3 == 0)
            weaken(&s, 2 + k % 4);
        FrontTree tree = analyse(&s, &report);
        check_tree(&s, &tree, &report);
        int64_t exact = check_fill(&s, &tree);
        CHECK(report.entries <= 1.5 * (double)exact + 32 * s.rows, "sample %d: %ld entries hold %ld", k, report.entries,
              exact);
        task_clear(&s.task);
    }
}

static bool same_trees(const FrontTree *a, const FrontTree *b)
{
    return a->fronts == b->fronts && !memcmp(a->order, b->order, a->rows * sizeof(int32_t))
           && !memcmp(a->first_pivot, b->first_pivot, a->fronts * sizeof(int32_t))
           && !memcmp(a->parent, b->parent, a->fronts * sizeof(int32_t))
           && !memcmp(a->border_start, b->border_start, (a->fronts + 1) * sizeof(int64_t))
           && !memcmp(a->border, b->border, a->border_start[a->fronts] * sizeof(int32_t));
}

static void large_trees_are_shallow_and_ignore_threads(Group *group)
{
    for (int k = 0; group->rank == 0 && k < SHAPE_COUNT; k++) {
        TestPattern s;
        AnalysisReport report;

        make_sample(&s, SHAPES[k], 40000, 2 * k + 1);
        if (k % 2)
            weaken(&s, 5);
        FrontTree tree = analyse(&s, &report);
        int32_t levels = check_tree(&s, &tree, &report);
        CHECK(levels <= 25 && tree.fronts <= s.rows / 5, "shape %d: %d levels, %d fronts", k, levels, tree.fronts);
        for (s.input.threads = 2; s.input.threads <= 7; s.input.threads += 5) {
            FrontTree other = analyse(&s, &report);

            CHECK(same_trees(&tree, &other), "shape %d differs on %d threads", k, s.input.threads);
        }
        task_clear(&s.task);
    }
}

/* The bounds are a quarter above the exact factors of METIS's orders. */
static void grids_fill_little(Group *group)
{
    static const struct {
        RowRule *shape;
        int32_t rows;
        int64_t bound;
    } grids[] = {{plane, 40000, 1200000}, {cube, 27000, 5200000}};

    for (int k = 0; group->rank == 0 && k < 2; k++) {
        TestPattern s;
        AnalysisReport report;

        make_sample(&s, grids[k].shape, grids[k].rows, k);
        FrontTree tree = analyse(&s, &report);
        int64_t exact = check_fill(&s, &tree);
        CHECK(exact < grids[k].bound, "grid %d fills to %ld", k, exact);
        task_clear(&s.task);
    }
}

/* Rows 7k and 7k + 1 are weak, and no other entry between weak rows is large. */
static void pairs_share_a_tile(Group *group)
{
    for (int k = 0; group->rank == 0 && k < 4; k++) {
        TestPattern s;
        AnalysisReport report;

        make_sample(&s, k < 2 ? chain : triplets, 7000, k);
        bool *weak = NEW(&s, bool, s.rows);
        float *magnitude = NEW(&s, float, s.count);
        for (int32_t i = 0; i < s.rows; i++) {
            weak[i] = i % 7 < 2;
            for (int32_t e = s.input.start[i]; e < s.input.start[i + 1]; e++)
                magnitude[e] = s.input.column[e] / 7 == i / 7 && s.input.column[e] != i ? 1.0f : 0.3f;
        }
        s.input.weak = weak;
        s.input.magnitude = magnitude;
        FrontTree tree = analyse(&s, &report);
        int32_t *position = positions_of(&s, &tree), *front = fronts_of_positions(&s, &tree);
        for (int32_t i = 0; i < s.rows; i += 7) {
            int32_t p = position[i], q = position[i + 1];

            CHECK(q == p + 1 && front[p] == front[q] && (p - tree.first_pivot[front[p]]) % 2 == 0,
                  "rows %d and %d are apart", i, i + 1);
        }
        check_fill(&s, &tree);
        task_clear(&s.task);
    }
}

/* Kuhn's search for a partner, among the rows before this one if there are positions. Owners count from 1. */
static bool augment(const AnalysisInput *a, const int32_t *position, int32_t i, int32_t *owner, int32_t *seen,
                    int32_t search)
{
    for (int32_t k = a->start[i]; k < a->start[i + 1]; k++) {
        int32_t j = a->column[k];

        if (a->magnitude[k] < 1 || seen[j] == search || (position && position[j] > position[i]))
            continue;
        seen[j] = search;
        if (!owner[j] || augment(a, position, owner[j] - 1, owner, seen, search)) {
            owner[j] = i + 1;
            return true;
        }
    }
    return false;
}

static int32_t most_partners(TestPattern *s, const int32_t *position)
{
    int32_t *owner = NEW(s, int32_t, s->rows), *seen = NEW(s, int32_t, s->rows), count = 0;

    for (int32_t i = 0; i < s->rows; i++)
        count += s->input.weak[i] && augment(&s->input, position, i, owner, seen, i + 1);
    return count;
}

static void weak_rows_follow_partners(Group *group)
{
    for (int k = 0; group->rank == 0 && k < 4; k++) {
        TestPattern s;
        AnalysisReport report;

        make_sample(&s, k < 2 ? plane : cube, 8000, k);
        weaken(&s, 4);
        float *magnitude = (float *)s.input.magnitude;
        for (int32_t e = 0; e < s.input.start[s.rows]; e++)
            magnitude[e] = s.input.weak[s.input.column[e]] ? 0 : any_below(&s, 2) ? 1.0f : 0.05f;
        /* A row with only small entries would have them count as fair. */
        for (int32_t i = 0; i < s.rows; i++)
            for (int32_t e = s.input.start[i]; e < s.input.start[i + 1]; e++)
                if (magnitude[e] > 0) {
                    magnitude[e] = 1;
                    break;
                }
        FrontTree tree = analyse(&s, &report);
        int32_t got = most_partners(&s, positions_of(&s, &tree)), most = most_partners(&s, NULL);
        CHECK(got == most && most > 1000, "%d of %d weak rows follow a partner", got, most);
        check_fill(&s, &tree);
        task_clear(&s.task);
    }
}

/* Each cell of a grid has three rows: its pressure, and the fluxes through its right and lower faces. */
static void staggered(TestPattern *s, int32_t i)
{
    int32_t side = root_of(s->rows / 3, 2), cell = i / 3;
    int32_t face[] = {i + 1, i + 2, cell % side ? i - 2 : -1, i - 3 * side + 2};

    for (int k = 0; i % 3 == 0 && k < 4; k++) {
        join(s, i, face[k]);
        for (int other = 0; other < 4; other++)
            put(s, face[k], face[other]);
    }
}

static double staggered_entry(int32_t i, int32_t j)
{
    if (i % 3 && j % 3)
        return i == j ? 8 : 1;
    return i / 3 == j / 3 ? 1 : -1;
}

static void mixed_flow_needs_no_pivoting(Group *group)
{
    for (int k = 0; group->rank == 0 && k < 2; k++) {
        TestPattern s;
        AnalysisReport report;
        size_t n = 3UL * 28 * 28;

        make_sample(&s, staggered, (int32_t)n, k);
        weaken(&s, 1);
        for (int32_t i = 0; i < s.rows; i++)
            ((bool *)s.input.weak)[i] = i % 3 == 0;
        FrontTree tree = analyse(&s, &report);
        int32_t *position = positions_of(&s, &tree);
        double *a = NEW(&s, double, n *n), least = INFINITY;
        for (int32_t i = 0; i < s.rows; i++)
            for (int32_t e = s.input.start[i]; e < s.input.start[i + 1]; e++)
                a[position[i] * n + position[s.input.column[e]]] = staggered_entry(i, s.input.column[e]);
        for (size_t p = 0; p < n; p++) {
            least = fmin(least, fabs(a[p * n + p]));
            for (size_t q = p + 1; least > 0 && q < n; q++)
                for (size_t r = q; a[p * n + q] != 0 && r < n; r++)
                    a[q * n + r] -= a[p * n + q] / a[p * n + p] * a[p * n + r];
        }
        CHECK(least > 1e-4, "a pivot is %g", least);
        check_fill(&s, &tree);
        task_clear(&s.task);
    }
}

static void the_limit_is_exact(Group *group)
{
    for (int k = 0; group->rank == 0 && k < SHAPE_COUNT; k++) {
        TestPattern s;
        AnalysisReport report;
        FrontTree tree;

        make_sample(&s, SHAPES[k], 12000, k);
        s.input.threads = 3;
        analyse(&s, &report);
        int64_t entries = s.input.entry_limit = report.entries;
        analyse(&s, &report);
        for (int share = 1; share <= 100; share *= 10) {
            Task task = {0};

            s.input.entry_limit = entries / share - 1;
            CHECK(!analyse_pattern(&task, &s.input, &tree, &report) && report.over_limit && task.charge.bytes == 0
                      && task.err.status == STATUS_NO_MEMORY && strstr(task.err.message, "at least"),
                  "shape %d is not refused", k);
            CHECK(report.entries > s.input.entry_limit && report.entries <= entries, "%ld is no bound on %ld",
                  report.entries, entries);
        }
        task_clear(&s.task);
    }
}

static void too_little_memory_fails_cleanly(Group *group)
{
    TestPattern s;
    AnalysisReport report;
    FrontTree tree;
    int refusals = 0;

    if (group->rank > 0)
        return;
    make_sample(&s, arrow, 30000, 1);
    weaken(&s, 5);
    s.input.threads = 3;
    FrontTree expected = analyse(&s, &report);
    Account budget = {.name = "the budget", .limit = 1000};
    Task task = {.charge.budget = &budget};
    for (; !analyse_pattern(&task, &s.input, &tree, &report); refusals++) {
        CHECK(task.err.status == STATUS_NO_MEMORY && !report.over_limit && task.charge.bytes == 0, "%s",
              task.err.message);
        task = (Task){.charge.budget = &budget};
        budget.limit += budget.limit / 4;
    }
    CHECK(refusals > 20 && budget.limit < 100000000 && same_trees(&tree, &expected), "it took %zu bytes", budget.limit);
    task_clear(&task);
    task_clear(&s.task);
}

typedef struct {
    Task task;
    const AnalysisInput *input;
    int rounds;
} Repeating;

static void analyse_until_cancelled(void *argument)
{
    Repeating *r = argument;
    AnalysisReport report;
    FrontTree tree;

    while (analyse_pattern(&r->task, r->input, &tree, &report))
        r->rounds++;
}

static void it_can_be_cancelled(Group *group)
{
    TestPattern s;

    if (group->rank > 0)
        return;
    make_sample(&s, cube, 40000, 1);
    s.input.threads = 3;
    for (int k = 0; k < 12; k++) {
        Repeating r = {.input = &s.input};

        task_start(&r.task, analyse_until_cancelled, &r);
        usleep(400 * k * k);
        atomic_store(&r.task.cancelled, true);
        while (!task_wait(&r.task, 1))
            ;
        CHECK(r.task.err.status == STATUS_CANCELLED && (r.rounds > 0 || r.task.charge.bytes == 0), "%s",
              r.task.err.message);
        task_clear(&r.task);
    }
    task_clear(&s.task);
}

const TestCase test_cases[] = {CASE(fronts_hold_the_factor),    CASE(large_trees_are_shallow_and_ignore_threads),
                               CASE(grids_fill_little),         CASE(pairs_share_a_tile),
                               CASE(weak_rows_follow_partners), CASE(mixed_flow_needs_no_pivoting),
                               CASE(the_limit_is_exact),        CASE(too_little_memory_fails_cleanly),
                               CASE(it_can_be_cancelled),       {0}};
