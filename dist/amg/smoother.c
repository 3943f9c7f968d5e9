/* The smoothers, each as a weight for every row and a list of sweeps.
 *
 *   jacobi     weight / a(i, i)
 *   l1         weight / the row's absolute sum, which converges for any weight below 2 on a definite matrix
 *   bounded    l1 with a large weight, but never more than 1 / a(i, i): as fast as tuned Jacobi, and as safe as l1
 *   chebyshev  a polynomial in A / diagonal that damps the upper part of its spectrum */
#include <math.h>

#include "dist/amg/amg.h"
#include "dist/multiply.h"
#include "kernels/steps.h"

enum {
    POWER_ITERATIONS = 15
};

/* The power method approaches from below, so its result is raised by this factor. */
static const double radius_margin = 1.1;

/* Chebyshev damps the eigenvalues above this fraction of the largest. */
static const double damped_fraction = 0.125;

/* level->weights is 1 / diagonal here. */
static double estimate_radius(Work *work, const Level *level, double bound)
{
    Layout *layout = level->a_pattern->row_layout;
    Vector x = vector_temporary(work, layout, level->a->type, 1), y = vector_temporary(work, layout, level->a->type, 1);
    double norm = 1, growth = 0;

    if (!work_agree(work))
        return bound;
    RUN_COLUMNS(work->device, x.type, random_vector, layout->count, 1, NULL, x.dense, layout->first);
    for (int i = 0; i < POWER_ITERATIONS && norm > 0; i++) {
        Vector next = y;

        matrix_apply_fused(
            level->a,
            &(Multiply){.columns = 1, .y = y.dense, .x = x.dense, .alpha = {1 / norm, 0}, .scale = level->weights},
            NULL);
        vector_norm(&y, &norm);
        growth = norm;
        y = x;
        x = next;
    }
    return growth > 0 ? fmin(bound, radius_margin * growth) : bound;
}

static void chebyshev_sweeps(Sweep *sweeps, int32_t count, double radius)
{
    double centre = radius * (1 + damped_fraction) / 2, half_width = radius - centre, rho = half_width / centre;

    sweeps[0] = (Sweep){0, 1 / centre};
    for (int32_t i = 1; i < count; i++) {
        double next = 1 / (2 * centre / half_width - rho);

        sweeps[i] = (Sweep){next * rho, 2 * next / half_width};
        rho = next;
    }
}

static void set_weights(Work *work, const Amg *amg, const Level *level, const Operator *a, double of_diagonal,
                        double of_sum)
{
    RUN_TYPED(work, amg->cycle_type, smoother_weights, a->rows.csr.rows, level->weights, a->diagonal, amg->setup_type,
              a->absolute_sums, of_diagonal, of_sum);
}

void smoother_prepare(Work *work, const Amg *amg, Level *level, Operator *a)
{
    const AmgOptions *options = &amg->options;

    level->weights = work_keep(work, &level->values, work_alloc(work, a->rows.csr.rows, scalar_size(amg->cycle_type)));
    for (int32_t i = 0; i < options->sweeps; i++)
        level->sweeps[i] = (Sweep){0, 1};
    if (options->smoother == SMOOTHER_CHEBYSHEV || options->aggregates) {
        set_weights(work, amg, level, a, 1, 0);
        if (work_ok(work) && level->kind != LEVEL_INVERTED)
            a->radius = estimate_radius(work, level, a->radius);
    }
    if (options->smoother == SMOOTHER_CHEBYSHEV)
        chebyshev_sweeps(level->sweeps, options->sweeps, a->radius);
    else if (options->smoother == SMOOTHER_JACOBI)
        set_weights(work, amg, level, a, options->weight ? options->weight : 2.0 / 3, 0);
    else if (options->smoother == SMOOTHER_L1)
        set_weights(work, amg, level, a, 0, options->weight ? options->weight : 1);
    else
        set_weights(work, amg, level, a, 1, options->weight ? options->weight : 1.7);
}
