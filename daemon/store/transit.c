/* Shares, and their descriptions. */
#include "daemon/store/transit.h"

static json_t *describe(StoreWriter *writer, const PendingSeries *pending, Status status)
{
    if ((writer->err.status = status) != STATUS_OK)
        return NULL;
    return json_pack("{sI si si}", "number", (json_int_t)pending->series.id, "index_bytes", pending->share.index_size,
                     "value_bytes", (int)pending->share.value_size);
}

json_t *transit_pack_matrix(StoreWriter *writer, const Matrix *a)
{
    PendingSeries *pending = store_new_series(writer);

    return pending ? describe(writer, pending, matrix_export(a, &pending->share, &writer->err)) : NULL;
}

json_t *transit_pack_vector(StoreWriter *writer, const Vector *vector)
{
    PendingSeries *pending = store_new_series(writer);

    return pending ? describe(writer, pending, vector_export(vector, &pending->share, &writer->err)) : NULL;
}

json_t *transit_pack_part(StoreWriter *writer, const Assembly *assembly, int32_t index)
{
    PendingSeries *pending = store_new_series(writer);
    int32_t number;

    return pending ? describe(writer, pending, assembly_export(assembly, index, &number, &pending->share, &writer->err))
                   : NULL;
}

Share transit_take_last(StoreWriter *writer)
{
    Share share = writer->pending->share;

    writer->pending->share = (Share){0};
    store_drop(&writer->pending);
    return share;
}

Share transit_unpack(Share *pieces, const json_t *holder)
{
    const json_t *description = json_object_get(holder, "data");
    Share *piece = &pieces[number_at(description, "number") - 1], share = *piece;

    share.index_size = small_number_at(description, "index_bytes");
    share.value_size = (size_t)number_at(description, "value_bytes");
    *piece = (Share){0};
    return share;
}
