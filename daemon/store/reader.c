/* Where version 2 has a series of "values", version 1 keeps them in "data", with the indices. */
#include "daemon/store/reader.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "daemon/store/feeds.h"
#include "daemon/store/transit.h"
#include "dist/ops/metis/divide.h"

/* One matrix or vector that is being loaded. */
typedef struct {
    const StoreReader *reader;
    ScalarType type;
    int64_t rows, columns;
    Error *err;
} Load;

ScalarType saved_type(const json_t *content)
{
    ScalarType type = SCALAR_F64;

    while ((int)type < SCALAR_TYPE_COUNT && strcmp(scalar_name(type), text_at(content, "type")) != 0)
        type++;
    return type;
}

static Status load_begin(Load *load, const StoreReader *reader, const json_t *content, Error *err)
{
    *load = (Load){reader, saved_type(content), number_at(content, "rows"), number_at(content, "cols"), err};
    return (int)load->type < SCALAR_TYPE_COUNT && load->rows >= 0 && load->rows < INT64_MAX / MAX_COLUMNS
                   && load->columns >= 0
               ? STATUS_OK
               : manifest_lacks(err, "shape");
}

static const json_t *values_of(const json_t *holder)
{
    return json_object_get(holder, json_object_get(holder, "values") ? "values" : "data");
}

/* For the memo: the shape, the indices of `holder`, and with `has_values` its values and their type. */
static uint64_t key_of(const Load *load, const json_t *holder, bool has_values)
{
    const uint64_t fields[] = {(uint64_t)load->rows, (uint64_t)load->columns,
                               series_id(json_object_get(holder, "data")),
                               has_values ? series_id(values_of(holder)) : 0, has_values ? load->type : 0};

    return XXH64(fields, sizeof fields, 0);
}

static void *recall(const Load *load, MemoKind kind, uint64_t key)
{
    return memo_find(load->reader->memo, load->reader->group, kind, key);
}

static Status keep(const Load *load, MemoKind kind, uint64_t key, void *thing)
{
    return memo_keep(load->reader->memo, load->reader->group, kind, key, thing, load->err);
}

/* Collective. The indices of `holder`, or its values. */
static Status open_entries(const Load *load, const json_t *holder, bool wants_values, SavedFeed *feed)
{
    Group *group = load->reader->group;

    return comm_agree(group,
                      feed_open_entries(feed, load->reader->folder,
                                        wants_values ? values_of(holder) : json_object_get(holder, "data"),
                                        wants_values ? scalar_size(load->type) : 0, group->rank == 0, load->err),
                      load->err);
}

/* The results are the memo's. */
static Status find_part(const Load *load, const json_t *holder, Part **part)
{
    uint64_t key = key_of(load, holder, false);
    SavedFeed indices;

    if ((*part = recall(load, MEMO_PART, key)))
        return STATUS_OK;

    Status status = open_entries(load, holder, false, &indices);
    if (status == STATUS_OK)
        status = import_part(load->reader->group, load->rows, load->columns, &indices.feed, part, load->err);
    feed_close(&indices);
    if (status == STATUS_OK)
        return keep(load, MEMO_PART, key, *part);
    part_release(*part);
    return status;
}

static Status find_part_values(const Load *load, const json_t *holder, Part *part, PartValues **values)
{
    uint64_t key = key_of(load, holder, true);
    SavedFeed feed;

    if (!number_at(values_of(holder), "value_bytes") || (*values = recall(load, MEMO_PART_VALUES, key)))
        return STATUS_OK;

    Status status = open_entries(load, holder, true, &feed);
    if (status == STATUS_OK)
        status = import_part_values(part, load->type, &feed.feed, values, load->err);
    feed_close(&feed);
    if (status == STATUS_OK)
        return keep(load, MEMO_PART_VALUES, key, *values);
    part_values_destroy(*values);
    return status;
}

static Status load_part(const Load *load, const json_t *holder, Assembly *assembly)
{
    int32_t number = small_number_at(holder, "number");
    Part *part = NULL;
    PartValues *values = NULL;

    if (load->reader->pieces) {
        Share share = transit_unpack(load->reader->pieces, holder);
        Status status = assembly_import(assembly, number, &share, load->err);

        share_free(&share);
        return status;
    }
    if (find_part(load, holder, &part) != STATUS_OK || find_part_values(load, holder, part, &values) != STATUS_OK)
        return load->err->status;
    return assembly_adopt(assembly, number, part, values, load->err);
}

static Status load_parts(const Load *load, const json_t *content, Assembly **assembly)
{
    const json_t *parts = json_object_get(content, "parts");

    if (!assembly || !json_is_array(parts))
        return STATUS_OK;

    Status status = assembly_create(load->reader->group, load->type, load->rows, load->columns, assembly, load->err);
    for (size_t i = 0; status == STATUS_OK && i < json_array_size(parts); i++)
        status = load_part(load, json_array_get(parts, i), *assembly);
    return status;
}

