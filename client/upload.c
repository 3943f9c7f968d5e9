/* Assembly: patterns and values go to the daemon in chunks, several at a time. */
#include <inttypes.h>

#include "client/call.h"

#define PURPOSE(name) SPARSED__UPLOAD_BEGIN__PURPOSE__PURPOSE_##name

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

/* Checks the values, and gives a resident vector its type and count. */
static sparsed_array measure_values(Call *call, sparsed_array values)
{
    sparsed_info info;

    if (!values.vector.handle.id)
        call_check_array(call, values);
    else if (call->status == STATUS_OK
             && !(call->status = (Status)sparsed_describe(call->client, values.vector.handle, &info)))
        values = (sparsed_array){info.type, info.rows * info.cols, NULL, values.vector};
    return values;
}

static void check_pattern(Call *call, const sparsed_pattern *pattern, bool csr, bool needs_cols, int64_t entries)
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

/* Begins an upload and sends its chunks. `pattern` is NULL for values alone. Returns the upload's handle, or zero. */
static uint64_t send_upload(Call *call, Sparsed__UploadBegin *begin, const sparsed_pattern *pattern,
                            sparsed_array values)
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

/* Ends the call with a whole upload. One that fails is discarded. */
static sparsed_status upload(Call *call, Sparsed__UploadBegin *begin, const sparsed_pattern *pattern,
                             sparsed_array values, Sink sink)
{
    Sparsed__Target finish = SPARSED__TARGET__INIT;

    finish.handle = send_upload(call, begin, pattern, values);
    if (call_finish(call, KIND(UPLOAD_FINISH), &finish, sink))
        call_discard(call->client, finish.handle);
    return (sparsed_status)call->status;
}

static Sparsed__Shape shape_of(Call *call, sparsed_type type, int64_t rows, int64_t cols,
                               const sparsed_storage *storage)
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

static sparsed_status matrix_from(sparsed_client *client, const sparsed_pattern *theirs, bool csr, sparsed_array values,
                                  sparsed_matrix *a)
{
    Sparsed__UploadBegin begin = SPARSED__UPLOAD_BEGIN__INIT;
    sparsed_pattern pattern;
    Call call;

    call_begin_alone(&call, client, "making a matrix");
    call_require(&call, theirs, "the pattern");
    call_require(&call, a, "the place for the matrix");
    call_options(&call, theirs, OWN_OPTIONS(pattern));
    values = measure_values(&call, values);
    check_pattern(&call, &pattern, csr, true, values.count);

    Sparsed__Shape shape = shape_of(&call, values.type, pattern.rows, pattern.cols, pattern.storage);
    begin.shape = &shape;
    begin.csr = csr;
    return upload(&call, &begin, &pattern, values, sink_handle((sparsed_handle *)a));
}

sparsed_status sparsed_matrix_from_coo(sparsed_client *client, const sparsed_pattern *pattern, sparsed_array values,
                                       sparsed_matrix *a)
{
    return matrix_from(client, pattern, false, values, a);
}

sparsed_status sparsed_matrix_from_csr(sparsed_client *client, const sparsed_pattern *pattern, sparsed_array values,
                                       sparsed_matrix *a)
{
    return matrix_from(client, pattern, true, values, a);
}

static sparsed_status add_part(sparsed_client *client, sparsed_handle target, bool needs_cols, int32_t part,
                               const sparsed_pattern *theirs, sparsed_array values)
{
    Sparsed__UploadBegin begin = SPARSED__UPLOAD_BEGIN__INIT;
    sparsed_pattern pattern;
    Call call;

    call_begin_alone(&call, client, "adding a part");
    call_require(&call, theirs, "the pattern");
    call_options(&call, theirs, OWN_OPTIONS(pattern));
    values = measure_values(&call, values);
    check_pattern(&call, &pattern, false, needs_cols, values.count);
    begin.purpose = PURPOSE(PART);
    begin.target = call_handle(&call, target);
    begin.part = part;
    return upload(&call, &begin, &pattern, values, NO_SINK);
}

