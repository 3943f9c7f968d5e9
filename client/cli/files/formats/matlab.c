/* Reads MATLAB's .mat files of versions 4 to 7.3, through matio. */
#include <archive.h>
#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <matio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/files/formats/formats.h"
#include "client/cli/files/formats/variables.h"
#include "client/cli/files/input/binary.h"

enum {
    HEADER_SIZE = 128,
    TAG_SIZE = 8,
    DEPTH_LIMIT = 4, /* of structures */
};

typedef struct {
    Source *source;
    mat_t *file;
    int64_t bytes; /* once unpacked, which bounds the values that a variable can have */
    Variables names;
} MatlabReader;

/* matio passes some failures only to a log function, which gets no pointer of ours. */
static char complaint[200];

static void note_complaint(int level, char *message)
{
    if (level <= (MATIO_LOG_LEVEL_CRITICAL) && !*complaint)
        snprintf(complaint, sizeof complaint, "%s", excerpt((Span){message, message + strcspn(message, "\n")}).text);
}

static Status refuse_damaged(const Source *source, const char *cause)
{
    return refuse(source, "the .mat file is damaged or cut short (%s); fetch it again, or save it with -v7",
                  *complaint ? complaint : cause);
}

static bool has_header(Span head)
{
    return span_length(head) >= HEADER_SIZE
           && (!memcmp(head.begin + 124, "\0\1IM", 4) || !memcmp(head.begin + 124, "\1\0MI", 4)
               || !memcmp(head.begin + 124, "\0\2IM", 4));
}

/* Version 4 has no header. It starts with a type, two sizes, a flag and the length of a name, and then that name. */
static bool starts(const Source *source)
{
    Span head = source->window;

    if (span_length(head) < 24 || has_header(head))
        return has_header(head);

    bool big_endian = load_unsigned(head.begin, 4, false) > 52;
    uint64_t type = load_unsigned(head.begin, 4, big_endian) - (big_endian ? 1000 : 0);
    uint64_t length = load_unsigned(head.begin + 16, 4, big_endian);

    return type <= 52 && type % 10 <= 2 && load_unsigned(head.begin + 12, 4, big_endian) <= 1 && length > 1
           && strnlen(head.begin + 20, span_length(head) - 20) == length - 1;
}

/* Copies some bytes, or with a negative `length` all the rest. With `packed`, they must be one whole zlib stream. */
static Status copy_bytes(MatlabReader *reader, FILE *copy, int64_t length, z_stream *packed)
{
    Source *source = reader->source;
    int64_t limit = source->limit;
    int result = Z_OK;

    while (length != 0) {
        if (source_fill(source, 1))
            return source->err->status;

        size_t count = span_length(source->window) < (uint64_t)length ? span_length(source->window) : (size_t)length;
        unsigned char scratch[1 << 16];

        if (count == 0)
            return length < 0 ? STATUS_OK : refuse_damaged(source, "it ends inside a variable");
        if (packed) {
            packed->next_in = (unsigned char *)source->window.begin;
            packed->avail_in = (unsigned)count;
        }
        for (bool has_more = packed; has_more && result == Z_OK && reader->bytes <= limit;) {
            packed->next_out = scratch;
            packed->avail_out = sizeof scratch;
            result = inflate(packed, Z_NO_FLUSH);
            result = result == Z_BUF_ERROR ? Z_OK : result;
            reader->bytes += (int64_t)(sizeof scratch - packed->avail_out);
            has_more = packed->avail_out == 0;
        }
        reader->bytes += (int64_t)count;
        if (reader->bytes > limit)
            return fail(source->err, STATUS_LIMIT, "%s: it unpacks to more than the limit of %" PRId64 " bytes",
                        source->name, limit);
        if (copy)
            fwrite(source->window.begin, 1, count, copy);
        source->window.begin += count;
        length -= length > 0 ? (int64_t)count : 0;
    }
    return packed && result != Z_STREAM_END ? refuse_damaged(source, "a variable fails its checksum") : STATUS_OK;
}

