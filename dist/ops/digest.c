/* A digest is the sum of the entries' hashes modulo 2^64, so the order in which they are added does not matter. */
#include "dist/ops/digest.h"

#include "kernels/steps.h"

/* Collective. Ends the Work. The ranks' sums travel as two halves, so that adding them cannot overflow. */
static Status add_rows(Work *work, const uint64_t *row_digests, int32_t rows, uint64_t *digest)
{
    const uint64_t *host = work_download(work, row_digests, rows, sizeof *host);
    uint64_t own = 0;

    for (int32_t row = 0; work_ok(work) && row < rows; row++)
        own += host[row];

    uint64_t high = (uint64_t)work_sum(work, (int64_t)(own >> 32));
    uint64_t low = (uint64_t)work_sum(work, (int64_t)(own & UINT32_MAX));

    *digest = (high << 32) + low;
    return work_finish(work);
}

Status matrix_digest(const Matrix *matrix, uint64_t *digest, Error *err)
{
    const Layout *layout = matrix->pattern->row_layout, *columns = matrix->pattern->column_layout;
    Work work = work_begin(layout->group, err);
    Rows rows = matrix_rows(&work, matrix);
    uint64_t *digests = work_alloc(&work, layout->count, sizeof *digests);

    RUN_TYPED(&work, matrix->type, digest_sparse_rows, layout->count, .digests = digests, .csr = rows.csr,
              .ghosts = rows.ghosts.global, .first_row = layout->first, .first_column = columns->first,
              .owned = columns->count);
    return add_rows(&work, digests, layout->count, digest);
}

Status vector_digest(const Vector *vector, uint64_t *digest, Error *err)
{
    const Layout *layout = vector->layout;
    Work work = work_begin(layout->group, err);
    uint64_t *digests = work_alloc(&work, layout->count, sizeof *digests);

    RUN_TYPED(&work, vector->type, digest_dense_rows, layout->count, .digests = digests, .x = vector->dense,
              .first_row = layout->first, .columns = vector->columns);
    return add_rows(&work, digests, layout->count, digest);
}
