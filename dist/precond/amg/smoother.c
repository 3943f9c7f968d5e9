/* The smoothers, each as a weight for every row and a list of sweeps.
 *
 *   jacobi     weight / a(i, i)
 *   l1         weight / the row's absolute sum, which converges for any weight below 2 on a definite matrix
 *   bounded    l1 with a large weight, but never more than 1 / a(i, i): as fast as tuned Jacobi, and as safe as l1
 *   chebyshev  a polynomial in A / diagonal that damps the upper part of its spectrum
 *   fsai       the same polynomial, with an approximate inverse in the place of 1 / diagonal; see factor.c */
#include <math.h>

#include "dist/ops/spectrum.h"
#include "dist/precond/amg/amg.h"
#include "kernels/steps.h"

enum {
    POWER_ITERATIONS = 15
};

/* Chebyshev damps the eigenvalues above this fraction of the largest. */
static const double damped_fraction = 0.125;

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

static void set_weights(Work *work, const Amg *amg, const Level *level, const LevelMatrix *a, double of_diagonal,
                        double of_sum)
{
    RUN_TYPED(work, amg->cycle_type, smoother_weights, a->rows.csr.rows, .weights = level->weights,
              .diagonal = a->diagonal, .diagonal_type = amg->setup_type, .absolute_sums = a->absolute_sums,
              .of_diagonal = of_diagonal, .of_sum = of_sum);
}

/* The absolute sum bounds the spectrum closely on a stencil, and loosely on a coarse level, whose rows have many terms.
 */
static double bounded_weight(const Amg *amg, const Level *level)
{
    return level == amg->levels ? 1.65 : 1.9;
}

void smoother_prepare(Work *work, const Amg *amg, Level *level, LevelMatrix *a)
{
    const AmgOptions *options = &amg->options;

    level->smoother = level == amg->levels ? options->finest_smoother : options->coarse_smoother;
    if (level->kind == LEVEL_INVERTED || level->kind == LEVEL_FACTORED)
        level->smoother = (Smoother){SMOOTHER_JACOBI, 1};

    SmootherKind kind = level->smoother.kind;

    level->weights = work_keep(work, &level->values, work_alloc(work, a->rows.csr.rows, scalar_size(amg->cycle_type)));
    for (int32_t i = 0; i < level->smoother.sweeps; i++)
        level->sweeps[i] = (Sweep){0, 1};
    if (kind == SMOOTHER_CHEBYSHEV || kind == SMOOTHER_FSAI || options->aggregates) {
        set_weights(work, amg, level, a, 1, 0);

        bool needs_radius =
            work_ok(work) && level->kind != LEVEL_INVERTED && (kind == SMOOTHER_CHEBYSHEV || options->aggregates);
        double estimate = needs_radius ? estimate_radius(work, level->a, level->weights, POWER_ITERATIONS) : 0;

        a->radius = estimate > 0 ? fmin(a->radius, estimate) : a->radius;
    }
    if (kind == SMOOTHER_CHEBYSHEV)
        chebyshev_sweeps(level->sweeps, level->smoother.sweeps, a->radius);
    else if (kind == SMOOTHER_FSAI)
        chebyshev_sweeps(level->sweeps, level->smoother.sweeps, factor_prepare(work, amg, level, a));
    else if (kind == SMOOTHER_JACOBI)
        set_weights(work, amg, level, a, options->weight ? options->weight : 2.0 / 3, 0);
    else if (kind == SMOOTHER_L1)
        set_weights(work, amg, level, a, 0, options->weight ? options->weight : 1);
    else
        set_weights(work, amg, level, a, 1, options->weight ? options->weight : bounded_weight(amg, level));
}
