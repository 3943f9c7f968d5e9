/* The cycle. A sweep is one fused multiply, which writes to the spare vector, so the two swap roles as it goes. */
#include "dist/comm/reduce.h"
#include "dist/linear/multiply.h"
#include "dist/precond/amg/amg.h"

typedef struct {
    Dense b, x, spare;
    int32_t columns;
} Iterate;

/* Agrees before it replaces the old vectors, so a failure leaves them in use. */
void cycle_reserve(Work *work, Amg *amg, int32_t columns)
{
    Holdings holdings = {0};
    Vector vectors[MAX_LEVELS][3];
    Number *sizes = work_keep(work, &holdings, work_alloc(work, columns, sizeof *sizes));

    for (int32_t i = 0; i < amg->depth; i++)
        for (int v = 0; v < 3; v++)
            vectors[i][v] =
                vector_keep(work, &holdings,
                            vector_temporary(work, amg->levels[i].a_pattern->row_layout, amg->cycle_type, columns));
    if (!work_agree(work)) {
        holdings_release(work->device, &holdings);
        return;
    }
    holdings_release(work->device, &amg->vectors);
    amg->vectors = holdings;
    amg->sizes = sizes;
    amg->columns = columns;
    for (int32_t i = 0; i < amg->depth; i++) {
        amg->levels[i].b = vectors[i][0];
        amg->levels[i].x = vectors[i][1];
        amg->levels[i].spare = vectors[i][2];
    }
}

static Iterate iterate_of(const Level *level, int32_t columns)
{
    return (Iterate){level->b.dense, level->x.dense, level->spare.dense, columns};
}

static struct first_sweep first_sweep_of(const Level *level, const Iterate *it)
{
    return (struct first_sweep){it->x, it->b, level->weights, level->sweeps[0].step};
}

static void sweep_from_zero(const Amg *amg, const Level *level, const Iterate *it)
{
    struct first_sweep sweep = first_sweep_of(level, it);

    if (level->kind != LEVEL_INVERTED)
        step_launch(amg->input->group->device, amg->cycle_type, STEP_first_sweep,
                    &(Launch){.count = level->x.layout->count, .columns = it->columns}, &sweep, sizeof sweep);
}

/* With `from_zero`, the first sweep has been made, and the iterate before it was zero. */
static void smooth(const Amg *amg, const Level *level, Iterate *it, bool from_zero)
{
    for (int32_t i = from_zero; i < amg->options.sweeps; i++) {
        Sweep sweep = level->sweeps[i];
        Multiply m = {.columns = it->columns,
                      .y = it->spare,
                      .x = it->x,
                      .z = it->b,
                      .u = it->x,
                      .alpha = {-sweep.step, 0},
                      .beta = {sweep.step, 0},
                      .u_factor = 1 + sweep.momentum,
                      .v_factor = -sweep.momentum,
                      .scale = level->weights};

        if (sweep.momentum != 0 && i > from_zero)
            m.v = it->spare;
        matrix_apply_fused(level->a, &m, NULL);
        it->spare = it->x;
        it->x = m.y;
    }
}

/* y = alpha A x + z, where z may have no data. */
static void multiply(const Matrix *a, int32_t columns, Dense y, double alpha, Dense x, Dense z)
{
    matrix_apply_fused(a, &(Multiply){.columns = columns, .y = y, .x = x, .z = z, .alpha = {alpha, 0}, .beta = {1, 0}},
                       NULL);
}

static void visit(const Amg *amg, const Level *level, Iterate *it, bool from_zero)
{
    if (level->kind == LEVEL_INVERTED) {
        multiply(level->p, it->columns, it->x, 1, it->b, (Dense){0});
        return;
    }
    smooth(amg, level, it, from_zero);
    if (level->kind == LEVEL_COARSENED) {
        const Level *next = level + 1;
        Iterate coarse = iterate_of(next, it->columns);

        multiply(level->a, it->columns, it->spare, -1, it->x, it->b);
        multiply(level->r, it->columns, coarse.b, 1, it->spare, (Dense){0});
        sweep_from_zero(amg, next, &coarse);
        for (int32_t i = 0; i < (next->kind == LEVEL_INVERTED ? 1 : amg->options.visits); i++)
            visit(amg, next, &coarse, i == 0);
        multiply(level->p, it->columns, it->x, 1, coarse.x, it->x);
    }
    smooth(amg, level, it, false);
}

/* A cycle in single precision scales each column to about 1 on the way in, whatever the residual's size. */
void cycle_apply(void *state, const Vector *r, Vector *z)
{
    const Amg *amg = state;
    const Level *finest = amg->levels;
    Group *group = layouts_reducing_group(r->layout, z->layout);
    int32_t rows = r->layout->count;
    Iterate it = iterate_of(finest, r->columns);

    if (amg->cycle_type == r->type) {
        it.b = r->dense;
        sweep_from_zero(amg, finest, &it);
        visit(amg, finest, &it, true);
        vector_copy(z, &(Vector){z->layout, z->type, z->columns, it.x});
        return;
    }
    REDUCE(group, r->type, largest_magnitude, rows, r->columns, ((Reduction){.results = amg->sizes, .stride = 1}),
           .x = r->dense);
    RUN_COLUMNS(group->device, amg->cycle_type, enter_cycle, rows, r->columns, NULL,
                .sweep = first_sweep_of(finest, &it), .r = r->dense, .sizes = amg->sizes);
    visit(amg, finest, &it, true);
    RUN_COLUMNS(group->device, amg->cycle_type, leave_cycle, rows, r->columns, NULL, .z = z->dense, .x = it.x,
                .sizes = amg->sizes);
}