sparsed_status sparsed_matrix_extend(sparsed_client *client, sparsed_matrix a, int32_t part,
                                     const sparsed_pattern *pattern, sparsed_array values)
{
    return add_part(client, a.handle, true, part, pattern, values);
}

sparsed_status sparsed_assembly_add(sparsed_client *client, sparsed_assembly assembly, int32_t part,
                                    const sparsed_pattern *pattern, sparsed_array values)
{
    return add_part(client, assembly.handle, false, part, pattern, values);
}

/* Values that one message can take, or that need none, go in a single command. */
static sparsed_status update(sparsed_client *client, sparsed_handle target, sparsed_array values,
                             const sparsed_update_options *theirs)
{
    Sparsed__UploadBegin begin = SPARSED__UPLOAD_BEGIN__INIT;
    Sparsed__Update command = SPARSED__UPDATE__INIT;
    sparsed_update_options options;
    Call call;

    call_begin(&call, client);
    call_options(&call, theirs, OWN_OPTIONS(options));
    begin.purpose = PURPOSE(VALUES);
    begin.target = command.target = call_handle(&call, target);
    begin.part = command.part = options.part;
    begin.fingerprint = command.fingerprint = options.fingerprint;
    begin.add = command.add = options.add;
    if (!values.vector.handle.id && call_check_array(&call, values)
        && array_piece(client, values, 0).count < values.count) {
        call_refuse_batch(&call, "an array of this size");
        return upload(&call, &begin, NULL, values, NO_SINK);
    }
    command.values = call_operand(&call, values);
    return call_finish(&call, KIND(UPDATE), &command, NO_SINK);
}

sparsed_status sparsed_matrix_update(sparsed_client *client, sparsed_matrix a, sparsed_array values,
                                     const sparsed_update_options *options)
{
    return update(client, a.handle, values, options);
}

sparsed_status sparsed_vector_update(sparsed_client *client, sparsed_vector v, sparsed_array values,
                                     const sparsed_update_options *options)
{
    return update(client, v.handle, values, options);
}

static Status take_description(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    (void)reply;
    if (result->n_objects != 1)
        return exchange_malformed(client);
    *(Sparsed__ObjectInfo *)sink->to = *result->objects[0]; /* its texts end with the reply */
    return STATUS_OK;
}

/* Whether these are the entries that the target was made from, in their order, so that their values are enough. */
static bool has_first_order(Call *call, sparsed_handle target, int32_t part, const sparsed_pattern *pattern)
{
    Sparsed__ObjectInfo info = SPARSED__OBJECT_INFO__INIT;

    if (call->status == STATUS_OK && part == 0 && pattern->fingerprint)
        call->status =
            (Status)call_target(call->client, KIND(DESCRIBE), target, (Sink){.take = take_description, .to = &info});
    return info.parts > 0 && info.fingerprint == pattern->fingerprint && info.rows == pattern->rows
           && info.cols == pattern->cols;
}

/* Values that the daemon matches by row and column. */
typedef struct {
    Sparsed__UploadBegin begin;
    Sparsed__Shape shape;
    sparsed_pattern pattern;
    sparsed_array values;
} Placed;

static void placed_read(Call *call, sparsed_handle target, const sparsed_values *given, Placed *placed)
{
    call_refuse_batch(call, "matching values by row and column");
    call_require(call, given->pattern, "the pattern");
    call_options(call, given->pattern, OWN_OPTIONS(placed->pattern));
    placed->values = measure_values(call, given->values);
    check_pattern(call, &placed->pattern, given->csr, true, placed->values.count);
    placed->shape = shape_of(call, placed->values.type, placed->pattern.rows, placed->pattern.cols, NULL);
    sparsed__upload_begin__init(&placed->begin);
    placed->begin.purpose = PURPOSE(ENTRIES);
    placed->begin.shape = &placed->shape;
    placed->begin.target = call_handle(call, target);
    placed->begin.part = given->part;
    placed->begin.csr = given->csr;
}

