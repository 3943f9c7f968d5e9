/* Each description says which arrays in memory it comes from, by which rank 0 finds those that are on disk already. */
#include "daemon/store/writer.h"

#include <inttypes.h>
#include <xxhash.h>

#include "daemon/store/transit.h"
#include "dist/linear/partition.h"

/* Collective. Takes the source. */
static json_t *store_series(StoreWriter *writer, Export source)
{
    PendingSeries *pending = store_new_series(writer);
    char id[SERIES_ID_SIZE], origin[SERIES_ID_SIZE];

    if (!pending) {
        export_release(&source);
        return NULL;
    }
    pending->source = source;
    pending->series = (Series){pending->series.id, source.index_size, source.value_size, EXPORT_BLOCK_BYTES};

    Holding own = {source.count, {source.stamps[0], source.stamps[1]}}, *all = pending->holdings;
    const uint64_t what[] = {(uint64_t)writer->place.first, source.kind, source.value_size,
                             source.kind == EXPORT_BYTES ? pending->series.id : 0};
    json_t *pieces = json_array();

    comm_allgather(writer->group, &own, all, sizeof own);
    for (int rank = 0; rank < writer->group->size; rank++)
        json_append(&pieces, json_integer(all[rank].count));
    snprintf(id, sizeof id, "%016" PRIx64, pending->series.id);
    snprintf(origin, sizeof origin, "%016" PRIx64,
             (uint64_t)XXH64(all, (size_t)writer->group->size * sizeof own, XXH64(what, sizeof what, 0)));
    return json_pack("{ss si si si so ss}", "series", id, "index_bytes", source.index_size, "value_bytes",
                     (int)source.value_size, "block_bytes", EXPORT_BLOCK_BYTES, "pieces", pieces, "origin", origin);
}

json_t *store_bytes(StoreWriter *writer, const void *bytes, size_t size)
{
    Export source;

    store_agree_on_memory(writer, export_bytes(bytes, writer->group->rank ? 0 : size, &source) ? writer : NULL);
    return store_series(writer, source);
}

static json_t *store_of_part(StoreWriter *writer, const Assembly *assembly, int32_t index, ExportKind kind,
                             bool has_order)
{
    json_t *series = store_series(writer, export_part(assembly, index, kind));

    if (has_order)
        json_put(&series, "order", store_series(writer, export_part(assembly, index, EXPORT_PART_ORDER)));
    return series;
}

static json_t *store_parts(StoreWriter *writer, const Assembly *assembly)
{
    json_t *parts = assembly ? json_array() : json_null();

    for (int32_t index = 0; assembly && index < assembly_saved_parts(assembly); index++) {
        SavedPart saved = assembly_saved_part(assembly, index);
        json_t *part = json_pack("{si}", "number", saved.number);

        if (writer->is_in_transit) {
            json_put(&part, "data", transit_pack_part(writer, assembly, index));
        } else {
            json_put(&part, "data", store_of_part(writer, assembly, index, EXPORT_PART, saved.has_order));
            if (saved.has_values)
                json_put(&part, "values", store_of_part(writer, assembly, index, EXPORT_PART_VALUES, saved.has_order));
        }
        json_append(&parts, part);
    }
    return parts;
}

json_t *store_vector(StoreWriter *writer, const Vector *vector, const Assembly *assembly)
{
    if (!vector)
        return json_null();

    json_t *content = json_pack("{ss sI si}", "type", scalar_name(vector->type), "rows",
                                (json_int_t)vector->layout->size, "cols", vector->columns);
    if (writer->is_in_transit)
        json_put(&content, "data", transit_pack_vector(writer, vector));
    else
        json_put(&content, "values", store_series(writer, export_vector(vector)));
    json_put(&content, "parts", store_parts(writer, assembly));
    return content;
}

json_t *store_matrix(StoreWriter *writer, const Matrix *a, const Assembly *assembly)
{
    const Pattern *pattern = a->pattern;
    /* clang-format off */
    json_t *content = json_pack("{ss sI sI ss si si sb sb}",
        "type", scalar_name(a->type),
        "rows", (json_int_t)pattern->row_layout->size,
        "cols", (json_int_t)pattern->column_layout->size,
        "format", format_name(pattern->options.format),
        "slice_height", pattern->options.slice_height,
        "sort_window", pattern->options.sort_window,
        "vendor", pattern->options.vendor,
        "partition", matrix_is_partitioned(a));
    /* clang-format on */

    if (writer->is_in_transit) {
        json_put(&content, "data", transit_pack_matrix(writer, a));
    } else {
        json_put(&content, "data", store_series(writer, export_pattern(a)));
        json_put(&content, "values", store_series(writer, export_matrix_values(a)));
    }
    json_put(&content, "parts", store_parts(writer, assembly));
    return content;
}