static Status read_vector(const Load *load, const json_t *content, Vector **vector)
{
    Group *group = load->reader->group;
    uint64_t key = key_of(load, content, true);
    Vector *known = recall(load, MEMO_VECTOR, key);
    SavedFeed values;
    bool by_rows = false;

    if (known) {
        *vector = vector_share(known);
        return STATUS_OK;
    }

    Status status = comm_agree(group,
                               feed_open_vector(&values, load->reader->folder, content, scalar_size(load->type),
                                                group->rank == 0, &by_rows, load->err),
                               load->err);
    if (status == STATUS_OK)
        status = import_vector(group, load->type, load->rows, (int32_t)load->columns, &values.feed, by_rows, vector,
                               load->err);
    feed_close(&values);
    return status == STATUS_OK && load->reader->memo ? keep(load, MEMO_VECTOR, key, vector_share(*vector)) : status;
}

Status load_vector(const StoreReader *reader, const json_t *content, Vector **vector, Assembly **assembly, Error *err)
{
    Load load;
    Status status = load_begin(&load, reader, content, err);

    if (status == STATUS_OK && reader->pieces) {
        Share share = transit_unpack(reader->pieces, content);

        status = vector_import(reader->group, load.type, load.rows, (int32_t)load.columns, &share, vector, err);
        share_free(&share);
    } else if (status == STATUS_OK) {
        status = read_vector(&load, content, vector);
    }
    return status == STATUS_OK ? load_parts(&load, content, assembly) : status;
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
static void partition_again(const StoreReader *reader, const json_t *content, Matrix **matrix)
{
    Matrix *partitioned = NULL;
    Error err;

    if (!flag_at(content, "partition"))
        return;
    if (matrix_partition(*matrix, &partitioned, &err) != STATUS_OK) {
        log_event(reader->log, LOG_ERROR, "a matrix is restored without its partition: %s", err.message);
        return;
    }
    matrix_release(*matrix);
    *matrix = partitioned;
}

static Status read_matrix(const Load *load, const json_t *content, Matrix **matrix)
{
    uint64_t key = key_of(load, content, false);
    FormatOptions format = read_format(content);
    Pattern *known = recall(load, MEMO_PATTERN, key), *made = NULL;
    SavedFeed indices, values = {0};
    Status status = open_entries(load, content, false, &indices);

    if (status == STATUS_OK)
        status = open_entries(load, content, true, &values);
    if (status == STATUS_OK && !known)
        status = import_pattern(load->reader->group, load->type, load->rows, load->columns, &format, &indices.feed,
                                &made, load->err);
    if (status == STATUS_OK)
        status = import_matrix(known ? known : made, load->type, &indices.feed, &values.feed, matrix, load->err);
    feed_close(&indices);
    feed_close(&values);
    pattern_release(made);
    if (status != STATUS_OK || known)
        return status;
    partition_again(load->reader, content, matrix);
    return keep(load, MEMO_PATTERN, key, pattern_share((*matrix)->pattern));
}

static Status find_matrix(const Load *load, const json_t *content, Matrix **matrix)
{
    uint64_t key = key_of(load, content, true);
    const Matrix *known = recall(load, MEMO_MATRIX, key);

    if (known) {
        *matrix = matrix_share(known);
        return STATUS_OK;
    }
    return read_matrix(load, content, matrix) == STATUS_OK ? keep(load, MEMO_MATRIX, key, matrix_share(*matrix))
                                                           : load->err->status;
}

Status load_matrix(const StoreReader *reader, const json_t *content, Matrix **matrix, Assembly **assembly, Error *err)
{
    Load load;
    Status status = load_begin(&load, reader, content, err);

    if (status == STATUS_OK && reader->pieces) {
        FormatOptions format = read_format(content);
        Share share = transit_unpack(reader->pieces, content);

        status = matrix_import(reader->group, load.type, load.rows, load.columns, &format, &share, matrix, err);
        share_free(&share);
        if (status == STATUS_OK)
            partition_again(reader, content, matrix);
    } else if (status == STATUS_OK) {
        status = find_matrix(&load, content, matrix);
    }
    return status == STATUS_OK ? load_parts(&load, content, assembly) : status;
}

Status read_saved_vector(const char *folder, const json_t *content, int64_t first, int64_t count, void *to, Error *err)
{
    SavedFeed values;
    bool by_rows = false;
    Status status = feed_open_vector(&values, folder, content, scalar_size(saved_type(content)), false, &by_rows, err);

    if (status == STATUS_OK)
        status =
            by_rows ? manifest_lacks(err, "series") : values.feed.read(&values.feed, first, count, NULL, NULL, to, err);
    feed_close(&values);
    return status;
}

Status read_saved_bytes(const char *folder, const json_t *description, uint8_t **bytes, size_t *size, Error *err)
{
    SavedFeed feed;
    Status status = feed_open_entries(&feed, folder, description, 1, true, err);

    *size = (size_t)feed.feed.count;
    if (status == STATUS_OK)
        status = (*bytes = malloc(*size + 1)) ? feed.feed.read(&feed.feed, 0, feed.feed.count, NULL, NULL, *bytes, err)
                                              : fail(err, STATUS_NO_MEMORY, "no host memory to read it");
    feed_close(&feed);
    return status;
}
