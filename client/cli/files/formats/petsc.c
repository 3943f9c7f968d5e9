/* Reads PETSc's binary files: a chain of big-endian objects that record neither their index width nor their scalar
 * type. The first class id gives the width, and the place of the next object gives the scalar's size. */
#include <stdlib.h>

#include "client/cli/files/formats/formats.h"

enum {
    VECTOR_CLASS = 1211214,
    MATRIX_CLASS = 1211216,
    LAST_CLASS = 1211223, /* index sets, bags and the like lie between */
    DENSE_FORMAT = -1,
    EVIDENCE_NEEDED = 8,
};

typedef struct {
    Source *source;
    int width;         /* of an index */
    const char *known; /* the scalar type's name, once it is given or found */
    ScalarType type;
} PetscReader;

/* The index that starts at this byte of the window, or 0 beyond its end. */
static int64_t index_at(const PetscReader *reader, int64_t offset)
{
    Span window = reader->source->window;

    if (offset + reader->width > window.end - window.begin)
        return 0;
    return (int64_t)fmin(load_part((Scalars){window.begin + offset, 'i', reader->width, true}, 0), 0x1p56);
}

static bool starts(const Source *source)
{
    const char *head = source->window.begin;
    uint64_t id = load_unsigned(head, load_unsigned(head, 4, true) ? 4 : 8, true);

    return id == VECTOR_CLASS || id == MATRIX_CLASS;
}

/* Tells c64 from f64, whose low half is zero or noise. Little noise looks like an imaginary part, and a short decimal
 * is f64. Where all low halves are zero, a doubt comes from a single's 1, from its last bits, or from singles that are
 * all whole numbers or powers of two, unless a double's 1 is there. */
static Status tell_eight_bytes(PetscReader *reader, const char *bytes, int64_t count)
{
    double seen[EVIDENCE_NEEDED];
    int64_t different = 0, modest = 0, noisy = 0;
    bool has_single = false, has_one = false, has_decimal = false, are_round = true, differ = false;

    for (int64_t i = 0; i < count; i++) {
        Number halves = load_scalar((Scalars){bytes, 'c', 4, true}, i);
        double whole = load_part((Scalars){bytes, 'f', 8, true}, i), re = fabs(halves.re), im = fabs(halves.im);
        bool is_modest = im > 0x1p-40 * fmin(re ? re : 1, 1) && im < fmax(0x1p24, 0x1p10 * re);
        char digits[32];

        has_single |= re == 1 || (bytes[8 * i + 3] & 15 && whole != floor(whole));
        has_one |= fabs(whole) == 1;
        are_round &= re == floor(re) || frexp(re, &(int){0}) == 0.5;
        differ |= halves.re != whole;
        modest += is_modest;
        noisy += !is_modest && im != 0;
        if (is_modest && different < EVIDENCE_NEEDED && !memmem(seen, different * sizeof im, &im, sizeof im)) {
            seen[different++] = im;
            has_decimal |= strfromd(digits, sizeof digits, "%.8e", whole) && strtod(digits, NULL) == whole;
        }
    }

    bool is_many = different == EVIDENCE_NEEDED;

    has_single |= are_round && differ;
    if (has_decimal || (noisy ? !is_many || modest <= 4 * noisy : !modest && (!has_single || has_one)))
        return STATUS_OK;
    reader->type = SCALAR_C64;
    return is_many && !noisy ? STATUS_OK
                             : refuse(reader->source, "it may hold f64 or c64; say which by --petsc-scalar");
}

