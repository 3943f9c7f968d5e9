/* The cycle. A sweep is one fused multiply, which writes to the spare vector, so the two swap roles as it goes. */
#include "dist/comm/reduce.h"
#include "dist/linear/multiply.h"
#include "dist/precond/amg/amg.h"

typedef struct {
    Dense b, x, spare;
    int32_t columns;
    bool adjoint;
} Iterate;

/* Agrees before it replaces the old vectors, so a failure leaves them in use. */
void cycle_reserve(Work *work, Amg *amg, int32_t columns)
{
    Holdings holdings = {0};
    Vector vectors[MAX_LEVELS][5] = {0};
    Number *sizes = work_keep(work, &holdings, work_alloc(work, columns, sizeof *sizes));
    Vector weighted = {0}, wide[2] = {0};

    for (int32_t i = 0; i < amg->depth; i++)
        for (int v = 0; v < (amg->levels[i].factor.g ? 5 : 3); v++)
            vectors[i][v] =
                vector_keep(work, &holdings,
                            vector_temporary(work, amg->levels[i].a_pattern->row_layout, amg->cycle_type, columns));
    if (amg->symmetry.matrix)
        weighted = vector_keep(work, &holdings,
                               vector_temporary(work, amg->matrix->pattern->row_layout, amg->matrix->type, columns));
    for (int v = 0; v < 2 && amg->coarsest.lu.type; v++)
        wide[v] = vector_keep(
            work, &holdings,
            vector_temporary(work, amg->levels[amg->depth - 1].a_pattern->row_layout, amg->setup_type, columns));
    if (!work_agree(work)
        || (amg->coarsest.lu.type && !work_adopt(work, precond_reserve(&amg->coarsest.lu, columns, work->err)))) {
        holdings_release(work->device, &holdings);
        return;
    }
    holdings_release(work->device, &amg->vectors);
    amg->vectors = holdings;
    amg->sizes = sizes;
    amg->coarsest.b = wide[0];
    amg->coarsest.x = wide[1];
    amg->weighted_residual = weighted;
    for (int32_t i = 0; i < amg->depth; i++) {
        amg->levels[i].b = vectors[i][0];
        amg->levels[i].x = vectors[i][1];
        amg->levels[i].spare = vectors[i][2];
        amg->levels[i].residual = vectors[i][3];
        amg->levels[i].halfway = vectors[i][4];
    }
}

static bool is_solved(const Level *level)
{
    return level->kind == LEVEL_INVERTED || level->kind == LEVEL_FACTORED;
}

static Iterate iterate_of(const Level *level, int32_t columns, bool adjoint)
{
    return (Iterate){level->b.dense, level->x.dense, level->spare.dense, columns, adjoint};
}

static const Matrix *matrix_of(const Level *level, const Iterate *it)
{
    return it->adjoint ? level->adjoint : level->kind == LEVEL_INVERTED ? level->p : level->a;
}

static void *weights_of(const Level *level, const Iterate *it)
{
    return it->adjoint ? level->adjoint_weights : level->weights;
}

/* y = alpha A x + z, where z may have no data. */
static void multiply(const Matrix *a, int32_t columns, Dense y, double alpha, Dense x, Dense z)
{
    matrix_apply_fused(a, &(Multiply){.columns = columns, .y = y, .x = x, .z = z, .alpha = {alpha, 0}, .beta = {1, 0}},
                       NULL);
}

/* The end of a sweep of `fsai`: m adds step G' G r to its other terms, with the sign of the matrix. */
static void add_factored(const Amg *amg, const Level *level, Multiply *m, double step, Dense r)
{
    multiply(level->factor.g, m->columns, level->halfway.dense, 1, r, (Dense){0});
    m->x = level->halfway.dense;
    m->alpha = (Number){amg->sign < 0 ? -step : step, 0};
    matrix_apply_fused(level->factor.transposed, m, NULL);
}

static struct first_sweep first_sweep_of(const Level *level, const Iterate *it)
{
    return (struct first_sweep){it->x, it->b, weights_of(level, it), level->sweeps[0].step};
}

static void sweep_from_zero(const Amg *amg, const Level *level, const Iterate *it)
{
    struct first_sweep sweep = first_sweep_of(level, it);

    if (level->factor.g)
        add_factored(amg, level, &(Multiply){.columns = it->columns, .y = it->x}, sweep.factor, it->b);
    else if (!is_solved(level))
        step_launch(amg->input->group->device, amg->cycle_type, STEP_first_sweep,
                    &(Launch){.count = level->x.layout->count, .columns = it->columns}, &sweep, sizeof sweep);
}

