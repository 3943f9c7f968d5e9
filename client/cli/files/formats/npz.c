/* Reads .npz files: a sparse matrix in any layout that SciPy's save_npz() writes, or one of NumPy's named arrays. */
#include <math.h>
#include <stdlib.h>

#include "client/cli/files/formats/formats.h"
#include "client/cli/files/formats/variables.h"

typedef struct {
    Source *source;
    Variables names;
    NpyArray arrays[VARIABLE_LIMIT];
    char *buffers[VARIABLE_LIMIT]; /* that their data lie in */
    char layout[4];                /* SciPy's name for it, or "" */
    Error fault;                   /* of the first member that is no array of numbers */
    const NpyArray *data;
    Array *out;
} NpzReader;

static bool starts(const Source *source)
{
    return source->is_npz;
}

/* The member format.npy ends with three letters, each of one byte or of four. */
static void note_layout(NpzReader *reader)
{
    Span window = reader->source->window;

    for (int letters = 3; letters > 0 && window.end > window.begin; window.end--)
        if (window.end[-1])
            reader->layout[--letters] = window.end[-1];
}

/* Takes over the source's buffer, which holds the member. Arrays of text or objects are passed over. */
static Status load_member(NpzReader *reader)
{
    Source *source = reader->source;
    int place = reader->names.count;
    NpyArray array = {0};
    char name[sizeof reader->names.at->name];

    snprintf(name, sizeof name, "%.*s", (int)(strlen(source->member) - strlen(".npy")), source->member);
    if (!strcmp(name, "format"))
        note_layout(reader);
    if (npy_parse(source, &array)) {
        if (!strstr(source->err->message, "is not supported"))
            return source->err->status;
        if (!strcmp(name, source->request->variable ? source->request->variable : "data")
            || (!place && strcmp(name, "format") != 0))
            reader->fault = *source->err;
        return STATUS_OK;
    }
    if (variables_add(source, &reader->names, name, false, array.axes == 0))
        return STATUS_INVALID;
    reader->arrays[place] = array;
    reader->buffers[place] = source->buffer;
    source->buffer = NULL;
    source->capacity = 0;
    return STATUS_OK;
}

static Status load_members(NpzReader *reader)
{
    Source *source = reader->source;

    while (source->member) {
        if (load_member(reader) || source_next_member(source))
            return source->err->status;
        source->window = (Span){source->buffer, source->buffer};
        source->at_end = false;
        if (source_fill(source, 1 << 13))
            return source->err->status;
    }
    return STATUS_OK;
}

/* An array of integers with these axes, the last of them `length` long unless that is -1. */
static Status find_indices(NpzReader *reader, const char *name, int axes, int64_t length, const NpyArray **out)
{
    int place = variables_find(&reader->names, name);

    *out = &reader->arrays[place < 0 ? 0 : place];
    if (place < 0 || !is_one_of((*out)->values.kind, "iu") || (*out)->axes != axes
        || (length >= 0 && (*out)->shape[axes - 1] != length))
        return refuse(reader->source, "the array '%s' is missing, or does not fit a %s matrix of this size", name,
                      reader->layout);
    return STATUS_OK;
}

/* The value at [i, j, k]. */
static Number npy_at(const NpyArray *array, int64_t i, int64_t j, int64_t k)
{
    const int64_t *shape = array->shape;

    return load_scalar(array->values,
                       array->fortran_order ? i + shape[0] * (j + shape[1] * k) : (i * shape[1] + j) * shape[2] + k);
}

/* An index too large to be right comes out as one that is still wrong, but safe to compute with. */
static int64_t index_at(const NpyArray *array, int64_t i, int64_t j)
{
    return (int64_t)fmax(-0x1p53, fmin(npy_at(array, i, j, 0).re, 0x1p53));
}

static Status read_coo(NpzReader *reader, int axes)
{
    const NpyArray *data = reader->data, *rows = NULL, *cols = NULL;
    bool has_coords = variables_find(&reader->names, "coords") >= 0;
    Status status = STATUS_OK;

    if (has_coords
            ? find_indices(reader, "coords", 2, data->count, &rows)
            : find_indices(reader, "row", 1, data->count, &rows) || find_indices(reader, "col", 1, data->count, &cols))
        return STATUS_INVALID;
    if (has_coords && rows->shape[0] != axes)
        return refuse(reader->source, "the array 'coords' does not fit the shape");
    for (int64_t i = 0; i < data->count && status == STATUS_OK; i++) {
        int64_t row = axes == 1 ? 0 : has_coords ? index_at(rows, 0, i) : index_at(rows, i, 0);
        int64_t col = has_coords ? index_at(rows, axes - 1, i) : index_at(cols, i, 0);

        status = source_add_entry(reader->source, reader->out, row, col, npy_at(data, i, 0, 0));
    }
    return status;
}

/* CSR and CSC are BSR with blocks of one value. */
static Status read_compressed(NpzReader *reader, bool by_columns)
{
    const NpyArray *data = reader->data, *pointers = NULL, *indices = NULL;
    int64_t height = data->shape[1], width = data->shape[2];
    Array *a = reader->out;

    if (!height || !width || a->rows % height || a->cols % width)
        return refuse(reader->source, "blocks of %" PRId64 " x %" PRId64 " do not tile the matrix", height, width);

    int64_t lines = by_columns ? a->cols : a->rows / height, across = by_columns ? a->rows : a->cols / width;

    if (find_indices(reader, "indptr", 1, lines + 1, &pointers)
        || find_indices(reader, "indices", 1, data->shape[0], &indices))
        return STATUS_INVALID;
    for (int64_t line = 0; line < lines; line++) {
        int64_t begin = index_at(pointers, line, 0), end = index_at(pointers, line + 1, 0);

        if ((!line && begin) || end < begin || end > indices->count)
            return refuse(reader->source, "'indptr' must rise from 0 to the number of entries, but fails at %" PRId64,
                          line);
        for (int64_t k = begin * height * width; k < end * height * width; k++) {
            int64_t block = k / (height * width), i = k / width % height, j = k % width,
                    other = index_at(indices, block, 0);

            if (other < 0 || other >= across)
                return refuse(reader->source, "the index %" PRId64 " is outside 0 to %" PRId64, other, across - 1);
            if (source_add_entry(reader->source, a, by_columns ? other : line * height + i,
                                 by_columns ? line : other * width + j, npy_at(data, block, i, j)))
                return reader->source->err->status;
        }
    }
    return STATUS_OK;
}

