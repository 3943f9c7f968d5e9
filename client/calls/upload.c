/* Cuts indices and values into chunks, and keeps several under way. */
#include "client/calls/upload.h"

#include <inttypes.h>

static Sparsed__UploadChunk chunk_at(sparsed_handle upload, int64_t first)
{
    Sparsed__UploadChunk chunk = SPARSED__UPLOAD_CHUNK__INIT;

    chunk.upload = upload.id;
    chunk.first = first;
    return chunk;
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

uint64_t send_upload(Call *call, Sparsed__UploadBegin *begin, const sparsed_pattern *pattern, sparsed_array values)
{
    sparsed_handle handle = {0};

    begin->entries = values.count;
    if (pattern) {
        begin->fingerprint = pattern->fingerprint;
        begin->index_base = pattern->base;
        begin->row_type = index_type(pattern->row_indices);
        begin->col_type = index_type(pattern->col_indices);
        begin->first_column = values.count && !pattern->col_indices.count;
    }
    call_post(call, KIND(UPLOAD_BEGIN), begin, sink_handle(&handle));
    if (!call_wait(call))
        return 0;
    if (pattern && begin->csr)
        send_offsets(call, handle, pattern->row_indices);
    if (pattern)
        send_indices(call, handle, begin->csr ? sparsed_none() : pattern->row_indices, pattern->col_indices,
                     values.count);
    send_values(call, handle, values);
    return handle.id;
}

sparsed_status upload(Call *call, Sparsed__UploadBegin *begin, const sparsed_pattern *pattern, sparsed_array values,
                      Sink sink)
{
    Sparsed__Target finish = SPARSED__TARGET__INIT;

    finish.handle = send_upload(call, begin, pattern, values);
    if (call_finish(call, KIND(UPLOAD_FINISH), &finish, sink))
        call_discard(call->client, finish.handle);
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
