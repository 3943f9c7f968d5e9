/* The direct solver's analysis, against a plain symbolic elimination. It uses no ranks, so only the first one works. */
#include "dist/direct/analysis/analysis.h"
#include "dist/host/threads.h"
#include "tests/dist/check.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* A pattern being built. Its memory, and the tests', is the task's. */
typedef struct {
    Task task;
    uint64_t seed;
    int32_t rows, count;
    int64_t *entry; /* row * rows + column */
    AnalysisInput input;
} Sample;

enum {
    MOST_ENTRIES = 1 << 21
};

#define NEW(sample, type, count) ((type *)task_alloc(&(sample)->task, count, sizeof(type)))

static void put(Sample *s, int32_t i, int32_t j)
{
    if (i >= 0 && j >= 0 && i < s->rows && j < s->rows && CHECK(s->count < MOST_ENTRIES, "too many entries"))
        s->entry[s->count++] = (int64_t)i * s->rows + j;
}

static void join(Sample *s, int32_t i, int32_t j)
{
    put(s, i, j);
    put(s, j, i);
}

static int32_t any_below(Sample *s, int32_t limit)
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
static void diagonal(Sample *s, int32_t i)
{
    put(s, i, i);
}

static void chain(Sample *s, int32_t i)
{
    join(s, i, i + 1);
}

static void star(Sample *s, int32_t i)
{
    join(s, i, s->rows / 2);
}

static void stars(Sample *s, int32_t i)
{
    join(s, i, i % 150 ? i - i % 150 : i - 150);
}

static void plane(Sample *s, int32_t i)
{
    int32_t side = root_of(s->rows, 2);

    join(s, i, (i + 1) % side ? i + 1 : i);
    join(s, i, i + side);
}

static void cube(Sample *s, int32_t i)
{
    int32_t side = root_of(s->rows, 3);

    join(s, i, (i + 1) % side ? i + 1 : i);
    join(s, i, (i / side + 1) % side ? i + side : i);
    join(s, i, i + side * side);
}

static void arrow(Sample *s, int32_t i)
{
    plane(s, i);
    put(s, 0, i);
    put(s, i, s->rows - 1);
}

static void triplets(Sample *s, int32_t i)
{
    int32_t side = root_of(s->rows / 3, 2), node = i - i % 3;

    for (int k = 0; k < 6; k++)
        join(s, i, node + k);
    for (int k = 0; k < 3; k++)
        join(s, i, node + 3 * side + k);
}

static void islands(Sample *s, int32_t i)
{
    int32_t size = i < s->rows / 2 ? 5 : 400;

    for (int k = any_below(s, 3); k > 0; k--)
        put(s, i, i - i % size + any_below(s, size));
}

static void hubs(Sample *s, int32_t i)
{
    join(s, i, any_below(s, any_below(s, any_below(s, i + 1) + 1) + 1));
    if (i % 8 == 0)
        put(s, i, any_below(s, s->rows));
}

static void dense_blocks(Sample *s, int32_t i)
{
    for (int32_t j = i - i % 40; j < i - i % 40 + 40 + i % 2; j++)
        put(s, i, j);
}

typedef void Shape(Sample *s, int32_t i);
static Shape *const SHAPES[] = {diagonal, chain,    star,    stars, plane,       cube,
                                arrow,    triplets, islands, hubs,  dense_blocks};
enum {
    SHAPE_COUNT = sizeof SHAPES / sizeof *SHAPES
};

static int compare_entries(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void make_sample(Sample *s, Shape *shape, int32_t rows, uint64_t seed)
{
    *s = (Sample){.task.budget = SIZE_MAX, .seed = seed, .rows = rows};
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
static void weaken(Sample *s, int one_in)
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

static FrontTree analyse(Sample *s, AnalysisReport *report)
{
    FrontTree tree;

    if (!CHECK(analyse_pattern(&s->task, &s->input, &tree, report), "%s", s->task.err.message))
        abort();
    return tree;
}

static int32_t *positions_of(Sample *s, const FrontTree *tree)
{
    int32_t *position = NEW(s, int32_t, s->rows);

    for (int32_t p = 0; p < s->rows; p++)
        position[tree->order[p]] = p;
    for (int32_t i = 0; i < s->rows; i++)
        CHECK(tree->order[position[i]] == i, "row %d is not in the order", i);
    return position;
}

static int32_t *fronts_of_positions(Sample *s, const FrontTree *tree)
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
static int32_t check_tree(Sample *s, const FrontTree *tree, const AnalysisReport *report)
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
static int64_t check_fill(Sample *s, const FrontTree *tree)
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
        Sample s;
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
        Sample s;
        AnalysisReport report;

        make_sample(&s, SHAPES[k], 40000, 2 * k + 1);
        if (k % 2)
            weaken(&s, 5);
        FrontTree tree = analyse(&s, &report);
        int32_t levels = check_tree(&s, &tree, &report);
        CHECK(levels <= 45 && tree.fronts <= s.rows / 5, "shape %d: %d levels, %d fronts", k, levels, tree.fronts);
        for (s.input.threads = 2; s.input.threads <= 7; s.input.threads += 5) {
            FrontTree other = analyse(&s, &report);

            CHECK(same_trees(&tree, &other), "shape %d differs on %d threads", k, s.input.threads);
        }
        task_clear(&s.task);
    }
}

const TestCase test_cases[] = {CASE(fronts_hold_the_factor), CASE(large_trees_are_shallow_and_ignore_threads), {0}};
