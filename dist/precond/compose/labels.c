/* Labels the rows of a matrix with their fields, and finds the field that is a pressure. */
#include "dist/precond/compose/labels.h"

#include "dist/ops/nodes.h"

#include <math.h>

/* The mean of |sum a_ij| / sum |a_ij| over one field's columns is 0 for pure diffusion, and 1 for pure storage. */
static const double ELLIPTIC_LOAD = 0.1, LOAD_GAP = 3;

static int32_t *given_labels(Work *work, const PrecondInput *input, const Rows *rows)
{
    int32_t *labels = work_alloc(work, rows->csr.columns, sizeof *labels), *marker = search_begin(work);

    RUN_TYPED(work, rows->type, read_labels, rows->csr.rows, .labels = labels, .values = input->fields->dense.data,
              .first_bad = marker);
    int32_t local = search_result(work, marker);
    int64_t row = first_faulty_row(work, input, local < 0 ? -1 : rows->row_layout->first + local);

    if (row >= 0)
        work_fail(work, STATUS_INVALID,
                  "the field of row %lld (counting from 0) must be labelled with a whole number from 0 to %d",
                  (long long)row, LARGEST_LABEL);
    halo_fill(work, &input->matrix->pattern->halo, labels, sizeof *labels);
    return labels;
}

/* 1 for the rows without a positive diagonal, and 0 for the others. */
static int32_t *constraint_labels(Work *work, const Matrix *a, const Rows *rows)
{
    int32_t *labels = work_alloc(work, rows->csr.columns, sizeof *labels);
    const void *diagonal = matrix_diagonal_values(work, a);

    RUN_TYPED(work, a->type, flag_constraints, rows->csr.rows, .flags = labels, .diagonal = diagonal,
              .inverted = false);
    halo_fill(work, &a->pattern->halo, labels, sizeof *labels);
    return labels;
}

static void list_values(Work *work, Labels *labels, int32_t rows)
{
    for (int32_t last = -1; labels->of_column; labels->values[labels->count++] = last) {
        int32_t *cell = search_begin(work);

        RUN(work, find_next_label, rows, .labels = labels->of_column, .last = last, .next = cell);
        int64_t next = work_read(work, cell, 0);

        if (!work_agree(work))
            return;
        comm_minimum(work->group, &next, 1);
        if (next == INT32_MAX)
            return;
        if (labels->count == FIELD_LIMIT) {
            work_fail(work, STATUS_LIMIT, "split takes at most %d fields; give fewer labels, or a smaller block size",
                      FIELD_LIMIT);
            return;
        }
        last = (int32_t)next;
    }
}

static Labels node_labels(Work *work, const Matrix *a, const Rows *rows, int32_t block_size)
{
    Nodes nodes = block_size > 1 ? nodes_interleaved(work, rows->row_layout, &rows->ghosts, block_size)
                                 : nodes_find(work, rows, &a->pattern->halo);

    return (Labels){.of_column = nodes.unknown, .leader = nodes.leader};
}

Labels labels_find(Work *work, const PrecondInput *input, const Rows *rows)
{
    const Diagnosis *d = input->diagnosis;
    Labels labels = node_labels(work, input->matrix, rows, input->block_size);
    bool is_saddle = d->zero_diagonals > d->empty_rows || (d->negative_diagonals > 0 && !labels.leader);

    if (input->fields)
        labels.of_column = given_labels(work, input, rows);
    else if (input->block_size == 1 && is_saddle)
        labels = (Labels){.of_column = constraint_labels(work, input->matrix, rows)};
    else if (!labels.leader)
        work_fail(work, STATUS_NOT_SOLVED,
                  "split: the matrix shows neither nodes nor constraints. Give --block-size or --fields");
    list_values(work, &labels, rows->csr.rows);
    return labels;
}

EllipticField labels_elliptic_field(Work *work, const Labels *labels, const Rows *rows)
{
    double least = 2, second = 0;
    int32_t index = 0;

    for (int32_t k = 0; k < labels->count && work_agree(work); k++) {
        Number sums[2];

        REDUCE_TO_HOST(work->group, rows->type, sum_field_loads, rows->csr.rows, 1, sums, .csr = rows->csr,
                       .labels = labels->of_column, .label = labels->values[k]);
        double load = sums[1].re > 0 ? sums[0].re / sums[1].re : 1;

        second = load < least ? least : fmin(second, load);
        index = load < least ? k : index;
        least = fmin(least, load);
    }
    return (EllipticField){index, labels->count > 1 && least < ELLIPTIC_LOAD
                                      && second > fmax(ELLIPTIC_LOAD, LOAD_GAP * least)};
}

bool matrix_has_pressure(const Matrix *a, int32_t block_size)
{
    Error unused;
    Work work = work_begin(a->pattern->group, &unused);
    Rows rows = matrix_rows(&work, a);
    Labels labels = work_agree(&work) ? node_labels(&work, a, &rows, block_size) : (Labels){0};

    list_values(&work, &labels, rows.csr.rows);
    bool found = labels.count <= LARGEST_DECOUPLED_NODE && labels_elliptic_field(&work, &labels, &rows).stands_out;

    return work_finish(&work) == STATUS_OK && found;
}
