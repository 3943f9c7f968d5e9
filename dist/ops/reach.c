/* Learns the shape of a matrix's graph from how fast the neighbourhoods of a few rows grow.
 *
 * In a mesh of d dimensions, the rows within k steps grow as k^d, which tells the size of a separator and so the fill
 * of a factorisation. In a network they soon cover the matrix: a Krylov method needs few iterations, while coarse
 * levels and factors fill in. */
#include "dist/comm/reduce.h"
#include "dist/linear/multiply.h"
#include "dist/ops/diagnosis.h"
#include "dist/ops/width.h"

#include <math.h>

enum {
    SEEDS = 8,
    FREE_STEPS = 4, /* a seed may lie at the end of a short chain */
    MOST_STEPS = 12,
    FEW_STEPS = 6,
    HUGE_ENTRIES = 60000000, /* beyond which the choice hardly depends on a better estimate */
};

/* A ball in three dimensions grows more slowly than this from its fifth step on. */
static const double least_growth = 1.7;
static const double covering_share = 0.25;
/* In levels of a breadth-first search. Other meshes have smaller separators, down to a quarter of this. */
static const double separator_in_a_grid = 1.6;

/* The rows within each number of steps of the seeds. */
typedef struct {
    double counts[4 * MOST_STEPS + 1];
    int steps;
    bool quick; /* every step has multiplied them */
} Growth;

/* Dense rows are set aside by a factorisation, and would make any mesh look like a network. */
static int32_t longest_sparse_row(const Pattern *pattern)
{
    double rows = (double)pattern->row_layout->size;

    return (int32_t)fmin(fmax(10 * sqrt(rows), 20 * (double)pattern->entries / rows), INT32_MAX);
}

static Growth spread(const Matrix *a, const Vector *reached, const Vector *image)
{
    const Layout *layout = reached->layout;
    const Pattern *pattern = a->pattern;
    double rows = (double)layout->size;
    int most = pattern->entries > HUGE_ENTRIES ? FEW_STEPS : MOST_STEPS;
    Growth g = {.counts = {fmin(SEEDS, rows)}, .quick = true};

    RUN_COLUMNS(layout->group->device, a->type, mark_seeds, layout->count, 1, NULL, .y = reached->dense,
                .first = layout->first, .spacing = layout->size / SEEDS + 1);
    while (g.counts[g.steps] < covering_share * rows && g.steps < (g.quick ? 4 * MOST_STEPS : most)) {
        Number count;

        matrix_apply(a, reached, image);
        REDUCE_TO_HOST(layout->group, a->type, mark_reached, layout->count, 1, &count, .reached = reached->dense,
                       .image = image->dense, .starts = {pattern->a.pattern.start, pattern->b.pattern.start},
                       .longest = longest_sparse_row(pattern));
        g.counts[++g.steps] = fmax(count.re, 1);
        if (g.steps >= FREE_STEPS && count.re < least_growth * g.counts[g.steps - 1]
            && count.re < covering_share * rows)
            g.quick = false;
    }
    return g;
}

/* Follows one ball's growth until it would hold every row. The best separator of a grid has about 0.3 of the rows of
 * that ball's last layer. */
static double estimate_separator(const Growth *g, double rows)
{
    int half = g->steps / 2;
    double radius = g->steps + 0.5, ball = g->counts[g->steps] / g->counts[0];
    double dimensions = half > 0 ? log(g->counts[g->steps] / g->counts[half]) / log(radius / (half + 0.5)) : 3;

    dimensions = fmax(dimensions, 1);
    return fmin(0.3 * rows, 0.3 * dimensions * rows / (radius * pow(rows / ball, 1 / dimensions)));
}

/* Small balls know nothing of the body's shape. A thin or graded one has separators several times smaller than they
 * predict, and with long rows it even looks like a network. A search of the whole graph shows that. */
static void correct_for_shape(Work *work, const Matrix *a, Diagnosis *d)
{
    double rows = (double)a->pattern->row_layout->size;

    if (d->separator * d->separator < 30 * rows || a->pattern->entries > HUGE_ENTRIES || matrix_is_small(a)
        || strongly_dominant(d))
        return;

    double width = graph_width(work, a->pattern, longest_sparse_row(a->pattern));

    d->separator = fmin(d->separator, separator_in_a_grid * width);
    d->network = d->network && width > 0.08 * rows;
}

Status diagnose_reach(const Matrix *a, Diagnosis *diagnosis, Error *err)
{
    double rows = (double)a->pattern->row_layout->size;

    diagnosis->separator = sqrt(rows);
    if (!diagnosis->square || rows < 500)
        return STATUS_OK;

    Work work = work_begin(a->pattern->group, err);
    Vector reached = vector_temporary(&work, a->pattern->column_layout, a->type, 1);
    Vector image = vector_temporary(&work, a->pattern->row_layout, a->type, 1);

    if (work_agree(&work)) {
        Growth growth = spread(a, &reached, &image);

        diagnosis->network = growth.quick && !matrix_is_small(a);
        diagnosis->separator = estimate_separator(&growth, rows);
        correct_for_shape(&work, a, diagnosis);
    }
    return work_finish(&work);
}
