/* Picks a file's reader, and gives its contents the shape that the caller wants. */
#include "client/cli/files/read.h"

#include <inttypes.h>

#include "client/cli/files/formats.h"
#include "client/cli/files/number.h"

/* Of a block that a file lists by entry, whose size the file's own length does not bound. */
static const int64_t SPARSE_BLOCK_LIMIT = INT64_C(1) << 32, SPARSE_BLOCK_COLUMNS = 1024;

static Status fail_unknown_format(Source *source, Error *err)
{
    Span rest = source->window;

    if (rest.begin == rest.end)
        return fail_at(source, 0, err, "the file is empty");
    return fail_at(source, 1, err,
                   "expected a banner such as '%%%%MatrixMarket matrix coordinate real general', but found '%s'; "
                   "a matrix is a Matrix Market, PETSc binary or .npy file",
                   excerpt(take_line(&rest)).text);
}

static Status read_contents(Source *source, Contents *out, Error *err)
{
    if (petsc_starts(source->window))
        return petsc_read(source, out, err);
    if (npy_starts(source->window))
        return npy_read(source, out, err);

    Status status = source_start_text(source, err);

    if (status != STATUS_OK)
        return status;
    if (matrix_market_starts(source->window))
        return matrix_market_read(source, out, err);
    return source->request->role == ROLE_MATRIX ? fail_unknown_format(source, err) : table_read(source, out, err);
}

static Status shape_as_vectors(Source *source, Contents *out, Error *err)
{
    int64_t rows = out->is_dense ? out->dense.rows : out->sparse.rows, length = source->request->length;
    int64_t cols = out->is_dense ? out->dense.cols : out->sparse.cols;
    bool is_row = rows == 1 && cols == length;
    Status status = STATUS_OK;
    const char *hint = cols == length       ? "; store each vector as a column"
                       : rows - 1 == length ? "; if the first row is a header or a count, remove it"
                                            : "";

    if (length >= 0 && rows != length && !is_row)
        return fail_at(source, 0, err,
                       "it holds %" PRId64 " x %" PRId64 " values, but the matrix needs %" PRId64 " rows%s", rows, cols,
                       length, hint);
    if (cols == 0 || (!out->is_dense && (rows > SPARSE_BLOCK_LIMIT / cols || (cols > SPARSE_BLOCK_COLUMNS && !is_row))))
        return fail_at(source, 0, err, "%" PRId64 " x %" PRId64 " is no size for a block of vectors", rows, cols);
    if (!out->is_dense)
        status = dense_from_sparse(&out->sparse, &out->dense, err);
    if (is_row)
        out->dense = (VectorBlock){cols, 1, out->dense.is_complex, out->dense.values};
    sparse_free(&out->sparse);
    out->is_dense = true;
    return status;
}

static Status shape_as_matrix(Contents *out, Error *err)
{
    Status status = out->is_dense ? sparse_from_dense(&out->dense, &out->sparse, err) : STATUS_OK;

    dense_free(&out->dense);
    out->is_dense = false;
    return status;
}

Status file_read(const FileRequest *request, Contents *out, Error *err)
{
    Source source;
    Status status = source_open(request, &source, err);

    *out = (Contents){0};
    if (status == STATUS_OK)
        status = read_contents(&source, out, err);
    if (status == STATUS_OK)
        status = stream_finish(source.stream, &out->has_rhs, err);
    if (status == STATUS_OK && request->role != ROLE_VALUES)
        status = request->role == ROLE_MATRIX ? shape_as_matrix(out, err) : shape_as_vectors(&source, out, err);
    source_close(&source);
    if (status != STATUS_OK)
        contents_free(out);
    return status;
}

void contents_free(Contents *contents)
{
    sparse_free(&contents->sparse);
    dense_free(&contents->dense);
    *contents = (Contents){0};
}
