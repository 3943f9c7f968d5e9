/* Cuts indices and values into chunks, and keeps several under way. */
#include "client/calls/upload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static Sparsed__UploadChunk chunk_at(sparsed_handle upload, int64_t first)
{
    Sparsed__UploadChunk chunk = SPARSED__UPLOAD_CHUNK__INIT;

    chunk.upload = upload.id;
    chunk.first = first;
    return chunk;
}

static bool ship_run(Call *call, sparsed_handle upload, Sparsed__ShipmentOpen__Content content, sparsed_array array)
{
    Sparsed__ShipmentOpen open = SPARSED__SHIPMENT_OPEN__INIT;

    open.target = upload.id;
    open.content = content;
    return call_ships(call, array) && ship_to_ranks(call, &open, array, sparsed_none());
}

/* Every `step`th row tells the daemon where the entries belong. */
static bool ship_coo_indices(Call *call, sparsed_handle upload, sparsed_array rows, sparsed_array cols, int64_t step)
{
    Sparsed__ShipmentOpen open = SPARSED__SHIPMENT_OPEN__INIT;
    size_t size = wire_type_size(rows.type);

    if (step <= 0 || !call_ships(call, rows) || array_is_in_buffer(call->client, cols))
        return false;

    sparsed_array samples = array_range(rows, 0, (rows.count - 1) / step + 1);
    char *room = array_bytes(samples) <= WIRE_FRAME_BYTES ? malloc(array_bytes(samples)) : NULL;
    if (!room)
        return false;
    for (int64_t i = 0; i < samples.count; i++)
        memcpy(room + (size_t)i * size, array_range(rows, i * step, 1).data, size);
    samples.data = room;
    open.target = upload.id;
    open.content = CONTENT(INDICES);
    open.samples = call_array(call, samples);

    bool is_done = ship_to_ranks(call, &open, rows, cols);
    free(room);
    return is_done;
}

static void send_offsets(Call *call, sparsed_handle upload, sparsed_array offsets)
{
    for (int64_t first = 0; call->status == STATUS_OK && first < offsets.count;) {
        Sparsed__UploadChunk chunk = chunk_at(upload, first);
        sparsed_array piece = array_piece(call->client, offsets, first);

        chunk.row_offsets = call_array(call, piece);
        call_post(call, KIND(UPLOAD_CHUNK), &chunk, NO_SINK);
        first += piece.count;
    }
}

/* Either array may be empty, and is then left out. */
static void send_indices(Call *call, sparsed_handle upload, sparsed_array rows, sparsed_array cols, int64_t entries)
{
    for (int64_t first = 0, count; call->status == STATUS_OK && first < entries; first += count) {
        Sparsed__UploadChunk chunk = chunk_at(upload, first);
        int64_t row_count = rows.count ? array_piece(call->client, rows, first).count : entries;
        int64_t col_count = cols.count ? array_piece(call->client, cols, first).count : entries;

        count = row_count < col_count ? row_count : col_count;
        chunk.rows = rows.count ? call_array(call, array_range(rows, first, count)) : NULL;
        chunk.cols = cols.count ? call_array(call, array_range(cols, first, count)) : NULL;
        call_post(call, KIND(UPLOAD_CHUNK), &chunk, NO_SINK);
    }
}

static void send_values(Call *call, sparsed_handle upload, sparsed_array values)
{
    for (int64_t first = 0; call->status == STATUS_OK && first < values.count;) {
        Sparsed__UploadChunk chunk = chunk_at(upload, first);
        sparsed_array piece = values.vector.handle.id ? values : array_piece(call->client, values, first);

        chunk.values = call_operand(call, piece);
        call_post(call, KIND(UPLOAD_CHUNK), &chunk, NO_SINK);
        first += piece.count;
    }
}

void check_pattern(Call *call, const sparsed_pattern *pattern, bool csr, bool needs_cols, int64_t entries)
{
    sparsed_array rows = pattern->row_indices, cols = pattern->col_indices;

    if (!call_check_array(call, rows) || !call_check_array(call, cols))
        return;
    if (csr && rows.count - 1 != pattern->rows)
        call_fail(call, STATUS_INVALID,
                  "a CSR matrix of %" PRId64 " rows needs one more row offset than that, not %" PRId64, pattern->rows,
                  rows.count);
    if (!csr && rows.count != entries)
        call_fail(call, STATUS_INVALID, "there are %" PRId64 " row indices for %" PRId64 " values", rows.count,
                  entries);
    if ((needs_cols || cols.count) && cols.count != entries)
        call_fail(call, STATUS_INVALID, "there are %" PRId64 " column indices for %" PRId64 " values", cols.count,
                  entries);
}