/* The object's `count` values start at `offset`. The file's end or another object must follow them. */
static Status find_scalar_type(PetscReader *reader, int64_t offset, int64_t count)
{
    static const ScalarType candidates[] = {SCALAR_F64, SCALAR_C128, SCALAR_F32, SCALAR_C64};
    Source *source = reader->source;

    if (source_fill(source, offset + 16 * count + 16))
        return source->err->status;
    if (span_length(source->window) < (size_t)offset)
        return refuse(source, "the PETSc file ends inside its header, row lengths or column indices");
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        int64_t end = offset + count * (int64_t)scalar_size(reader->type = candidates[i]), id = index_at(reader, end);

        if ((reader->known && strcmp(reader->known, scalar_name(reader->type)) != 0)
            || ((size_t)end != span_length(source->window) && (id < VECTOR_CLASS || id > LAST_CLASS)))
            continue;
        return reader->known || i > 0 ? STATUS_OK : tell_eight_bytes(reader, source->window.begin + offset, count);
    }
    return refuse(source, "the PETSc file's length does not fit %" PRId64 " values of type %s; it may be cut short",
                  count, reader->known ? reader->known : "f32, f64, c64 or c128");
}

/* A header, then for a sparse matrix the rows' lengths and the columns, then the values by rows. */
static Status read_object(PetscReader *reader, Array *a)
{
    Source *source = reader->source;
    int64_t width = reader->width, rows = index_at(reader, width);
    bool is_vector = index_at(reader, 0) == VECTOR_CLASS;
    bool is_dense = is_vector || index_at(reader, 3 * width) == DENSE_FORMAT;
    int64_t cols = is_vector ? 1 : index_at(reader, 2 * width), count = index_at(reader, 3 * width);

    if ((is_dense && __builtin_mul_overflow(rows, cols, &count)) || (uint64_t)(rows | cols | count) >> 53)
        return refuse(source, "the PETSc header has a size that is negative or too large");

    int64_t offset = width * (is_vector ? 2 : is_dense ? 4 : 4 + rows + count);

    if (find_scalar_type(reader, offset, count))
        return source->err->status;

    bool is_complex = scalar_is_complex(reader->type);
    Scalars values = {source->window.begin + offset, "fc"[is_complex], scalar_is_single(reader->type) ? 4 : 8, true};

    array_free(a);
    *a = (Array){.rows = rows, .cols = cols, .is_dense = is_vector, .is_complex = is_complex};
    for (int64_t row = 0; row < rows && (!is_dense || count > 0); row++) {
        int64_t length = is_dense ? cols : index_at(reader, width * (4 + row));

        if (length < 0 || length > count - a->count || (row == rows - 1 && length < count - a->count))
            return refuse(source, "row %" PRId64 " has the impossible length %" PRId64, row, length);
        for (int64_t k = 0; k < length; k++)
            if (source_add_entry(source, a, row, is_dense ? k : index_at(reader, width * (4 + rows + a->count)),
                                 load_scalar(values, a->count)))
                return source->err->status;
    }
    reader->known = scalar_name(reader->type);
    source->window.begin += offset + count * scalar_size(reader->type);
    return STATUS_OK;
}

static Status read_file(Source *source, Contents *out)
{
    PetscReader reader = {source, source->window.begin[1] ? 4 : 8, source->request->petsc_scalar, SCALAR_F64};
    int wanted = source->request->role == ROLE_GUESS ? 2 : source->request->role == ROLE_VECTOR;
    Status status = read_object(&reader, &out->array);
    int64_t lengths[2] = {out->array.rows, out->array.cols};

    snprintf(out->part, sizeof out->part, "%s", scalar_name(reader.type));
    out->has_rhs = index_at(&reader, 0) == VECTOR_CLASS && index_at(&reader, reader.width) == lengths[0];
    if (out->array.is_dense || (!out->has_rhs && lengths[0] > lengths[1])) /* a block of vectors is a tall matrix */
        return status;
    for (int i = 0; i < wanted && status == STATUS_OK; i++) {
        if (index_at(&reader, 0) != VECTOR_CLASS || index_at(&reader, reader.width) != lengths[i])
            return refuse(source, "no %s follows the matrix", i ? "initial guess" : "right-hand side");
        status = read_object(&reader, &out->array);
    }
    return status;
}

const FileFormat petsc_format = {"PETSc binary", starts, read_file, false};
