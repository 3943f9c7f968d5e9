/* What the finest matrix says of itself: its nodes, the units of its unknowns, and the method that suits it. */
#include "dist/comm/reduce.h"
#include "dist/linear/multiply.h"
#include "dist/precond/amg/amg.h"
#include "kernels/arrays.h"

enum {
    RELAXATIONS = 9 /* many more would wear the vector away near a fixed boundary */
};

typedef struct {
    bool has_uneven_units; /* the constants are far from the null space */
    bool has_positive_couplings;
} Survey;

/* Such a matrix has no coupled nodes, and the constant is as near its null space as any vector. */
static bool is_dominant(const Amg *amg)
{
    return amg->diagnosis.dominance < 1.001;
}

static bool is_real_and_definite(const Amg *amg)
{
    return amg->setup_type == SCALAR_F64 && amg->diagnosis.hermitian && amg->sign != 0;
}

static Nodes finest_nodes(Work *work, const Amg *amg, const LevelMatrix *a)
{
    const PrecondInput *input = amg->input;

    if (input->block_size > 1)
        return nodes_interleaved(work, a->rows.row_layout, &a->rows.ghosts, input->block_size);
    if (is_dominant(amg) || amg->options.method == METHOD_CLASSICAL)
        return (Nodes){.block = 1};

    Nodes nodes = nodes_find(work, &a->rows, a->halo);

    return nodes.coupled && (nodes.balanced || amg->diagnosis.hermitian) ? nodes : (Nodes){.block = 1};
}

static Survey survey_values(Work *work, const Amg *amg, const LevelMatrix *a)
{
    Number sums[SURVEY_RESULTS];

    if (is_dominant(amg) || !is_real_and_definite(amg) || !work_agree(work))
        return (Survey){0};
    REDUCE_TO_HOST(work->group, SCALAR_F64, survey_rows, a->rows.csr.rows, 1, sums, .a = a->rows.csr,
                   .unknown = amg->levels[0].nodes.unknown);
    return (Survey){.has_uneven_units =
                        sums[SURVEY_NEGATIVE].re > 0.2 * sums[SURVEY_ROWS].re || sums[SURVEY_FAR_NEGATIVE].re > 0,
                    .has_positive_couplings = sums[SURVEY_POSITIVE].re > 0.05 * sums[SURVEY_ROWS].re};
}

static void choose_method(Amg *amg, const Survey *survey)
{
    const PrecondInput *input = amg->input;
    const Pattern *pattern = input->matrix->pattern;
    int32_t block = amg->levels[0].nodes.block;
    /* Linear triangles have fewer neighbours. A solid's nodes have more than a row of the inverse can hold. */
    bool has_long_rows = block < 3 && pattern->entries > 10 * (int64_t)block * pattern->row_layout->size;

    amg_settle_options(amg, scalar_is_complex(amg->setup_type) || block > 1 || input->near_null,
                       survey->has_positive_couplings && has_long_rows);
}

/* Chebyshev's polynomial of the fourth kind, which leaves the least energy, on A x = 0. Returns the result. */
static Vector relax(const Matrix *a, const double *weights, Vector x, Vector other)
{
    for (int i = 1; i <= RELAXATIONS; i++) {
        double momentum = (2.0 * i - 3) / (2 * i + 1), step = (8.0 * i - 4) / (2 * i + 1);
        Vector next = other;

        matrix_apply_fused(a,
                           &(Multiply){.columns = x.columns,
                                       .y = next.dense,
                                       .x = x.dense,
                                       .u = x.dense,
                                       .v = i > 1 ? other.dense : (Dense){0},
                                       .alpha = {-step, 0},
                                       .u_factor = i > 1 ? 1 + momentum : 1,
                                       .v_factor = -momentum,
                                       .scale = weights},
                           NULL);
        other = x;
        x = next;
    }
    return x;
}

/* A positive vector near the null space: the one that evens out the diagonal, smoothed. It has room for the ghosts. */
static double *find_scale(Work *work, const Amg *amg, const LevelMatrix *a)
{
    const Matrix *own = amg->matrix;
    const Nodes *nodes = &amg->levels[0].nodes;
    int32_t rows = a->rows.csr.rows;
    const double *unit_scale = level_unit_scale(work, a);
    double *weights = work_alloc(work, rows, sizeof *weights),
           *scale = work_alloc(work, a->rows.csr.columns, sizeof *scale);
    Vector x = vector_temporary(work, a->rows.row_layout, SCALAR_F64, nodes->block),
           other = vector_temporary(work, a->rows.row_layout, SCALAR_F64, nodes->block);
    Matrix *wide = own->type == SCALAR_F64
                       ? matrix_share(own)
                       : matrix_with_values(work, own->pattern, SCALAR_F64, a->rows.csr.values, SCALAR_F64);

    RUN(work, start_relaxing, rows, .x = x.dense, .weights = weights, .a = a->rows.csr, .unit_scale = unit_scale,
        .diagonal = a->diagonal, .unknown = nodes->unknown, .kinds = nodes->block);
    if (work_agree(work))
        x = relax(wide, weights, x, other);
    matrix_release(wide);
    RUN(work, finish_relaxing, rows, .scale = scale, .x = x.dense, .unit_scale = unit_scale, .unknown = nodes->unknown);
    halo_fill(work, a->halo, scale, sizeof *scale);
    return scale;
}

static void rescale(Work *work, Amg *amg, LevelMatrix *a)
{
    Work inner = work_nested(work);
    Csr *csr = &a->rows.csr;
    int32_t shift = csr_team_shift(work->device, csr);
    double *scale = find_scale(&inner, amg, a);
    double *values = work_keep(&inner, &work->temporaries, work_alloc(&inner, csr->entries, sizeof *values));

    RUN(&inner, scale_both_sides, (int64_t)csr->rows << shift, .values = values, .a = *csr, .scale = scale,
        .shift = shift);
    amg->scale = work_keep(&inner, &amg->levels[0].values,
                           array_convert(&inner, scale, SCALAR_F64, amg->matrix->type, csr->rows));
    work_return(work, &inner);
    work_free(work, csr->values);
    csr->values = values;
}

bool survey_finest(Work *work, Amg *amg, LevelMatrix *a)
{
    Level *finest = amg->levels;
    bool is_new = finest->nodes.block == 0;

    if (is_new) {
        finest->nodes = finest_nodes(work, amg, a);
        nodes_keep(work, &finest->inherited, &finest->nodes);
    }

    Survey survey = survey_values(work, amg, a);

    if (is_new)
        choose_method(amg, &survey);
    if (is_new && amg->options.aggregates)
        aggregation_start(work, amg, finest);
    if (!survey.has_uneven_units || amg->has_given_modes || finest->nodes.block > MAX_MODES)
        return false;
    rescale(work, amg, a);
    return true;
}