static Sparsed__Type index_type(sparsed_array indices)
{
    return indices.count ? (Sparsed__Type)indices.type : SPARSED__TYPE__TYPE_I64;
}

typedef struct {
    sparsed_handle handle;
    int64_t sample_step;
} Begun;

static Status take_begun(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    (void)reply;
    *(Begun *)sink->to = (Begun){{client->instance, result->handle}, result->sample_step};
    return STATUS_OK;
}

static void send_pattern(Call *call, Begun begun, const sparsed_pattern *pattern, bool csr, int64_t entries)
{
    sparsed_array rows = pattern->row_indices, cols = pattern->col_indices;

    if (csr && !ship_run(call, begun.handle, CONTENT(ROW_OFFSETS), rows))
        send_offsets(call, begun.handle, rows);
    if (csr ? !ship_run(call, begun.handle, CONTENT(INDICES), cols)
            : !ship_coo_indices(call, begun.handle, rows, cols, begun.sample_step))
        send_indices(call, begun.handle, csr ? sparsed_none() : rows, cols, entries);
}

uint64_t send_upload(Call *call, Sparsed__UploadBegin *begin, const sparsed_pattern *pattern, sparsed_array values)
{
    Begun begun = {0};

    begin->entries = values.count;
    if (pattern) {
        begin->fingerprint = pattern->fingerprint;
        begin->index_base = pattern->base;
        begin->row_type = index_type(pattern->row_indices);
        begin->col_type = index_type(pattern->col_indices);
        begin->first_column = values.count && !pattern->col_indices.count;
    }
    call_post(call, KIND(UPLOAD_BEGIN), begin, (Sink){.take = take_begun, .to = &begun});
    if (!call_wait(call))
        return 0;
    if (pattern)
        send_pattern(call, begun, pattern, begin->csr, values.count);
    if (!ship_run(call, begun.handle, CONTENT(VALUES), values))
        send_values(call, begun.handle, values);
    return begun.handle.id;
}

static sparsed_status upload_once(Call *call, Sparsed__UploadBegin *begin, const sparsed_pattern *pattern,
                                  sparsed_array values, Sink sink)
{
    Sparsed__Target finish = SPARSED__TARGET__INIT;

    finish.handle = send_upload(call, begin, pattern, values);
    if (call_finish(call, KIND(UPLOAD_FINISH), &finish, sink))
        call_discard(call->client, finish.handle);
    return (sparsed_status)call->status;
}

sparsed_status upload(Call *call, Sparsed__UploadBegin *begin, const sparsed_pattern *pattern, sparsed_array values,
                      Sink sink)
{
    if (call->status != STATUS_OK)
        return call_end(call);
    for (Tries tries = {0}; try_again(&tries, call->client, (sparsed_status)call->status);) {
        names_translate(call->client->names, &begin->base, call->client->instance);
        call->status = STATUS_OK;
        upload_once(call, begin, pattern, values, sink);
    }
    return (sparsed_status)call->status;
}

Sparsed__Shape shape_of(Call *call, sparsed_type type, int64_t rows, int64_t cols, const sparsed_storage *storage)
{
    Sparsed__Shape shape = SPARSED__SHAPE__INIT;

    shape.type = (Sparsed__Type)type;
    shape.rows = rows;
    shape.cols = cols;
    shape.storage = call_storage(call, storage);
    return shape;
}

sparsed_status upload_vector(Call *call, sparsed_array values, int32_t columns, sparsed_vector *v, bool is_new)
{
    Sparsed__UploadBegin begin = SPARSED__UPLOAD_BEGIN__INIT;
    Sparsed__Shape shape = shape_of(call, values.type, values.count / columns, columns, NULL);

    begin.purpose = PURPOSE(VECTOR);
    begin.shape = &shape;
    begin.target = is_new ? 0 : call_handle(call, v->handle);
    return upload(call, &begin, NULL, values, sink_handle(&v->handle));
}
