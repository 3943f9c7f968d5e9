/* Reads NumPy's .npy files, in any plain numeric type, byte order and layout. */
#include <stdlib.h>

#include "client/cli/files/formats/formats.h"

static const char MAGIC[] = "\x93NUMPY";

static bool starts(const Source *source)
{
    return !strncmp(source->window.begin, MAGIC, strlen(MAGIC));
}

/* The value of a key in the header's Python dictionary, up to `end`. Empty if the key is missing. */
static Span value_of(char *text, const char *key, const char *end)
{
    char *at = strstr(text, key);

    at = at ? strchr(at, ':') : NULL;
    return at ? trim((Span){at + 1, at + strcspn(at, end)}) : span_of("");
}

static Status parse_header(Source *source, char *text, NpyArray *array)
{
    Span type = value_of(text, "descr", ","), order = value_of(text, "fortran_order", ",}");
    Span shape = value_of(text, "shape", ")");
    Words lengths = split(shape, "(L, ");

    if (!matches(type, "^['\"][<>|=]([biu][1248]|f[248]|c8|c16)['\"]$") || !is_one_of(type.begin[2], "biufc"))
        return refuse(source, "the type %s is not supported; save it as float64 or complex128", excerpt(type).text);
    if (!is_one_of(*order.begin, "TF") || *shape.begin != '(' || lengths.count > 3)
        return refuse(source, "the .npy header must give the array's order, and one or two dimensions");
    *array = (NpyArray){{.kind = type.begin[2]}, *order.begin == 'T', lengths.count, {1, 1, 1}, 1};
    array->values.big_endian = type.begin[1] == '>';
    array->values.size = (int)strtol(type.begin + 3, NULL, 10) / (type.begin[2] == 'c' ? 2 : 1);
    for (int i = 0; i < lengths.count; i++)
        if (!parse_integer(lengths.at[i], &array->shape[i]) || array->shape[i] < 0
            || __builtin_mul_overflow(array->count, array->shape[i], &array->count) || array->count > INT64_MAX / 32)
            return refuse(source, "no array can have the shape %s)", excerpt(shape).text);
    return STATUS_OK;
}

Status npy_parse(Source *source, NpyArray *array)
{
    char text[4097] = "";
    const char *version = source->window.begin + strlen(MAGIC);
    int width = *version == 1 ? 2 : 4; /* of the header's length */
    size_t start = strlen(MAGIC) + 2 + width, length = load_unsigned(version + 2, width, false);

    if (!starts(source) || length >= sizeof text || start + length > span_length(source->window))
        return refuse(source, "the .npy header is cut short or too long");
    memcpy(text, version + 2 + width, length);
    source->window.begin += start + length;
    if (parse_header(source, text, array))
        return STATUS_INVALID;

    size_t bytes = array->count * array->values.size * (array->values.kind == 'c' ? 2 : 1);

    if (source_fill(source, bytes + 1))
        return source->err->status;
    array->values.bytes = source->window.begin;
    if (span_length(source->window) != bytes)
        return refuse(source, "the file is %s than its %" PRId64 " values",
                      span_length(source->window) < bytes ? "shorter" : "longer", array->count);
    return STATUS_OK;
}

Status npy_to_dense(const Source *source, const NpyArray *array, Array *out)
{
    int64_t rows = array->shape[0], cols = array->shape[1];

    if (array->axes > 2)
        return refuse(source, "the array must have one or two dimensions");
    *out = (Array){.rows = rows, .cols = cols, .is_dense = true, .is_complex = array->values.kind == 'c'};
    if (!array_reserve(out, array->count))
        return out_of_memory(source);
    for (int64_t i = 0; i < array->count; i++)
        array_append(out, 0, 0, load_scalar(array->values, array->fortran_order ? i : i % rows * cols + i / rows));
    return STATUS_OK;
}

static Status read_file(Source *source, Contents *out)
{
    NpyArray array = {0};

    return npy_parse(source, &array) ? source->err->status : npy_to_dense(source, &array, &out->array);
}

const FileFormat npy_format = {"NumPy .npy", starts, read_file, false};
