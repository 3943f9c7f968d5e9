/* Makes temporary vectors for large arrays, and reads results back from them. */
#include "client/api/operands.h"

#include <inttypes.h>

/* A vector of the array's shape, which ends with the call. */
static Temporary *temporary_new(Call *call, sparsed_array array, Side side, bool filled)
{
    sparsed_info info = {.rows = side.count};
    sparsed_vector vector;

    call_refuse_batch(call, "an array of this size");
    if (call->status == STATUS_OK && side.object.id)
        call->status = (Status)sparsed_describe(call->client, side.object, &info);
    if (call->status != STATUS_OK)
        return NULL;

    int64_t rows = side.columns ? info.cols : info.rows;
    if (rows <= 0 || array.count % rows || array.count / rows > INT32_MAX) {
        call_fail(call, STATUS_INVALID, "an array has %" PRId64 " elements, but the matrix has %" PRId64 " %s",
                  array.count, rows, side.columns ? "columns" : "rows");
        return NULL;
    }

    int32_t columns = (int32_t)(array.count / rows);
    call->status = (Status)(filled ? sparsed_vector_from(call->client, array, columns, &vector)
                                   : sparsed_vector_new(call->client, array.type, rows, columns, &vector));
    if (call->status != STATUS_OK)
        return NULL;
    call->temporaries[call->temporary_count] = (Temporary){.handle = vector.handle.id};
    return &call->temporaries[call->temporary_count++];
}

static Sparsed__Operand *operand_of_temporary(Call *call, const Temporary *temporary)
{
    return call_operand(call, sparsed_resident((sparsed_vector){{0, temporary->handle}}));
}

static bool is_none(sparsed_array array)
{
    return !array.vector.handle.id && !array.data && !array.count;
}

Sparsed__Operand *call_input(Call *call, sparsed_array array, Side side)
{
    if (call->status != STATUS_OK || is_none(array))
        return NULL;
    if (array.vector.handle.id || !call_check_array(call, array) || call_has_room(call, array))
        return call_operand(call, array);

    const Temporary *temporary = temporary_new(call, array, side, true);
    return temporary ? operand_of_temporary(call, temporary) : NULL;
}

Sparsed__Operand *call_output(Call *call, sparsed_output output, Side side)
{
    sparsed_array array = output_as_array(output);

    if (call->status != STATUS_OK || is_none(array))
        return NULL;
    if (array.vector.handle.id || !call_check_array(call, array) || call_has_room(call, array))
        return call_destination(call, output);

    Temporary *temporary = temporary_new(call, array, side, false);
    if (!temporary)
        return NULL;
    temporary->copy_to = output;
    return operand_of_temporary(call, temporary);
}

sparsed_status call_finish_into(Call *call, Sparsed__Command__KindCase kind, void *body, sparsed_output output)
{
    return call_finish_with_output(call, kind, body, sink_array(output));
}

sparsed_status call_finish_with_output(Call *call, Sparsed__Command__KindCase kind, void *body, Sink sink)
{
    call_ask(call, kind, body, sink);
    for (const Temporary *temporary = call->temporaries; temporary < call->temporaries + call->temporary_count;
         temporary++)
        if (temporary->copy_to.data && call_wait(call))
            call->status = (Status)sparsed_vector_read(call->client, (sparsed_vector){{0, temporary->handle}}, 0,
                                                       temporary->copy_to);
    return call_end(call);
}

sparsed_array measure_values(Call *call, sparsed_array values)
{
    sparsed_info info;

    if (!values.vector.handle.id)
        call_check_array(call, values);
    else if (call->status == STATUS_OK
             && !(call->status = (Status)sparsed_describe(call->client, values.vector.handle, &info)))
        values = (sparsed_array){info.type, info.rows * info.cols, NULL, values.vector};
    return values;
}
