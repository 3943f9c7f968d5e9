/* New values for a pattern that the daemon has, in their first order or by position: for an update or for one solve. */
#include "client/api/values.h"

#include <inttypes.h>

#include "client/api/operands.h"
#include "client/calls/upload.h"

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
        && (array_piece(client, values, 0).count < values.count || call_ships(&call, values))) {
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
    if (given.sets < 0 || given.sets > INT32_MAX || (given.sets > 1 && given.values.count % given.sets))
        call_fail(call, STATUS_INVALID, "%" PRId64 " values do not divide into %" PRId64 " sets", given.values.count,
                  given.sets);
    if (given.sets > 1 && given.pattern)
        call_fail(call, STATUS_INVALID,
                  "several sets of values take no pattern; give them in the entries' first order");
    if (given.pattern)
        placed_read(call, system, &given, &placed);
    if (!given.pattern || has_first_order(call, system, given.part, &placed.pattern)) {
        command.part = given.part;
        command.sets = (int32_t)given.sets;
        command.values =
            call_input(call, given.values, (Side){.count = given.values.count / (given.sets > 1 ? given.sets : 1)});
        return command;
    }
    placed.begin.for_solve = true;
    command.upload = send_upload(call, &placed.begin, &placed.pattern, placed.values);
    call->temporaries[call->temporary_count++] = (Temporary){.handle = command.upload};
    call_wait(call);
    return command;
}
