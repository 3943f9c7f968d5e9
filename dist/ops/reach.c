/* Tells a network from a mesh by how fast a few rows' neighbourhoods grow. In a network they soon cover the matrix, so
 * a Krylov method needs few iterations, while coarse levels and factors fill in. */
#include "dist/comm/reduce.h"
#include "dist/linear/multiply.h"
#include "dist/ops/diagnosis.h"

enum {
    SEEDS = 8,
    FREE_STEPS = 3, /* a seed may lie at the end of a short chain */
};

/* A ball in three dimensions grows more slowly than this from its fifth step on. */
static const double least_growth = 1.7;
static const double covering_share = 0.25;

static bool spreads_quickly(const Matrix *a, const Vector *reached, const Vector *image)
{
    const Layout *layout = reached->layout;
    Number count = {SEEDS, 0};

    RUN_COLUMNS(layout->group->device, a->type, mark_seeds, layout->count, 1, NULL, .y = reached->dense,
                .first = layout->first, .spacing = layout->size / SEEDS + 1);
    for (int step = 0; count.re < covering_share * (double)layout->size; step++) {
        double before = count.re;

        matrix_apply(a, reached, image);
        REDUCE_TO_HOST(layout->group, a->type, mark_reached, layout->count, 1, &count, .reached = reached->dense,
                       .image = image->dense);
        if (step >= FREE_STEPS && count.re < least_growth * before)
            return count.re >= covering_share * (double)layout->size;
    }
    return true;
}

Status diagnose_reach(const Matrix *a, Diagnosis *diagnosis, Error *err)
{
    if (!diagnosis->square || diagnosis->zero_diagonals > 0 || strongly_dominant(diagnosis) || matrix_is_small(a))
        return STATUS_OK;

    Work work = work_begin(a->pattern->group, err);
    Vector reached = vector_temporary(&work, a->pattern->column_layout, a->type, 1);
    Vector image = vector_temporary(&work, a->pattern->row_layout, a->type, 1);

    if (work_agree(&work))
        diagnosis->network = spreads_quickly(a, &reached, &image);
    return work_end(&work);
}
