/* Reads PETSc's binary files: a chain of big-endian objects that record neither their index width nor their scalar
 * type. The first class id gives the width, and the place of the next object gives the scalar's size. */
#include <inttypes.h>
#include <math.h>

#include "client/cli/files/binary.h"
#include "client/cli/files/formats.h"

enum {
    VECTOR_CLASS = 1211214,
    MATRIX_CLASS = 1211216,
    LAST_CLASS = 1211223, /* index sets, bags and the like lie between */
    DENSE_FORMAT = -1,
    EVIDENCE_NEEDED = 8,
};

typedef struct {
    Source *source;
    int width; /* of an index */
    ScalarType type;
} PetscReader;

static bool is_class(int64_t id)
{
    return id == VECTOR_CLASS || id == MATRIX_CLASS;
}

static int index_width(Span head)
{
    for (size_t width = 4; width <= 8 && width <= span_length(head); width += 4)
        if (is_class(load_signed(head.begin, (int)width, true)))
            return (int)width;
    return 0;
}

bool petsc_starts(Span head)
{
    return index_width(head) != 0;
}

/* Makes the window hold `count` items. */
static Status require(PetscReader *reader, int64_t count, size_t size, const char *what, Error *err)
{
    size_t bytes = 0;

    if (count < 0 || __builtin_mul_overflow(count, size, &bytes))
        return fail_at(reader->source, 0, err, "the PETSc file claims an impossible number of %s", what);

    Status status = source_fill(reader->source, bytes, err);

    if (status == STATUS_OK && span_length(reader->source->window) < bytes)
        return fail_at(reader->source, 0, err, "the PETSc file ends inside its %s", what);
    return status;
}

static int64_t take_index(PetscReader *reader)
{
    reader->source->window.begin += reader->width;
    return load_signed(reader->source->window.begin - reader->width, reader->width, true);
}

/* Whether `count` scalars of this size are followed by the end of the file, or by another object. */
static bool fits_size(const PetscReader *reader, int64_t count, size_t size)
{
    Span window = reader->source->window;
    size_t end = (size_t)count * size;

    if (end + reader->width > span_length(window))
        return end == span_length(window);

    int64_t id = load_signed(window.begin + end, reader->width, true);

    return id >= VECTOR_CLASS && id <= LAST_CLASS;
}

/* The low half of a double is zero or noise. Many different low halves that are all modest floats betray c64. */
static bool looks_like_c64(const char *bytes, int64_t count)
{
    double seen[EVIDENCE_NEEDED];
    int different = 0;

    for (int64_t i = 0; i < count; i++) {
        double half = fabs(load_real(bytes + 8 * i + 4, 4, true));
        bool is_new = half != 0 && different < EVIDENCE_NEEDED;

        if (half != 0 && !(half > 0x1p-40 && half < 0x1p24))
            return false;
        for (int k = 0; k < different && is_new; k++)
            is_new = seen[k] != half;
        if (is_new)
            seen[different++] = half;
    }
    return different == EVIDENCE_NEEDED;
}

/* The window starts at the first object's `count` values. */
static Status find_scalar_type(PetscReader *reader, int64_t count, Error *err)
{
    static const ScalarType candidates[] = {SCALAR_F64, SCALAR_C128, SCALAR_F32, SCALAR_C64};
    const char *given = reader->source->request->petsc_scalar;
    Status status = require(reader, count, sizeof(float), "values", err);

    if (status == STATUS_OK)
        status = source_fill(reader->source, 16 * (size_t)count + 16, err);
    for (size_t i = 0; i < COUNT_OF(candidates) && status == STATUS_OK; i++) {
        reader->type = candidates[i];
        if ((given && strcmp(given, scalar_name(reader->type)) != 0)
            || !fits_size(reader, count, scalar_size(reader->type)))
            continue;
        if (!given && reader->type == SCALAR_F64 && looks_like_c64(reader->source->window.begin, count))
            reader->type = SCALAR_C64;
        return STATUS_OK;
    }
    if (status != STATUS_OK)
        return status;
    return fail_at(reader->source, 0, err,
                   "the PETSc file's length does not fit %" PRId64 " values of type %s; it may be cut short", count,
                   given ? given : "f32, f64, c64 or c128");
}

static Status take_values(PetscReader *reader, int64_t count, double *values, Error *err)
{
    int size = scalar_is_single(reader->type) ? 4 : 8, parts = scalar_is_complex(reader->type) ? 2 : 1;

    for (int64_t i = 0; i < count * parts; i++) {
        values[i] = load_real(reader->source->window.begin + i * size, size, true);
        if (!isfinite(values[i]))
            return fail_at(reader->source, 0, err, "value %" PRId64 " (counting from 0) is not finite", i / parts);
    }
    reader->source->window.begin += count * parts * size;
    return STATUS_OK;
}