static sparsed_status update_by_position(sparsed_client *client, sparsed_matrix a, sparsed_values given,
                                         const sparsed_update_options *theirs)
{
    sparsed_update_options options;
    Placed placed;
    Call call;

    call_begin(&call, client);
    call_options(&call, theirs, OWN_OPTIONS(options));
    given.part = options.part;
    placed_read(&call, a.handle, &given, &placed);
    if (has_first_order(&call, a.handle, given.part, &placed.pattern))
        return update(client, a.handle, given.values, theirs);
    placed.begin.add = options.add;
    return upload(&call, &placed.begin, &placed.pattern, placed.values, NO_SINK);
}

sparsed_status sparsed_matrix_update_coo(sparsed_client *client, sparsed_matrix a, const sparsed_pattern *pattern,
                                         sparsed_array values, const sparsed_update_options *options)
{
    return update_by_position(client, a, (sparsed_values){.values = values, .pattern = pattern}, options);
}

sparsed_status sparsed_matrix_update_csr(sparsed_client *client, sparsed_matrix a, const sparsed_pattern *pattern,
                                         sparsed_array values, const sparsed_update_options *options)
{
    return update_by_position(client, a, (sparsed_values){.values = values, .pattern = pattern, .csr = true}, options);
}

Sparsed__SolveValues call_solve_values(Call *call, sparsed_handle system, const sparsed_values *theirs)
{
    Sparsed__SolveValues command = SPARSED__SOLVE_VALUES__INIT;
    sparsed_values given;
    Placed placed;

    call_options(call, theirs, OWN_OPTIONS(given));
    if (given.pattern)
        placed_read(call, system, &given, &placed);
    if (!given.pattern || has_first_order(call, system, given.part, &placed.pattern)) {
        command.part = given.part;
        command.values = call_input(call, given.values, (Side){.count = given.values.count});
        return command;
    }
    placed.begin.for_solve = true;
    command.upload = send_upload(call, &placed.begin, &placed.pattern, placed.values);
    call->temporaries[call->temporary_count++] = (Temporary){.handle = command.upload};
    call_wait(call);
    return command;
}

sparsed_status sparsed_matrix_drop_plan(sparsed_client *client, sparsed_matrix a)
{
    return call_target(client, KIND(DROP_PLAN), a.handle, NO_SINK);
}

sparsed_status sparsed_assembly_new(sparsed_client *client, sparsed_type type, int64_t rows, int64_t cols,
                                    const sparsed_storage *storage, sparsed_assembly *assembly)
{
    Call call;

    call_begin(&call, client);
    call_require(&call, assembly, "the place for the assembly");

    Sparsed__Shape shape = shape_of(&call, type, rows, cols, storage);
    return call_finish(&call, KIND(ASSEMBLY_CREATE), &shape, sink_handle((sparsed_handle *)assembly));
}

static sparsed_status commit(sparsed_client *client, sparsed_assembly assembly, bool vector, void *typed_handle)
{
    Sparsed__AssemblyCommit command = SPARSED__ASSEMBLY_COMMIT__INIT;
    Call call;

    call_begin(&call, client);
    call_require(&call, typed_handle, "the place for the result");
    command.assembly = call_handle(&call, assembly.handle);
    command.vector = vector;
    return call_finish(&call, KIND(ASSEMBLY_COMMIT), &command, sink_handle(typed_handle));
}

sparsed_status sparsed_assembly_commit(sparsed_client *client, sparsed_assembly assembly, sparsed_matrix *a)
{
    return commit(client, assembly, false, a);
}

sparsed_status sparsed_assembly_commit_vector(sparsed_client *client, sparsed_assembly assembly, sparsed_vector *v)
{
    return commit(client, assembly, true, v);
}
