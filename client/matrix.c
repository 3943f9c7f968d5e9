/* Operations on matrices. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/call.h"

#define FORMULA(name) SPARSED__COMBINE__FORMULA__FORMULA_##name

/* A y too large for the message has become a temporary vector, which takes y's present values instead. */
static Sparsed__Array *present_values(Call *call, const Sparsed__Operand *operand, sparsed_output y)
{
    if (!operand || y.vector.handle.id)
        return NULL;
    if (operand->place_case == SPARSED__OPERAND__PLACE_ARRAY)
        return call_array(call, output_as_array(y));
    call->status =
        (Status)sparsed_vector_write(call->client, (sparsed_vector){{0, operand->vector}}, 0, output_as_array(y));
    return NULL;
}

sparsed_status sparsed_multiply_add(sparsed_client *client, sparsed_number alpha, sparsed_operation operation,
                                    sparsed_matrix a, sparsed_array x, sparsed_number beta, sparsed_output y)
{
    Sparsed__Multiply command = SPARSED__MULTIPLY__INIT;
    Call call;

    call_begin(&call, client);
    command.matrix = call_handle(&call, a.handle);
    command.operation = (Sparsed__Operation)operation;
    command.alpha = call_number(&call, alpha);
    command.beta = call_number(&call, beta);
    command.x = call_input(&call, x, (Side){.object = a.handle, .columns = operation == SPARSED_OP_NONE});
    command.y = call_output(&call, y, (Side){.object = a.handle, .columns = operation != SPARSED_OP_NONE});
    if (beta.re != 0 || beta.im != 0)
        command.y_in = present_values(&call, command.y, y);
    return call_finish(&call, KIND(MULTIPLY), &command, sink_array(y));
}

sparsed_status sparsed_multiply(sparsed_client *client, sparsed_matrix a, sparsed_array x, sparsed_output y)
{
    return sparsed_multiply_add(client, sparsed_real(1), SPARSED_OP_NONE, a, x, sparsed_real(0), y);
}

static sparsed_status combine(Call *call, Sparsed__Combine *command, sparsed_matrix a, const sparsed_matrix *b,
                              const sparsed_result_options *theirs, sparsed_matrix *c)
{
    sparsed_result_options options;

    call_require(call, c, "the place for the result");
    call_options(call, theirs, OWN_OPTIONS(options));
    command->a = call_handle(call, a.handle);
    command->b = b ? call_handle(call, b->handle) : 0;
    command->storage = call_storage(call, options.storage);
    command->reuse = options.reuse.handle.id ? call_handle(call, options.reuse.handle) : 0;
    return call_finish(call, KIND(COMBINE), command, sink_handle((sparsed_handle *)c));
}

sparsed_status sparsed_matrix_copy(sparsed_client *client, sparsed_operation operation, sparsed_matrix a,
                                   const sparsed_result_options *options, sparsed_matrix *c)
{
    Sparsed__Combine command = SPARSED__COMBINE__INIT;
    Call call;

    call_begin(&call, client);
    command.operation = (Sparsed__Operation)operation;
    return combine(&call, &command, a, NULL, options, c);
}

static sparsed_status product(sparsed_client *client, Sparsed__Combine__Formula formula, sparsed_matrix a,
                              sparsed_matrix b, const sparsed_result_options *options, sparsed_matrix *c)
{
    Sparsed__Combine command = SPARSED__COMBINE__INIT;
    Call call;

    call_begin(&call, client);
    command.formula = formula;
    return combine(&call, &command, a, &b, options, c);
}

sparsed_status sparsed_matrix_product(sparsed_client *client, sparsed_matrix a, sparsed_matrix b,
                                      const sparsed_result_options *options, sparsed_matrix *c)
{
    return product(client, FORMULA(PRODUCT), a, b, options, c);
}

sparsed_status sparsed_matrix_galerkin(sparsed_client *client, sparsed_matrix a, sparsed_matrix p,
                                       const sparsed_result_options *options, sparsed_matrix *c)
{
    return product(client, FORMULA(GALERKIN), a, p, options, c);
}

sparsed_status sparsed_matrix_sum(sparsed_client *client, sparsed_number alpha, sparsed_matrix a, sparsed_number beta,
                                  sparsed_matrix b, const sparsed_result_options *options, sparsed_matrix *c)
{
    Sparsed__Combine command = SPARSED__COMBINE__INIT;
    Call call;

    call_begin(&call, client);
    command.formula = FORMULA(SUM);
    command.alpha = call_number(&call, alpha);
    command.beta = call_number(&call, beta);
    return combine(&call, &command, a, &b, options, c);
}