/* With `from_zero`, the first sweep has been made, and the iterate before it was zero. */
static void smooth(const Amg *amg, const Level *level, Iterate *it, bool from_zero)
{
    for (int32_t i = from_zero; i < level->smoother.sweeps; i++) {
        Sweep sweep = level->sweeps[i];
        Multiply m = {.columns = it->columns,
                      .y = it->spare,
                      .u = it->x,
                      .u_factor = 1 + sweep.momentum,
                      .v_factor = -sweep.momentum};

        if (sweep.momentum != 0 && i > from_zero)
            m.v = it->spare;
        if (level->factor.g) {
            multiply(level->a, it->columns, level->residual.dense, -1, it->x, it->b);
            add_factored(amg, level, &m, sweep.step, level->residual.dense);
        } else {
            m.x = it->x;
            m.z = it->b;
            m.alpha = (Number){-sweep.step, 0};
            m.beta = (Number){sweep.step, 0};
            m.scale = weights_of(level, it);
            matrix_apply_fused(matrix_of(level, it), &m, NULL);
        }
        it->spare = it->x;
        it->x = m.y;
    }
}

static void visit(const Amg *amg, const Level *level, Iterate *it, bool from_zero)
{
    if (level->kind == LEVEL_INVERTED) {
        multiply(matrix_of(level, it), it->columns, it->x, 1, it->b, (Dense){0});
        return;
    }
    if (level->kind == LEVEL_FACTORED) {
        coarsest_lu_solve(amg, it->adjoint, &(Vector){level->b.layout, amg->cycle_type, it->columns, it->b},
                          &(Vector){level->b.layout, amg->cycle_type, it->columns, it->x});
        return;
    }
    smooth(amg, level, it, from_zero);
    if (level->kind == LEVEL_COARSENED) {
        const Level *next = level + 1;
        Iterate coarse = iterate_of(next, it->columns, it->adjoint);

        multiply(matrix_of(level, it), it->columns, it->spare, -1, it->x, it->b);
        multiply(level->r, it->columns, coarse.b, 1, it->spare, (Dense){0});
        sweep_from_zero(amg, next, &coarse);
        for (int32_t i = 0; i < (is_solved(next) ? 1 : amg->options.visits); i++)
            visit(amg, next, &coarse, i == 0);
        multiply(level->p, it->columns, it->x, 1, coarse.x, it->x);
    }
    smooth(amg, level, it, false);
}

/* A cycle in single precision scales each column to about 1 on the way in, whatever the residual's size. */
void cycle_apply(const Amg *amg, bool adjoint, const Vector *r, Vector *z)
{
    const Level *finest = amg->levels;
    Group *group = layouts_reducing_group(r->layout, z->layout);
    int32_t rows = r->layout->count;
    Iterate it = iterate_of(finest, r->columns, adjoint && !amg->diagnosis.hermitian);

    if (amg->cycle_type == r->type) {
        if (amg->scale)
            RUN_COLUMNS(group->device, r->type, scale_rows, rows, r->columns, NULL, .y = it.b, .x = r->dense,
                        .factors = amg->scale);
        else
            it.b = r->dense;
        sweep_from_zero(amg, finest, &it);
        visit(amg, finest, &it, true);
        if (amg->scale)
            RUN_COLUMNS(group->device, r->type, scale_rows, rows, r->columns, NULL, .y = z->dense, .x = it.x,
                        .factors = amg->scale);
        else
            vector_copy(z, &(Vector){z->layout, z->type, z->columns, it.x});
        return;
    }
    REDUCE(group, r->type, largest_magnitude, rows, r->columns, ((Reduction){.results = amg->sizes, .stride = 1}),
           .x = r->dense, .weights = amg->scale);
    RUN_COLUMNS(group->device, amg->cycle_type, enter_cycle, rows, r->columns, NULL,
                .sweep = first_sweep_of(finest, &it), .r = r->dense, .sizes = amg->sizes, .scale = amg->scale);
    if (finest->factor.g)
        sweep_from_zero(amg, finest, &it);
    visit(amg, finest, &it, true);
    RUN_COLUMNS(group->device, amg->cycle_type, leave_cycle, rows, r->columns, NULL, .z = z->dense, .x = it.x,
                .sizes = amg->sizes, .scale = amg->scale);
}
