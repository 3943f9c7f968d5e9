/* Each rank reads an even share of each series, whatever ranks wrote it. */
#include "daemon/store/reader.h"

#include <stdlib.h>
#include <string.h>

#include "dist/ops/metis/divide.h"

static const int64_t SERIES_ELEMENTS = (int64_t)1 << 44;

/* What an element of a series must hold. */
typedef enum {
    ELEMENT_ROW,   /* values */
    ELEMENT_ENTRY, /* indices and a value */
    ELEMENT_INPUT, /* indices, and perhaps a value */
} ElementKind;

typedef struct {
    ScalarType type;
    int64_t rows, columns;
} SavedShape;

/* The sum of the pieces, or -1. */
static int64_t read_pieces(const json_t *list, int64_t *pieces)
{
    int64_t total = 0;

    for (size_t i = 0; i < json_array_size(list); i++) {
        pieces[i] = json_integer_value(json_array_get(list, i));
        if (pieces[i] < 0 || pieces[i] > SERIES_ELEMENTS - total)
            return -1;
        total += pieces[i];
    }
    return total;
}

static Status read_range(const StoreReader *reader, const Series *series, int64_t total, Share *share, Error *err)
{
    const Group *group = reader->group;
    int64_t first = total * group->rank / group->size, count = total * (group->rank + 1) / group->size - first;

    if (reader->pieces) {
        *share = reader->pieces[series->id - 1];
        share->index_size = series->index_size;
        share->value_size = series->value_size;
        reader->pieces[series->id - 1] = (Share){0};
        return STATUS_OK;
    }

    *share = (Share){first, count, total, series->index_size, series->value_size, NULL, NULL, NULL};

    Status status = series_read(reader->folder, series, share, err);
    if (status != STATUS_OK)
        return status;
    if (series->index_size) {
        share->rows = host_alloc((size_t)count, (size_t)series->index_size);
        share->columns = host_alloc((size_t)count, (size_t)series->index_size);
    }
    if (series->value_size)
        share->values = host_alloc((size_t)count, series->value_size);
    if ((series->index_size && (!share->rows || !share->columns)) || (series->value_size && !share->values))
        return fail(err, STATUS_NO_MEMORY, "no host memory to read it");
    return series_read(reader->folder, series, share, err);
}

static Status read_own_share(const StoreReader *reader, const json_t *json, ElementKind kind, size_t value_size,
                             Share *share, Error *err)
{
    const json_t *list = json_object_get(json, "pieces");
    const char *id = text_at(json, "series");
    int64_t index_size = number_at(json, "index_bytes"), given_size = number_at(json, "value_bytes");

    if (strlen(id) != SERIES_ID_SIZE - 1 || (kind == ELEMENT_ROW ? index_size != 0 : index_size != 4 && index_size != 8)
        || (given_size != (int64_t)value_size && (kind != ELEMENT_INPUT || given_size)))
        return manifest_lacks(err, "series");

    int64_t *pieces = host_alloc(json_array_size(list), sizeof *pieces);
    if (!pieces)
        return fail(err, STATUS_NO_MEMORY, "no host memory to read it");

    Series series = {strtoull(id, NULL, 16), (int32_t)index_size, (size_t)given_size, json_array_size(list), pieces};
    int64_t total = read_pieces(list, pieces);
    Status status = total < 0 ? manifest_lacks(err, "series") : read_range(reader, &series, total, share, err);
    host_free(pieces);
    return status;
}

static Status read_shape(const json_t *content, SavedShape *shape, Error *err)
{
    *shape = (SavedShape){SCALAR_F64, number_at(content, "rows"), number_at(content, "cols")};
    while ((int)shape->type < SCALAR_TYPE_COUNT && strcmp(scalar_name(shape->type), text_at(content, "type")) != 0)
        shape->type++;
    return (int)shape->type < SCALAR_TYPE_COUNT && shape->rows >= 0 && shape->columns >= 0
               ? STATUS_OK
               : manifest_lacks(err, "shape");
}

/* Collective. */
static Status read_share(const StoreReader *reader, const json_t *holder, ElementKind kind, size_t value_size,
                         Share *share, Error *err)
{
    return comm_agree(reader->group,
                      read_own_share(reader, json_object_get(holder, "data"), kind, value_size, share, err), err);
}

static Status load_parts(const StoreReader *reader, const json_t *content, SavedShape shape, Assembly **assembly,
                         Error *err)
{
    const json_t *parts = json_object_get(content, "parts");

    if (!json_is_array(parts))
        return STATUS_OK;

    Status status = assembly_create(reader->group, shape.type, shape.rows, shape.columns, assembly, err);
    for (size_t i = 0; status == STATUS_OK && i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        Share share = {0};

        status = read_share(reader, part, ELEMENT_INPUT, scalar_size(shape.type), &share, err);
        if (status == STATUS_OK)
            status = assembly_import(*assembly, small_number_at(part, "number"), &share, err);
        share_free(&share);
    }
    return status;
}

Status load_vector(const StoreReader *reader, const json_t *content, Vector **vector, Assembly **assembly, Error *err)
{
    SavedShape shape;
    Share share = {0};

    if (read_shape(content, &shape, err) != STATUS_OK || shape.columns < 1 || shape.columns > MAX_COLUMNS)
        return manifest_lacks(err, "shape");

    Status status =
        read_share(reader, content, ELEMENT_ROW, scalar_size(shape.type) * (size_t)shape.columns, &share, err);
    if (status == STATUS_OK)
        status = vector_import(reader->group, shape.type, shape.rows, (int32_t)shape.columns, &share, vector, err);
    share_free(&share);
    return status == STATUS_OK && assembly ? load_parts(reader, content, shape, assembly, err) : status;
}

static FormatOptions read_format(const json_t *content)
{
    FormatOptions options = {FORMAT_AUTO, small_number_at(content, "slice_height"),
                             small_number_at(content, "sort_window"), flag_at(content, "vendor")};

    for (int format = 0; format < FORMAT_COUNT; format++)
        if (!strcmp(format_name((Format)format), text_at(content, "format")))
            options.format = (Format)format;
    return options;
}

/* A matrix without its partition is slower but just as right, so a failure to partition is only logged. */
static void partition_again(const StoreReader *reader, Matrix **matrix)
{
    Matrix *partitioned = NULL;
    Error err;

    if (matrix_partition(*matrix, &partitioned, &err) != STATUS_OK) {
        log_event(reader->log, LOG_ERROR, "a matrix is restored without its partition: %s", err.message);
        return;
    }
    matrix_release(*matrix);
    *matrix = partitioned;
}

Status load_matrix(const StoreReader *reader, const json_t *content, Matrix **matrix, Assembly **assembly, Error *err)
{
    FormatOptions format = read_format(content);
    SavedShape shape;
    Share share = {0};
    Status status = read_shape(content, &shape, err);

    if (status == STATUS_OK)
        status = read_share(reader, content, ELEMENT_ENTRY, scalar_size(shape.type), &share, err);
    if (status == STATUS_OK)
        status = matrix_import(reader->group, shape.type, shape.rows, shape.columns, &format, &share, matrix, err);
    share_free(&share);
    if (status == STATUS_OK && flag_at(content, "partition"))
        partition_again(reader, matrix);
    return status == STATUS_OK ? load_parts(reader, content, shape, assembly, err) : status;
}
