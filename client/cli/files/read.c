/* Picks a file's reader, and gives its contents the shape that the caller wants. */
#include "client/cli/files/read.h"

#include "client/cli/files/formats/formats.h"

/* Of a block that a file lists by entry, whose size the file's own length does not bound. */
static const int64_t SPARSE_BLOCK_LIMIT = INT64_C(1) << 32, SPARSE_BLOCK_COLUMNS = 1024;

/* The first that knows the file's head reads it. */
static const FileFormat *const BINARY[] = {&npz_format, &npy_format, &petsc_format, &matlab_format};
static const FileFormat *const TEXT[] = {&matrix_market_format, &boeing_format, &petsc_text_format, &hypre_format};

static Status read_as(const FileFormat *format, Source *source, Contents *out)
{
    out->format = format->name;
    if (source->request->variable && !format->has_variables)
        return refuse(source, "%s has no variables; leave out ':%s'", format->name, source->request->variable);
    return format->read(source, out);
}

/* Text is checked as it is read, so that the message can name the line. */
static Status check_finite(const Source *source, const Array *a)
{
    for (int64_t i = 0; i < a->count; i++)
        if (!isfinite(value_at(a->values, a->is_complex, i).re) || !isfinite(value_at(a->values, a->is_complex, i).im))
            return refuse(source, "counting from 0, the value at [%" PRId64 ", %" PRId64 "] is not finite",
                          array_entry(a, i).row, array_entry(a, i).col);
    return STATUS_OK;
}

static Status read_contents(Source *source, Contents *out)
{
    for (size_t i = 0; i < COUNT_OF(BINARY); i++)
        if (BINARY[i]->starts(source))
            return read_as(BINARY[i], source, out) ? source->err->status : check_finite(source, &out->array);
    if (source_start_text(source))
        return source->err->status;
    for (size_t i = 0; i < COUNT_OF(TEXT); i++)
        if (TEXT[i]->starts(source))
            return read_as(TEXT[i], source, out);
    if (refuse_foreign(source))
        return STATUS_INVALID;
    if (!source->member && *source->passed)
        return refuse(source, "unpack the archive and name one of its files: %s", source->passed);
    return span_length(source->window) ? read_as(&table_format, source, out) : refuse(source, "the file is empty");
}

static Status shape_as_vectors(Source *source, Array *a)
{
    int64_t rows = a->rows, cols = a->cols, length = source->request->length;
    bool is_row = rows == 1 && cols == length;
    const char *hint = rows - 1 == length ? "; remove any row that is a header or a count, or a total" : "";

    if (length >= 0 && rows != length && !is_row)
        return refuse(source, "it holds %" PRId64 " x %" PRId64 " values, but the matrix needs %" PRId64 " rows%s",
                      rows, cols, length, cols == length ? "; store each vector as a column" : hint);
    if (cols == 0 || (!a->is_dense && (rows > SPARSE_BLOCK_LIMIT / cols || (cols > SPARSE_BLOCK_COLUMNS && !is_row))))
        return refuse(source, "%" PRId64 " x %" PRId64 " is no size for a block of vectors", rows, cols);
    if (!a->is_dense && !array_make_dense(a))
        return out_of_memory(source);
    a->rows = is_row ? cols : rows;
    a->cols = is_row ? 1 : cols;
    return STATUS_OK;
}

Status file_read(const FileRequest *request, Contents *out, Error *err)
{
    Source source;
    Status status = STATUS_OK;

    *out = (Contents){0};
    if (source_open(request, &source, err) || read_contents(&source, out) || source_finish(&source))
        status = err->status;
    else if (request->role != ROLE_MATRIX && request->role != ROLE_VALUES)
        status = shape_as_vectors(&source, &out->array);
    out->has_rhs |= source.has_rhs;
    source_close(&source);
    if (status != STATUS_OK)
        array_free(&out->array);
    return status;
}
