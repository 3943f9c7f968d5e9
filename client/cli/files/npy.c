/* Reads NumPy's .npy files of one or two dimensions, in any plain numeric type, byte order and layout. */
#include <inttypes.h>
#include <math.h>

#include "client/cli/files/binary.h"
#include "client/cli/files/formats.h"
#include "client/cli/files/number.h"

enum {
    HEADER_LIMIT = 4096,
    MAGIC_SIZE = 6,
};

typedef struct {
    char kind; /* NumPy's letter: b, i, u, f or c */
    int size;  /* of a number, or of each part of a complex one */
    bool big_endian, fortran_order;
    int64_t shape[2];
} Header;

bool npy_starts(Span head)
{
    return span_length(head) >= MAGIC_SIZE && !memcmp(head.begin, "\x93NUMPY", MAGIC_SIZE);
}

/* The value of a key in the header's Python dictionary, or "" if the key is missing. */
static char *value_of(char *text, const char *key)
{
    char *at = strstr(text, key);

    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : text + strlen(text);
}

static bool parse_type(char *text, Header *header)
{
    int64_t size = 0;

    if (strlen(text) < 5 || !strchr("'\"", text[0]) || !strchr("<>|=", text[1]) || !scan_count(text + 3, &size))
        return false;
    size /= text[2] == 'c' ? 2 : 1;
    header->big_endian = text[1] == '>';
    header->kind = text[2];
    header->size = size <= 8 ? (int)size : 0;
    if (header->kind == 'f' || header->kind == 'c')
        return size == 2 || size == 4 || size == 8;
    return strchr("biu", header->kind) && (size == 1 || size == 2 || size == 4 || size == 8);
}

static bool parse_shape(char *at, Header *header)
{
    header->shape[0] = header->shape[1] = 1;
    if (*at++ != '(')
        return false;
    for (int axis = 0; at && axis < 2 && is_digit(*at); axis++) {
        at = scan_count(at, &header->shape[axis]);
        at = at ? at + strspn(at, "L, ") : NULL;
    }
    return at && *at == ')';
}

static Status read_header(Source *source, Header *header, Error *err)
{
    char text[HEADER_LIMIT + 1] = "";
    const char *head = source->window.begin;
    int width = head[MAGIC_SIZE] == 1 ? 2 : 4; /* of the length, by the format's version */
    size_t start = MAGIC_SIZE + 2 + width, length = load_unsigned(head + MAGIC_SIZE + 2, width, false);

    if (length > HEADER_LIMIT || start + length > span_length(source->window))
        return fail_at(source, 0, err, "the .npy header is cut short or too long");
    memcpy(text, head + start, length);
    source->window.begin += start + length;

    char *type = value_of(text, "descr"), *order = value_of(text, "fortran_order");

    if (!parse_type(type, header))
        return fail_at(source, 0, err, "the array's type %s is not supported; save it as float64 or complex128",
                       excerpt((Span){type, type + strcspn(type, ",")}).text);
    if (!parse_shape(value_of(text, "shape"), header))
        return fail_at(source, 0, err, "the array must have one or two dimensions");
    if (*order != 'T' && *order != 'F')
        return fail_at(source, 0, err, "the .npy header does not give the array's order");
    header->fortran_order = *order == 'T';
    return STATUS_OK;
}

static double load_half(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31);
    double size = exponent == 31 ? INFINITY
                                 : ldexp((double)(bits & 1023) + (exponent ? 1024 : 0), (exponent ? exponent : 1) - 25);

    return bits >> 15 ? -size : size;
}

static double load(const Header *header, const char *bytes)
{
    if (header->kind == 'i')
        return (double)load_signed(bytes, header->size, header->big_endian);
    if (header->kind == 'u' || header->kind == 'b')
        return (double)load_unsigned(bytes, header->size, header->big_endian);
    if (header->size == 2)
        return load_half(load_unsigned(bytes, 2, header->big_endian));
    return load_real(bytes, header->size, header->big_endian);
}

Status npy_read(Source *source, Contents *out, Error *err)
{
    Header header;
    Status status = read_header(source, &header, err);

    if (status != STATUS_OK)
        return status;

    int64_t rows = header.shape[0], cols = header.shape[1], count = 0, bytes = 0;
    bool is_complex = header.kind == 'c';
    int size = header.size * (is_complex ? 2 : 1);

    if (__builtin_mul_overflow(rows, cols, &count) || __builtin_mul_overflow(count, size, &bytes))
        return fail_at(source, 0, err, "no array can be as large as its header claims");
    if ((status = source_fill(source, (size_t)bytes + 1, err)))
        return status;
    if (span_length(source->window) != (size_t)bytes)
        return fail_at(source, 0, err, "the file is %s than its %" PRId64 " x %" PRId64 " values",
                       span_length(source->window) < (size_t)bytes ? "shorter" : "longer", rows, cols);
    out->is_dense = true;
    status = dense_create(rows, cols, is_complex, &out->dense, err);
    for (int64_t i = 0; i < count && status == STATUS_OK; i++) {
        const char *item = source->window.begin + i * size;
        int64_t place = header.fortran_order || cols == 1 ? i : i / cols + i % cols * rows;
        Number value = {load(&header, item), is_complex ? load(&header, item + header.size) : 0};

        if (!isfinite(value.re) || !isfinite(value.im))
            return fail_at(source, 0, err, "the value at [%" PRId64 ", %" PRId64 "] is not finite", place % rows,
                           place / rows);
        value_set(out->dense.values, is_complex, place, value);
    }
    return status;
}
