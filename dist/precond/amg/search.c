/* Finds near-null vectors from the matrix itself.
 *
 * A slender body's lowest modes bend and twist it, so within an aggregate they are the rotations that the constants of
 * each unknown lack. They are found by LOBPCG (Knyazev, 2001) on A x = value diag(A) x, with the constants' hierarchy
 * as its preconditioner. That and a second hierarchy cost about 100 iterations, so a probe first tells whether the
 * constants leave enough to gain. */
#include "dist/comm/reduce.h"
#include "dist/linear/multiply.h"
#include "dist/precond/amg/amg.h"
#include "dist/precond/amg/eigen.h"

#include <math.h>

enum {
    PROBE_STEPS = 6,
    MOST_ITERATIONS = 30
};

/* The condition number that the probe must find, and the fall of the eigenvalues at which the search ends. */
static const double poor_condition = 30, settled_fall = 1.03;
static const double negligible_value = 1e-13;

static Vector block_of(const Search *search, const Vector *basis, int32_t block)
{
    return vector_columns(basis, block * search->width, search->width);
}

static int32_t rotations(const Amg *amg)
{
    return amg->levels[0].nodes.block == 2 ? 1 : 3;
}

void search_drop(Amg *amg)
{
    holdings_release(amg->input->group->device, &amg->search.holdings);
    amg->search = (Search){0};
}

/* The corrections are the cycle's answer to the loads that wait in their products' place. */
static void correct(Amg *amg)
{
    Vector corrections = block_of(&amg->search, &amg->search.basis, 1),
           loads = block_of(&amg->search, &amg->search.product, 1);

    cycle_apply(amg, false, &loads, &corrections);
}

/* An upper bound on the lowest eigenvalue of M^-1 A, from the Lanczos matrix of a few steps of CG; or 1 if those solve
 * the load r quickly. It overwrites all three vectors. */
static double lowest_by_cg(const Amg *amg, const Vector *r, Vector *z, const Vector *p)
{
    Small lanczos = {0}, vectors;
    double values[SMALL_SIZE] = {1}, alpha = 1, last = 0, first = 0;

    for (int i = 0; i < PROBE_STEPS; i++) {
        Number rz, curvature;

        cycle_apply(amg, false, r, z);
        vector_dot(r, z, &rz);
        first = i ? first : rz.re;
        if (!(rz.re / first > 0.1))
            return 1;

        double beta = i ? rz.re / last : 0;

        vector_axpby(p, (Number){1, 0}, z, (Number){beta, 0});
        matrix_apply(amg->matrix, p, z);
        vector_dot(p, z, &curvature);
        lanczos.at[i][i] = curvature.re / rz.re + beta / alpha;
        if (i > 0)
            lanczos.at[i][i - 1] = lanczos.at[i - 1][i] = sqrt(beta) / alpha;
        lanczos.size++;
        last = rz.re;
        alpha = rz.re / curvature.re;
        vector_axpby(r, (Number){-alpha, 0}, z, (Number){1, 0});
    }
    small_eigenpairs(lanczos, values, &vectors);
    return values[0];
}

/* Whether the cycle is poor on a smooth load. */
static bool lacks_smooth_modes(Work *work, Amg *amg)
{
    Layout *layout = amg->matrix->pattern->row_layout;
    const double *diagonal = matrix_diagonal_values(work, amg->matrix);
    Vector r = vector_temporary(work, layout, SCALAR_F64, 1), z = vector_temporary(work, layout, SCALAR_F64, 1),
           p = vector_temporary(work, layout, SCALAR_F64, 1);

    cycle_reserve(work, amg, 1);
    if (!work_ok(work))
        return false;
    RUN_COLUMNS(work->device, SCALAR_F64, random_loads, layout->count, 1, NULL, .y = r.dense, .diagonal = diagonal,
                .first = layout->first);
    cycle_apply(amg, false, &r, &z);
    RUN_COLUMNS(work->device, SCALAR_F64, eigen_residuals, layout->count, 1, NULL, .y = r.dense, .x = z.dense,
                .diagonal = diagonal);

    double lowest = lowest_by_cg(amg, &r, &z, &p);

    return lowest > 0 && lowest < 1 / poor_condition;
}

/* Two steps of inverse iteration on random loads. */
static void begin(Work *work, Amg *amg)
{
    const Matrix *a = amg->matrix;
    Layout *layout = a->pattern->row_layout;
    Search *search = &amg->search;
    int32_t width = rotations(amg) == 1 ? 3 : SEARCH_WIDTH;

    search->width = width;
    search->diagonal = work_keep(work, &search->holdings, matrix_diagonal_values(work, a));
    search->basis = vector_keep(work, &search->holdings, vector_temporary(work, layout, SCALAR_F64, 3 * width));
    search->product = vector_keep(work, &search->holdings, vector_temporary(work, layout, SCALAR_F64, 3 * width));
    cycle_reserve(work, amg, width);
    if (!work_ok(work))
        return;

    Dense corrections = block_of(search, &search->basis, 1).dense, loads = block_of(search, &search->product, 1).dense;

    vector_fill(&search->basis, (Number){0, 0});
    vector_fill(&search->product, (Number){0, 0});
    RUN_COLUMNS(work->device, SCALAR_F64, random_loads, layout->count, width, NULL, .y = loads,
                .diagonal = search->diagonal, .first = layout->first);
    correct(amg);
    RUN_COLUMNS(work->device, SCALAR_F64, eigen_residuals, layout->count, width, NULL, .y = loads, .x = corrections,
                .diagonal = search->diagonal);
}