/* matio does not notice every cut and checks no checksum, so the variables of versions 5 to 7 are checked here. */
static Status check_and_copy(MatlabReader *reader, FILE *copy)
{
    Source *source = reader->source;
    bool has_elements = has_header(source->window) && source->window.begin[125] != 2;
    bool big_endian = has_elements && source->window.begin[126] == 'M';
    Status status = copy_bytes(reader, copy, has_elements ? HEADER_SIZE : -1, NULL);

    while (status == STATUS_OK && (status = source_fill(source, TAG_SIZE)) == STATUS_OK
           && span_length(source->window)) {
        bool is_packed = load_unsigned(source->window.begin, 4, big_endian) == MAT_T_COMPRESSED;
        int64_t length = (int64_t)load_unsigned(source->window.begin + 4, 4, big_endian);
        z_stream packed = {0};

        if (inflateInit(&packed) != Z_OK)
            return out_of_memory(source);
        if ((status = copy_bytes(reader, copy, TAG_SIZE, NULL)) == STATUS_OK)
            status = copy_bytes(reader, copy, length, is_packed ? &packed : NULL);
        inflateEnd(&packed);
    }
    return status;
}

/* matio opens files by name, so one that is compressed, in an archive or in a pipe is first copied out. */
static Status open_file(MatlabReader *reader)
{
    Source *source = reader->source;
    const char *path = source->request->path;
    bool is_plain = strcmp(path, "-") != 0 && source->size >= 0 && !*source->member && gzdirect(source->file)
                    && archive_filter_count(source->archive) == 1;
    char copy_path[PATH_MAX];

    snprintf(copy_path, sizeof copy_path, "%s/sparsectl-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);

    FILE *copy = is_plain ? NULL : fdopen(mkstemp(copy_path), "wb");
    Status status = is_plain || copy ? check_and_copy(reader, copy) : STATUS_OK;

    if (!is_plain && status == STATUS_OK && (!copy || fflush(copy) != 0 || ferror(copy)))
        status =
            fail(source->err, STATUS_IO, "%s: cannot unpack it to %s: %s", source->name, copy_path, strerror(errno));
    if (status == STATUS_OK && !(reader->file = Mat_Open(is_plain ? path : copy_path, MAT_ACC_RDONLY)))
        status = refuse_damaged(source, "it does not open");
    if (copy) {
        fclose(copy);
        unlink(copy_path);
    }
    return status;
}

static bool is_structure(const matvar_t *variable)
{
    return variable->class_type == MAT_C_STRUCT && variable->rank == 2 && variable->dims[0] == 1
           && variable->dims[1] == 1;
}

static Status list_variable(MatlabReader *reader, matvar_t *variable, const char *name, int depth)
{
    Status status = STATUS_OK;

    if (variable->class_type >= MAT_C_SPARSE && variable->class_type <= MAT_C_UINT64 && variable->rank >= 2)
        return variables_add(reader->source, &reader->names, name, variable->class_type == MAT_C_SPARSE,
                             variable->dims[0] <= 1 && variable->dims[1] <= 1);
    for (size_t i = 0;
         is_structure(variable) && depth < DEPTH_LIMIT && i < Mat_VarGetNumberOfFields(variable) && status == STATUS_OK;
         i++) {
        matvar_t *field = Mat_VarGetStructFieldByIndex(variable, i, 0);
        char path[sizeof reader->names.at->name];

        if (field && field->name && snprintf(path, sizeof path, "%s.%s", name, field->name) < (int)sizeof path)
            status = list_variable(reader, field, path, depth + 1);
    }
    return status;
}

/* Follows "b.c" from a structure to a field of its field. */
static matvar_t *find_field(matvar_t *variable, char *path)
{
    while (variable && path)
        variable = is_structure(variable) ? Mat_VarGetStructFieldByName(variable, strsep(&path, "."), 0) : NULL;
    return variable;
}

static double load(const void *data, enum matio_types type, int64_t index)
{
    bool is_signed = type == MAT_T_INT8 || type == MAT_T_INT16 || type == MAT_T_INT32 || type == MAT_T_INT64;
    char kind = type == MAT_T_DOUBLE || type == MAT_T_SINGLE ? 'f' : is_signed ? 'i' : 'u';

    return load_part((Scalars){data, kind, (int)Mat_SizeOf(type), BYTE_ORDER == BIG_ENDIAN}, index);
}

static Number value_of(const matvar_t *variable, const void *data, int64_t index)
{
    const mat_complex_split_t *parts = data;

    if (!variable->isComplex)
        return (Number){load(data, variable->data_type, index), 0};
    return (Number){load(parts->Re, variable->data_type, index), load(parts->Im, variable->data_type, index)};
}

static Status convert(const Source *source, const matvar_t *variable, Array *a)
{
    const mat_sparse_t *sparse = variable->data;
    Status status = STATUS_OK;

    *a = (Array){.rows = (int64_t)variable->dims[0],
                 .cols = (int64_t)variable->dims[1],
                 .is_dense = variable->class_type != MAT_C_SPARSE,
                 .is_complex = variable->isComplex};
    if (a->rows < 0 || a->cols < 0)
        return refuse_damaged(source, "a size is negative");
    if (!a->rows || !a->cols)
        return STATUS_OK;
    if (!variable->data || !Mat_SizeOf(variable->data_type)
        || (!a->is_dense && (sparse->njc != a->cols + 1 || sparse->jc[0])))
        return refuse_damaged(source, "a variable lacks its data");
    for (int64_t col = 0; col < a->cols && status == STATUS_OK; col++) {
        int64_t end = a->is_dense ? (col + 1) * a->rows : sparse->jc[col + 1];

        if (!a->is_dense && (end < a->count || end > sparse->nir || end > sparse->ndata))
            return refuse_damaged(source, "a column has an impossible length");
        while (a->count < end && status == STATUS_OK)
            status = source_add_entry(source, a, a->is_dense ? 0 : sparse->ir[a->count], col,
                                      value_of(variable, a->is_dense ? variable->data : sparse->data, a->count));
    }
    return status;
}

/* Only the chosen variable's data is loaded, and only if the file is long enough to hold it. */
static Status read_variable(MatlabReader *reader, char *path, Array *a)
{
    Source *source = reader->source;
    matvar_t *top = Mat_VarReadInfo(reader->file, strsep(&path, ".")), *variable = find_field(top, path);
    Status status = STATUS_OK;

    if (!variable || variable->rank != 2) {
        status = variable ? refuse(source, "the array must have two dimensions")
                          : refuse_damaged(source, "a variable is lost");
    } else {
        double count = (double)variable->dims[0] * (double)variable->dims[1];
        /* HDF5 unpacks by itself, and deflate packs at best 1032 bytes into one. */
        double most = (double)reader->bytes * (Mat_GetVersion(reader->file) == MAT_FT_MAT73 ? 1032 : 1);

        if (variable->class_type != MAT_C_SPARSE && count > most)
            status = refuse_damaged(source, "a variable claims more values than the file holds");
        else if (Mat_VarReadDataAll(reader->file, variable) != 0 || *complaint)
            status = refuse_damaged(source, "a variable cannot be read");
        else
            status = convert(source, variable, a);
    }
    Mat_VarFree(top);
    return status;
}

static Status read_file(Source *source, Contents *out)
{
    MatlabReader reader = {.source = source};
    int chosen = 0;

    *complaint = '\0';
    Mat_LogInitFunc("sparsectl", note_complaint);

    Status status = open_file(&reader);

    for (matvar_t *variable; status == STATUS_OK && (variable = Mat_VarReadNextInfo(reader.file));
         Mat_VarFree(variable))
        status = variable->name && *variable->name ? list_variable(&reader, variable, variable->name, 0) : STATUS_OK;
    if (status == STATUS_OK && variables_choose(source, &reader.names, out, &chosen))
        status = *complaint && !reader.names.count ? refuse_damaged(source, "") : STATUS_INVALID;
    *complaint = '\0'; /* about variables that are not wanted, such as objects */
    if (status == STATUS_OK)
        status = read_variable(&reader, reader.names.at[chosen].name, &out->array);
    if (reader.file)
        Mat_Close(reader.file);
    return status;
}

const FileFormat matlab_format = {"MATLAB", starts, read_file, true};