sparsed_status sparsed_matrix_convert(sparsed_client *client, sparsed_matrix a, const sparsed_storage *storage)
{
    Sparsed__Convert command = SPARSED__CONVERT__INIT;
    Call call;

    call_begin(&call, client);
    command.matrix = call_handle(&call, a.handle);
    command.storage = call_storage(&call, storage);
    return call_finish(&call, KIND(CONVERT), &command, NO_SINK);
}

sparsed_status sparsed_matrix_scale(sparsed_client *client, sparsed_matrix a, sparsed_number alpha, sparsed_array left,
                                    sparsed_array right)
{
    Sparsed__Scale command = SPARSED__SCALE__INIT;
    Call call;

    call_begin(&call, client);
    command.matrix = call_handle(&call, a.handle);
    command.alpha = call_number(&call, alpha);
    command.left = call_input(&call, left, (Side){.object = a.handle, .columns = false});
    command.right = call_input(&call, right, (Side){.object = a.handle, .columns = true});
    return call_finish(&call, KIND(SCALE), &command, NO_SINK);
}

sparsed_status sparsed_matrix_shift(sparsed_client *client, sparsed_matrix a, sparsed_number alpha)
{
    Sparsed__Shift command = SPARSED__SHIFT__INIT;
    Call call;

    call_begin(&call, client);
    command.matrix = call_handle(&call, a.handle);
    command.alpha = call_number(&call, alpha);
    return call_finish(&call, KIND(SHIFT), &command, NO_SINK);
}

sparsed_status sparsed_matrix_zero_rows(sparsed_client *client, sparsed_matrix a, sparsed_array rows,
                                        sparsed_number diagonal)
{
    Sparsed__ZeroRows command = SPARSED__ZERO_ROWS__INIT;
    Sparsed__Array *pieces[WIRE_MESSAGE_BYTES / WIRE_FRAME_BYTES];
    int64_t first = 0;
    Call call;

    call_begin(&call, client);
    command.matrix = call_handle(&call, a.handle);
    command.diagonal = call_number(&call, diagonal);
    command.rows = pieces;
    while (call_check_array(&call, rows) && first < rows.count && command.n_rows < COUNT_OF(pieces)) {
        sparsed_array piece = array_piece(client, rows, first);

        pieces[command.n_rows++] = call_array(&call, piece);
        first += piece.count;
    }
    if (first < rows.count)
        call_fail(&call, STATUS_LIMIT, "one call zeroes at most %" PRId64 " rows; use several, or a shared buffer",
                  first);
    return call_finish(&call, KIND(ZERO_ROWS), &command, NO_SINK);
}

sparsed_status sparsed_matrix_diagonal(sparsed_client *client, sparsed_matrix a, sparsed_output diagonal)
{
    Sparsed__Diagonal command = SPARSED__DIAGONAL__INIT;
    Call call;

    call_begin(&call, client);
    command.matrix = call_handle(&call, a.handle);
    command.diagonal = call_output(&call, diagonal, (Side){.count = diagonal.count});
    return call_finish(&call, KIND(DIAGONAL), &command, sink_array(diagonal));
}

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
    uint64_t reader;
} Reading;

static Status entries_allocate(sparsed_client *client, sparsed_entries *entries, const Sparsed__Result *result)
{
    entries->type = (sparsed_type)result->arrays[2]->type;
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

static Status take_entries(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    Reading *reading = sink->to;
    sparsed_entries *entries = &reading->entries;

    reading->reader = result->handle;
    if (!result->rows || result->n_arrays != 3)
        return exchange_malformed(client);

    Status status = reading->filled ? STATUS_OK : entries_allocate(client, entries, result);
    int64_t count = result->arrays[0]->count, left = entries->count - reading->filled;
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
        memcpy(arrays[i] + (size_t)reading->filled * width, frame, size);
    }
    reading->filled += count;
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

sparsed_status sparsed_matrix_read(sparsed_client *client, sparsed_matrix a, int64_t first_row, int64_t rows,
                                   sparsed_entries *entries)
{
    Sparsed__MatrixRead command = SPARSED__MATRIX_READ__INIT;
    Reading reading = {.entries.first_row = first_row};
    Call call;

    call_begin_alone(&call, client, "reading a matrix");
    if (!call_require(&call, entries, "the place for the entries"))
        return call_end(&call);
    command.handle = call_handle(&call, a.handle);
    command.first_row = first_row;
    command.rows = rows;
    do {
        call_post(&call, KIND(MATRIX_READ), &command, (Sink){.take = take_entries, .to = &reading});
        call_wait(&call);
        command.handle = reading.reader;
    } while (call.status == STATUS_OK && reading.filled < reading.entries.count);
    call_discard(client, reading.reader);
    if (call.status == STATUS_OK)
        call.status = count_rows(client, &reading.entries);
    if (call.status != STATUS_OK)
        sparsed_entries_free(&reading.entries);
    *entries = reading.entries;
    return call_end(&call);
}
