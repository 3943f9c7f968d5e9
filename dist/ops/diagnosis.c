/* Inspects a matrix in a few passes on the device. */
#include "dist/ops/diagnosis.h"

#include "dist/comm/reduce.h"
#include "dist/host/download.h"
#include "dist/linear/multiply.h"
#include "dist/ops/subdomain.h"

enum {
    STRUCTURAL_SEARCH_LIMIT = 500000 /* entries */
};

static Matrix *matrix_magnitudes(Work *work, const Matrix *a)
{
    Matrix *magnitudes = matrix_allocate(work, a->pattern, a->type);

    if (work_ok(work))
        RUN_COLUMNS(work->device, a->type, take_magnitudes, a->pattern->stored, 1, NULL, .y = {magnitudes->values, 0},
                    .x = {a->values, 0});
    return magnitudes;
}

/* The 1-norm of each row. */
static Vector row_norms(Work *work, const Matrix *a)
{
    Vector norms = vector_temporary(work, a->pattern->row_layout, a->type, 1);
    Vector ones = vector_temporary(work, a->pattern->column_layout, a->type, 1);
    Matrix *magnitudes = matrix_magnitudes(work, a);

    if (work_agree(work)) {
        vector_fill(&ones, (Number){1, 0});
        matrix_apply(magnitudes, &ones, &norms);
    }
    matrix_release(magnitudes);
    work_free(work, ones.dense.data);
    return norms;
}

/* For real random u and v, the mean square of u'Av - v'Au is |A - A'|^2 times that of one product of their entries. */
static void measure_symmetry(const Matrix *a, const Vector *probes, const Vector *images, const void *norms,
                             Diagnosis *d)
{
    Number products[2 * PROBE_COUNT + 1];
    double transposed = 0, adjoint = 0, tolerance = scalar_is_single(a->type) ? 2e-6 : 1e-13;

    REDUCE_TO_HOST(a->pattern->group, a->type, probe_products, probes->layout->count, 1, products,
                   .probes = probes->dense, .images = images->dense, .norms = norms);
    for (const Number *p = products; p < products + 2 * PROBE_COUNT; p += 2) {
        transposed = hypot(transposed, hypot(p[0].re - p[1].re, p[0].im - p[1].im));
        adjoint = hypot(adjoint, hypot(p[0].re - p[1].re, p[0].im + p[1].im));
    }
    /* A probe's entries have a mean square of 1/3. */
    double size = 2 * sqrt(PROBE_COUNT * products[2 * PROBE_COUNT].re / 3);

    d->symmetric = transposed <= tolerance * size;
    d->hermitian = adjoint <= tolerance * size;
    d->asymmetry = d->hermitian ? 0 : fmin(1, adjoint / size);
}

/* Returns the sum of each row. */
static const void *probe(Work *work, const Matrix *a, const Vector *norms, Diagnosis *d)
{
    Layout *layout = a->pattern->row_layout;
    Vector probes = vector_temporary(work, layout, a->type, PROBE_COUNT + 1);
    Vector images = vector_temporary(work, layout, a->type, PROBE_COUNT + 1);

    if (!work_agree(work))
        return NULL;
    RUN_COLUMNS(work->device, a->type, fill_probes, layout->count, probes.columns, NULL, .probes = probes.dense,
                .norms = norms->dense.data, .first = layout->first);
    matrix_apply(a, &probes, &images);
    measure_symmetry(a, &probes, &images, norms->dense.data, d);
    work_free(work, probes.dense.data);
    return images.dense.data;
}

static void tally(const Matrix *a, RowMeasures rows, Diagnosis *d)
{
    Group *group = a->pattern->group;
    const Layout *layout = a->pattern->row_layout;
    Number sums[TALLY_COUNT], extremes[3], squares;

    REDUCE_TO_HOST(group, a->type, tally_rows, layout->count, 1, sums, .rows = rows);
    REDUCE_TO_HOST(group, a->type, row_extremes, layout->count, 1, extremes, .rows = rows);
    d->zero_diagonals = d->square ? (int64_t)sums[TALLY_ZERO_DIAGONALS].re : 0;
    d->negative_diagonals = (int64_t)sums[TALLY_NEGATIVE_DIAGONALS].re;
    d->complex_diagonals = (int64_t)sums[TALLY_COMPLEX_DIAGONALS].re;
    d->dominant_rows = (int64_t)sums[TALLY_DOMINANT_ROWS].re;
    d->empty_rows = (int64_t)sums[TALLY_EMPTY_ROWS].re;
    d->zero_row_sums = d->square && layout->size > 0 && sums[TALLY_NONZERO_SUMS].re == 0;
    d->row_sum_ratio = extremes[0].re > 0 ? sums[TALLY_SUM_OF_SUMS].re / sums[TALLY_SUM_OF_NORMS].re : 0;
    d->largest_row = extremes[0].re;
    d->smallest_row = extremes[1].re > 0 ? 1 / extremes[1].re : 0;
    d->dominance = extremes[2].re;
    d->structural_rank = d->square && d->zero_diagonals == 0 ? layout->size : -1;

    double unit = fmax(d->largest_row, DBL_MIN);

    REDUCE_TO_HOST(group, a->type, scaled_squares, a->pattern->stored, 1, &squares, .x = {a->values, 0},
                   .scale = 1 / unit);
    d->frobenius_norm = unit * sqrt(squares.re);
}

Vector diagnose_rows(Work *work, const Matrix *a, Diagnosis *out)
{
    Work inner = work_nested(work);
    Vector norms = row_norms(&inner, a);
    RowMeasures rows = {.norms = norms.dense.data};

    *out = (Diagnosis){.square = a->pattern->row_layout->size == a->pattern->column_layout->size, .asymmetry = 1};
    if (out->square) {
        rows.sums = probe(&inner, a, &norms, out);
        rows.diagonal = matrix_diagonal_values(&inner, a);
    }
    if (work_agree(&inner))
        tally(a, rows, out);
    work_keep(&inner, &work->temporaries, norms.dense.data);
    work_return(work, &inner);
    return norms;
}

Status diagnose(const Matrix *a, Diagnosis *out, Error *err)
{
    Work work = work_begin(a->pattern->group, err);

    diagnose_rows(&work, a, out);
    return work_finish(&work);
}

Status diagnose_structure(const Matrix *a, Diagnosis *diagnosis, Error *err)
{
    if (!diagnosis->square || diagnosis->structural_rank >= 0 || a->pattern->entries > STRUCTURAL_SEARCH_LIMIT
        || a->pattern->row_layout->size > STRUCTURAL_SEARCH_LIMIT)
        return STATUS_OK;
    Work work = work_begin(a->pattern->group, err);
    Holdings holdings = {0};
    Task task = {0};
    Subdomain whole = subdomain_create(&work, &holdings, a, OVERLAP_WHOLE);
    Csr piece = subdomain_matrix(&work, &whole, a);
    HostCsr host = host_csr_download(&work, &task, &piece, a->type, true, false);
    int32_t rank = work_ok(&work) ? host_structural_rank(&task, &host) : 0;

    work_adopt_task(&work, &task);
    task_clear(&task);
    holdings_release(work.device, &holdings);
    diagnosis->structural_rank = work_sum(&work, rank);
    return work_finish(&work);
}
