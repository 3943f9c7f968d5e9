/* Reads a matrix's entries back, as many at a time as a reply holds. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/calls/shipments.h"

void sparsed_entries_free(sparsed_entries *entries)
{
    if (!entries)
        return;
    free(entries->row_offsets);
    free(entries->row_indices);
    free(entries->col_indices);
    free(entries->values);
    *entries = (sparsed_entries){0};
}

typedef struct {
    sparsed_entries entries;
    int64_t filled;
    uint64_t reader; /* or the shipment */
    bool may_ship, was_shipped;
} Download;

static Status entries_allocate(sparsed_client *client, sparsed_entries *entries, const Sparsed__Result *result,
                               Sparsed__Type type)
{
    entries->type = (sparsed_type)type;
    entries->rows = result->rows->rows;
    entries->cols = result->rows->cols;
    entries->count = result->rows->entries;
    if (entries->rows < 0 || entries->count < 0 || !wire_type_size(entries->type))
        return exchange_malformed(client);
    entries->row_offsets = calloc((size_t)entries->rows + 1, sizeof(int64_t));
    entries->row_indices = calloc((size_t)entries->count + 1, sizeof(int64_t));
    entries->col_indices = calloc((size_t)entries->count + 1, sizeof(int64_t));
    entries->values = calloc((size_t)entries->count + 1, wire_type_size(entries->type));
    if (!entries->row_offsets || !entries->row_indices || !entries->col_indices || !entries->values)
        return fail(&client->err, STATUS_NO_MEMORY, "no memory for %" PRId64 " entries", entries->count);
    return STATUS_OK;
}

static Status take_shipment(sparsed_client *client, Download *download, const Sparsed__Result *result)
{
    sparsed_entries *entries = &download->entries;

    if (result->shipment->n_types != 3)
        return exchange_malformed(client);
    if (entries_allocate(client, entries, result, result->shipment->types[2]) != STATUS_OK)
        return client->err.status;

    Load load = {.count = 3,
                 .arrays = {sparsed_output_of(SPARSED_I64, entries->row_indices, entries->count),
                            sparsed_output_of(SPARSED_I64, entries->col_indices, entries->count),
                            sparsed_output_of(entries->type, entries->values, entries->count)}};
    download->was_shipped = true;
    download->filled = shipping_move(client, result->shipment, &load) ? entries->count : 0;
    return STATUS_OK;
}

static Status take_entries(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    Download *download = sink->to;
    sparsed_entries *entries = &download->entries;

    download->reader = result->handle;
    if (result->rows && result->shipment && download->may_ship)
        return take_shipment(client, download, result);
    if (!result->rows || result->n_arrays != 3)
        return exchange_malformed(client);

    Status status = download->filled ? STATUS_OK : entries_allocate(client, entries, result, result->arrays[2]->type);
    int64_t count = result->arrays[0]->count, left = entries->count - download->filled;
    if (status != STATUS_OK)
        return status;
    if (count < (left > 0) || count > left)
        return exchange_malformed(client);

    char *arrays[] = {(char *)entries->row_indices, (char *)entries->col_indices, entries->values};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        size_t width = i < 2 ? sizeof(int64_t) : wire_type_size(entries->type), size = 0;
        const void *frame = message_frame(reply, result->arrays[i]->frame, &size);

        if (!frame || !arrays[i] || size != (size_t)count * width)
            return exchange_malformed(client);
        memcpy(arrays[i] + (size_t)download->filled * width, frame, size);
    }
    download->filled += count;
    return STATUS_OK;
}

static Status count_rows(sparsed_client *client, sparsed_entries *entries)
{
    for (int64_t i = 0; i < entries->count; i++) {
        uint64_t row = (uint64_t)entries->row_indices[i] - (uint64_t)entries->first_row;

        if (row >= (uint64_t)entries->rows)
            return exchange_malformed(client);
        entries->row_offsets[row + 1]++;
    }
    for (int64_t row = 0; row < entries->rows; row++)
        entries->row_offsets[row + 1] += entries->row_offsets[row];
    return STATUS_OK;
}

/* After a shipment that failed, the entries are incomplete. */
static void fetch(Call *call, Sparsed__MatrixRead command, Download *download)
{
    *download = (Download){.entries.first_row = command.first_row, .may_ship = command.ship};
    do {
        call_post(call, KIND(MATRIX_READ), &command, (Sink){.take = take_entries, .to = download});
        call_wait(call);
        command.handle = download->reader;
        download->may_ship = false;
    } while (call->status == STATUS_OK && download->filled < download->entries.count && !download->was_shipped);
    call_discard(call->client, download->reader);
}

static sparsed_status read_once(sparsed_client *client, sparsed_matrix a, int64_t first_row, int64_t rows,
                                sparsed_entries *entries)
{
    Sparsed__MatrixRead command = SPARSED__MATRIX_READ__INIT;
    Download download;
    Call call;

    call_begin_alone(&call, client, "reading a matrix");
    if (!call_require(&call, entries, "the place for the entries"))
        return call_end(&call);
    command.handle = call_handle(&call, a.handle);
    command.first_row = first_row;
    command.rows = rows;
    command.ship = shipping_threshold(client) != SIZE_MAX;
    fetch(&call, command, &download);
    if (call.status == STATUS_OK && download.filled < download.entries.count) {
        sparsed_entries_free(&download.entries);
        command.ship = false;
        fetch(&call, command, &download);
    }
    if (call.status == STATUS_OK)
        call.status = count_rows(client, &download.entries);
    if (call.status != STATUS_OK)
        sparsed_entries_free(&download.entries);
    *entries = download.entries;
    return call_end(&call);
}

sparsed_status sparsed_matrix_read(sparsed_client *client, sparsed_matrix a, int64_t first_row, int64_t rows,
                                   sparsed_entries *entries)
{
    sparsed_status status = SPARSED_OK;

    for (Tries tries = {0}; try_again(&tries, client, status);)
        status = read_once(client, a, first_row, rows, entries);
    return status;
}