static Status read_rows(PetscReader *reader, int64_t count, Sparse *a, Error *err)
{
    Status status = require(reader, a->rows + count, reader->width, "row lengths and column indices", err);

    if (status != STATUS_OK || (status = sparse_reserve(a, count, err)))
        return status;
    for (int64_t row = 0; row < a->rows; row++) {
        int64_t length = take_index(reader);

        if (length < 0 || length > count - a->count)
            return fail_at(reader->source, 0, err, "row %" PRId64 " has the impossible length %" PRId64, row, length);
        while (length-- > 0)
            sparse_set_index(a, a->row_indices, a->count++, row);
    }
    if (a->count != count)
        return fail_at(reader->source, 0, err, "the rows hold %" PRId64 " entries, but the header declares %" PRId64,
                       a->count, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t col = take_index(reader);

        if (col < 0 || col >= a->cols)
            return fail_at(reader->source, 0, err, "entry %" PRId64 " has column %" PRId64 ", outside 0 to %" PRId64, i,
                           col, a->cols - 1);
        sparse_set_index(a, a->col_indices, i, col);
    }
    return STATUS_OK;
}

/* A dense matrix is stored row after row. */
static Status place_dense_entries(PetscReader *reader, Sparse *a, Error *err)
{
    int64_t count = 0;
    Status status = require(reader, __builtin_mul_overflow(a->rows, a->cols, &count) ? -1 : count, 4, "values", err);

    if (status == STATUS_OK)
        status = sparse_reserve(a, count, err);
    while (status == STATUS_OK && a->count < count)
        sparse_append(a, a->count / a->cols, a->count % a->cols, (Number){0, 0});
    return status;
}

static Status read_matrix(PetscReader *reader, Sparse *a, Error *err)
{
    Status status = require(reader, 3, reader->width, "header", err);

    if (status != STATUS_OK)
        return status;
    a->rows = take_index(reader);
    a->cols = take_index(reader);
    int64_t count = take_index(reader);

    if (a->rows < 0 || a->cols < 0 || count < DENSE_FORMAT || a->rows > INT64_MAX / 4 || count > INT64_MAX / 4)
        return fail_at(reader->source, 0, err, "the PETSc header has a size that is negative or too large");
    status = count == DENSE_FORMAT ? place_dense_entries(reader, a, err) : read_rows(reader, count, a, err);
    if (status != STATUS_OK || (status = find_scalar_type(reader, a->count, err)))
        return status;
    a->is_complex = scalar_is_complex(reader->type);
    status = sparse_reserve(a, a->count, err);
    return status == STATUS_OK ? take_values(reader, a->count, a->values, err) : status;
}

static Status read_vector(PetscReader *reader, bool is_first, VectorBlock *vector, Error *err)
{
    Status status = require(reader, 1, reader->width, "vector", err);
    int64_t length = status == STATUS_OK ? take_index(reader) : 0;

    dense_free(vector);
    if (status != STATUS_OK || (is_first && (status = find_scalar_type(reader, length, err)))
        || (status = require(reader, length, scalar_size(reader->type), "vector", err))
        || (status = dense_create(length, 1, scalar_is_complex(reader->type), vector, err)))
        return status;
    return take_values(reader, length, vector->values, err);
}

/* Whether the next object is a vector of this length. */
static bool vector_follows(const PetscReader *reader, int64_t length)
{
    Span window = reader->source->window;

    return span_length(window) >= 2 * (size_t)reader->width
           && load_signed(window.begin, reader->width, true) == VECTOR_CLASS
           && load_signed(window.begin + reader->width, reader->width, true) == length;
}

Status petsc_read(Source *source, Contents *out, Error *err)
{
    PetscReader reader = {source, index_width(source->window), SCALAR_F64};
    Role role = source->request->role;
    int wanted = role == ROLE_GUESS ? 2 : role == ROLE_VECTOR;

    out->is_dense = take_index(&reader) == VECTOR_CLASS;
    if (out->is_dense)
        return read_vector(&reader, true, &out->dense, err);

    Status status = read_matrix(&reader, &out->sparse, err);
    int64_t lengths[2] = {out->sparse.rows, out->sparse.cols};

    out->has_rhs = status == STATUS_OK && vector_follows(&reader, lengths[0]);
    if (!out->has_rhs && lengths[0] > lengths[1]) /* a block of vectors is stored as a tall matrix */
        return status;
    for (int i = 0; i < wanted && status == STATUS_OK; i++) {
        if ((status = source_fill(source, 2 * (size_t)reader.width, err)))
            return status;
        if (!vector_follows(&reader, lengths[i]))
            return fail_at(source, 0, err, "no %s follows the matrix", i ? "initial guess" : "right-hand side");
        take_index(&reader);
        status = read_vector(&reader, false, &out->dense, err);
        out->is_dense = true;
    }
    return status;
}