/* Each diagonal is stored by column, and padded. As in SciPy, its zeros are no entries. */
static Status read_diagonals(NpzReader *reader)
{
    const NpyArray *data = reader->data, *offsets = NULL;
    Array *a = reader->out;
    Status status = find_indices(reader, "offsets", 1, data->shape[0], &offsets);

    for (int64_t k = 0; k < data->count && status == STATUS_OK; k++) {
        int64_t col = k % data->shape[1], row = col - index_at(offsets, k / data->shape[1], 0);
        Number value = npy_at(data, k / data->shape[1], col, 0);

        if (row >= 0 && row < a->rows && col < a->cols && (value.re != 0 || value.im != 0))
            status = source_add_entry(reader->source, a, row, col, value);
    }
    return status;
}

/* SciPy's sum of true and true is true, so only the first of each place keeps its value. The order stays. */
static Status merge_booleans(const Source *source, Array *a)
{
    ArrayEntry *trues = NULL;
    int64_t count = 0;

    if (!resize(&trues, a->count, sizeof *trues))
        return out_of_memory(source);
    for (int64_t i = 0; i < a->count; i++) {
        trues[count] = array_entry(a, i);
        trues[count].value.im = (double)i;
        count += a->values[i] != 0;
    }
    qsort(trues, count, sizeof *trues, compare_places);
    for (int64_t i = 1; i < count; i++)
        if (compare_places(trues + i - 1, trues + i) == 0)
            a->values[(int64_t)trues[i].value.im] = 0;
    free(trues);
    return STATUS_OK;
}

static Status read_sparse(NpzReader *reader, Contents *out)
{
    Source *source = reader->source;
    const char *layout = reader->layout;
    const NpyArray *shape = NULL;
    int data = variables_find(&reader->names, "data");
    Array *a = reader->out;

    if (!matches(span_of(layout), "^(csr|csc|bsr|coo|dia)$"))
        return refuse(source, "the layout '%s' is none of csr, csc, bsr, coo and dia", excerpt(span_of(layout)).text);
    if (data < 0 && reader->fault.status)
        return fail(source->err, STATUS_INVALID, "%s", reader->fault.message);
    if (data < 0 || reader->arrays[data].axes != (*layout == 'b' ? 3 : *layout == 'd' ? 2 : 1))
        return refuse(source, "the array 'data' is missing, or does not fit a %s matrix", layout);
    if (find_indices(reader, "shape", 1, -1, &shape))
        return STATUS_INVALID;
    if (shape->count != 1 && shape->count != 2)
        return refuse(source, "the array must have one or two dimensions");
    reader->data = &reader->arrays[data];
    *a = (Array){.rows = shape->count == 1 ? 1 : index_at(shape, 0, 0),
                 .cols = index_at(shape, shape->count - 1, 0),
                 .is_complex = reader->data->values.kind == 'c'};
    if (a->rows < 0 || a->cols < 0 || a->rows >= INT64_C(1) << 53 || a->cols >= INT64_C(1) << 53)
        return refuse(source, "the shape is negative or too large");
    out->format = "SciPy .npz";
    snprintf(out->part, sizeof out->part, "layout %s", layout);
    if (!strcmp(layout, "coo") ? read_coo(reader, (int)shape->count)
        : *layout == 'd'       ? read_diagonals(reader)
                               : read_compressed(reader, !strcmp(layout, "csc")))
        return source->err->status;
    if (shape->count == 1) /* read as a row, but a vector is a column */
        *a =
            (Array){a->cols, 1, a->count, a->capacity, false, a->is_complex, a->col_indices, a->row_indices, a->values};
    return reader->data->values.kind == 'b' ? merge_booleans(source, a) : STATUS_OK;
}

static Status read_named(NpzReader *reader, Contents *out)
{
    Source *source = reader->source;
    int chosen = 0;

    if (!source->request->variable && variables_find(&reader->names, "indptr") >= 0)
        return refuse(source, "it has 'indptr', but no layout; write it with scipy.sparse.save_npz()");
    if (variables_choose(source, &reader->names, out, &chosen) == STATUS_OK)
        return npy_to_dense(source, &reader->arrays[chosen], &out->array);
    if (reader->fault.status && (source->request->variable || !reader->names.count))
        *source->err = reader->fault;
    return STATUS_INVALID;
}

static Status read_file(Source *source, Contents *out)
{
    NpzReader *reader = calloc(1, sizeof *reader);

    if (!reader)
        return out_of_memory(source);
    reader->source = source;
    reader->out = &out->array;

    Status status = load_members(reader);

    if (status == STATUS_OK)
        status = *reader->layout && !source->request->variable ? read_sparse(reader, out) : read_named(reader, out);
    for (int i = 0; i < reader->names.count; i++)
        free(reader->buffers[i]);
    free(reader);
    return status;
}

const FileFormat npz_format = {"NumPy .npz", starts, read_file, true};
