/* Tells when new values have drifted so far from those that a level was coarsened for that it should be done again. */
#include "dist/precond/amg/amg.h"
#include "kernels/steps.h"

/* Aggregation's own strengths are those of nodes, so it flags the entries above this part of their row's largest. */
static const double watched_part = 0.1;

static void watch(Work *work, const LevelMatrix *a, struct watch_couplings arguments)
{
    arguments.a = a->rows.csr;
    arguments.diagonal = a->diagonal;
    arguments.shift = csr_team_shift(work->device, &a->rows.csr);
    if (work_ok(work))
        step_launch(work->device, a->rows.type, STEP_watch_couplings,
                    &(Launch){.count = (int64_t)a->rows.csr.rows << arguments.shift, .columns = 1}, &arguments,
                    sizeof arguments);
}

uint8_t *couplings_flag(Work *work, const LevelMatrix *a)
{
    uint8_t *strong = work_alloc(work, a->rows.csr.entries, 1);

    watch(work, a, (struct watch_couplings){.strong = strong, .threshold = watched_part});
    return strong;
}

/* One cut is enough, since it may make an island that the old coarse points cannot see. Entries of a coarse level, or
 * between a node's unknowns, also pass through zero by chance. */
bool couplings_have_drifted(Work *work, const Amg *amg, const Level *level, const LevelMatrix *a)
{
    /* A small shift of the diagonal changes the deepest levels most, and leaves them easy. */
    if (1000 * a->rows.row_layout->size < amg->levels->a_pattern->row_layout->size)
        return false;

    bool by_sign = !amg->options.aggregates, heeds_cuts = level == amg->levels && level->nodes.block == 1;
    int32_t *counts = work_zeros(work, DRIFT_COUNTS, sizeof *counts);

    watch(work, a,
          (struct watch_couplings){.strong = level->transfer.strong,
                                   .counts = counts,
                                   .threshold = by_sign ? amg->options.threshold : watched_part,
                                   .by_sign = by_sign});

    const int32_t *own = work_download(work, counts, DRIFT_COUNTS, sizeof *counts);
    int64_t rows = a->rows.row_layout->size;
    bool is_sudden = own && (own[DRIFT_ISOLATION] || (heeds_cuts && own[DRIFT_CUT]));
    int64_t weakened = work_sum(work, is_sudden ? rows : own ? own[DRIFT_WEAKENED] : 0);

    return weakened > (level == amg->levels ? rows / 10 : rows / 2);
}
