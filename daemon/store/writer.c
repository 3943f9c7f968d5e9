/* Keeps host copies of what a save writes. */
#include "daemon/store/writer.h"

#include <inttypes.h>

#include "dist/linear/partition.h"

struct PendingSeries {
    PendingSeries *next;
    Series series;
    Share share;
    size_t piece;     /* this rank's number in the object's group */
    int64_t counts[]; /* the elements on each rank */
};

bool store_agree(StoreWriter *writer, Status status)
{
    return (writer->err.status = comm_agree(writer->group, status, &writer->err)) == STATUS_OK;
}

bool store_agree_on_memory(StoreWriter *writer, const void *memory)
{
    return store_ok(writer)
           && store_agree(writer, memory ? STATUS_OK : fail(&writer->err, STATUS_NO_MEMORY, "no memory for the save"));
}

/* Collective. Room for a Share that the save will write, or NULL. */
static PendingSeries *pending_new(StoreWriter *writer)
{
    PendingSeries *pending =
        store_ok(writer) ? host_calloc(1, sizeof *pending + (size_t)writer->group->size * sizeof(int64_t)) : NULL;

    if (!store_agree_on_memory(writer, pending) || !pending) {
        host_free(pending);
        return NULL;
    }
    pending->piece = (size_t)writer->group->rank;
    pending->next = writer->pending;
    return writer->pending = pending;
}

/* Collective. Makes a series of a Share whose export has ended with `status`, and describes it. */
static json_t *series_json(StoreWriter *writer, PendingSeries *pending, Status status)
{
    Group *group = writer->group;
    char id[SERIES_ID_SIZE];

    if ((writer->err.status = status) != STATUS_OK)
        return NULL;
    pending->series = (Series){
        .id = ++*writer->last_series, .index_size = pending->share.index_size, .value_size = pending->share.value_size};
    comm_allgather(group, &pending->share.count, pending->counts, sizeof *pending->counts);

    json_t *pieces = json_array();
    for (int rank = 0; rank < group->size; rank++)
        json_append(&pieces, json_integer(pending->counts[rank]));
    snprintf(id, sizeof id, "%016" PRIx64, pending->series.id);
    return json_pack("{ss si si so}", "series", id, "index_bytes", pending->series.index_size, "value_bytes",
                     (int)pending->series.value_size, "pieces", pieces);
}

static json_t *parts_json(StoreWriter *writer, const Assembly *assembly)
{
    json_t *parts = assembly ? json_array() : json_null();

    for (int32_t index = 0; assembly && index < assembly_saved_parts(assembly); index++) {
        PendingSeries *pending = pending_new(writer);
        int32_t number = 0;
        json_t *series = pending ? series_json(writer, pending,
                                               assembly_export(assembly, index, &number, &pending->share, &writer->err))
                                 : NULL;

        json_append(&parts, json_pack("{si so}", "number", number, "data", series));
    }
    return parts;
}

json_t *store_vector(StoreWriter *writer, const Vector *vector, const Assembly *assembly)
{
    if (!vector)
        return json_null();

    PendingSeries *pending = pending_new(writer);
    json_t *series =
        pending ? series_json(writer, pending, vector_export(vector, &pending->share, &writer->err)) : NULL;
    json_t *parts = parts_json(writer, assembly);
    return json_pack("{ss so si so so}", "type", scalar_name(vector->type), "rows", json_integer(vector->layout->size),
                     "cols", vector->columns, "data", series, "parts", parts);
}

json_t *store_matrix(StoreWriter *writer, const Matrix *a, const Assembly *assembly)
{
    const Pattern *pattern = a->pattern;
    PendingSeries *pending = pending_new(writer);
    json_t *series = pending ? series_json(writer, pending, matrix_export(a, &pending->share, &writer->err)) : NULL;
    json_t *parts = parts_json(writer, assembly);

    /* clang-format off */
    return json_pack("{ss so so ss si si sb sb so so}",
        "type", scalar_name(a->type),
        "rows", json_integer(pattern->row_layout->size),
        "cols", json_integer(pattern->column_layout->size),
        "format", format_name(pattern->options.format),
        "slice_height", pattern->options.slice_height,
        "sort_window", pattern->options.sort_window,
        "vendor", pattern->options.vendor,
        "partition", matrix_is_partitioned(a),
        "data", series,
        "parts", parts);
    /* clang-format on */
}

Share store_take_last(StoreWriter *writer)
{
    PendingSeries *pending = writer->pending;
    Share share = pending->share;

    writer->pending = pending->next;
    host_free(pending);
    return share;
}

void store_write_pieces(StoreWriter *writer)
{
    for (const PendingSeries *pending = writer->pending; store_ok(writer) && pending; pending = pending->next)
        piece_write(writer->folder, &pending->series, pending->piece, &pending->share, &writer->err);
    if (store_ok(writer) && writer->pending)
        folder_sync(writer->folder, &writer->err);
}

void store_writer_close(StoreWriter *writer, bool keep_pieces)
{
    for (PendingSeries *pending; (pending = writer->pending);) {
        writer->pending = pending->next;
        if (!keep_pieces && pending->series.id)
            piece_remove(writer->folder, &pending->series, pending->piece);
        share_free(&pending->share);
        host_free(pending);
    }
}