static void project(Work *work, const Amg *amg, Small *stiffness, Small *mass)
{
    const Search *search = &amg->search;
    Number sums[SEARCH_BASIS][GRAM_RUNS][2][GRAM_RUN];

    stiffness->size = mass->size = search->basis.columns;
    REDUCE_TO_HOST(work->group, SCALAR_F64, gram_matrices, search->basis.layout->count, mass->size * GRAM_RUNS,
                   (Number *)sums, .basis = search->basis.dense, .product = search->product.dense,
                   .diagonal = search->diagonal);
    for (int i = 0; i < mass->size; i++) {
        for (int j = 0; j <= i; j++) {
            stiffness->at[i][j] = stiffness->at[j][i] = amg->sign * sums[i][j / GRAM_RUN][0][j % GRAM_RUN].re;
            mass->at[i][j] = mass->at[j][i] = amg->sign * sums[i][j / GRAM_RUN][1][j % GRAM_RUN].re;
        }
    }
}

/* One iteration. False if the basis has collapsed, or the matrix is not semidefinite. */
static bool iterate(Work *work, Amg *amg)
{
    Search *search = &amg->search;
    int32_t width = search->width, rows = search->basis.layout->count;
    Vector corrections = block_of(search, &search->basis, 1), loads = block_of(search, &search->product, 1);
    Small stiffness, mass, vectors;
    double values[SMALL_SIZE], factors[SEARCH_WIDTH * SEARCH_BASIS];
    struct eigen_residuals residuals = {loads.dense, search->basis.dense, search->product.dense, search->diagonal, {0}};

    if (!work_agree(work))
        return false;
    correct(amg);
    matrix_apply(amg->matrix, &corrections, &loads);
    project(work, amg, &stiffness, &mass);
    if (small_pencil(&stiffness, &mass, values, &vectors) < width || !(values[0] > -negligible_value))
        return false;
    search->fall = search->iterations ? 1 : INFINITY;
    for (int32_t i = 0; i < width; i++) {
        if (i < rotations(amg))
            search->fall = fmax(search->fall, search->values[i] / fmax(values[i], negligible_value));
        search->values[i] = residuals.values[i] = values[i];
        for (int32_t j = 0; j < 3 * width; j++)
            factors[3 * width * i + j] = vectors.at[i][j];
    }

    const double *uploaded = work_upload(work, factors, (int64_t)3 * width * width, sizeof *factors);

    RUN(work, combine_basis, rows, .basis = search->basis.dense, .factors = uploaded, .width = width);
    RUN(work, combine_basis, rows, .basis = search->product.dense, .factors = uploaded, .width = width);
    step_launch(work->device, SCALAR_F64, STEP_eigen_residuals, &(Launch){.count = rows, .columns = width}, &residuals,
                sizeof residuals);
    search->iterations++;
    return true;
}

/* The hierarchy starts again, from the constants and the lowest modes. Each aggregate picks the modes that turn it most
 * for their energy. */
static void adopt(Work *work, Amg *amg)
{
    Level *finest = amg->levels;
    const Search *search = &amg->search;
    Vector constants = finest->modes;
    Vector modes = vector_temporary(work, constants.layout, SCALAR_F64, constants.columns + search->width);

    if (!work_ok(work))
        return;

    Vector head = vector_columns(&modes, 0, constants.columns);
    struct unscale_vectors found = {
        dense_from_column(modes.dense, SCALAR_F64, constants.columns), search->basis.dense, amg->scale, {0}};

    vector_copy(&head, &constants);
    for (int32_t i = 0; i < search->width; i++)
        found.factors[i] = 1 / sqrt(fmax(search->values[i], negligible_value));
    step_launch(work->device, SCALAR_F64, STEP_unscale_vectors,
                &(Launch){.count = modes.layout->count, .columns = search->width}, &found, sizeof found);
    amg->coarse_block += rotations(amg);
    hierarchy_drop_values(amg);
    hierarchy_drop_coarsening(amg);
    finest->modes = vector_keep(work, &finest->inherited, modes);
}

bool search_is_due(const Amg *amg)
{
    const Level *finest = amg->levels;

    return amg->options.searches && !amg->has_searched && amg->options.aggregates && !amg->has_given_modes
           && finest->nodes.block > 1 && finest->modes.columns + SEARCH_WIDTH <= MAX_MODES && amg->depth > 1
           && amg->matrix->type == SCALAR_F64 && amg->diagnosis.hermitian && amg->sign != 0;
}

void search_advance(Work *work, Amg *amg)
{
    Search *search = &amg->search;

    if (search->width == 0 && lacks_smooth_modes(work, amg)) {
        begin(work, amg);
        return;
    }
    if (search->width > 0 && iterate(work, amg)) {
        if (search->fall > settled_fall && search->iterations < MOST_ITERATIONS)
            return;
        adopt(work, amg);
    }
    search_drop(amg);
    amg->has_searched = true;
}
