/* Resident vectors, and the calls whose results are numbers. */
#include <inttypes.h>
#include <math.h>

#include "client/calls/upload.h"

sparsed_status sparsed_vector_new(sparsed_client *client, sparsed_type type, int64_t rows, int32_t columns,
                                  sparsed_vector *v)
{
    Sparsed__VectorCreate command = SPARSED__VECTOR_CREATE__INIT;
    Call call;

    call_begin(&call, client);
    call_require(&call, v, "the place for the vector");
    command.type = (Sparsed__Type)type;
    command.rows = rows;
    command.columns = columns;
    return call_finish(&call, KIND(VECTOR_CREATE), &command, sink_handle((sparsed_handle *)v));
}

sparsed_status sparsed_vector_from(sparsed_client *client, sparsed_array values, int32_t columns, sparsed_vector *v)
{
    Call call;

    columns = columns ? columns : 1;
    call_begin_alone(&call, client, "making and filling a vector");
    if (call_check_array(&call, values) && (columns < 0 || values.count % columns))
        call_fail(&call, STATUS_INVALID, "%" PRId64 " values do not make %d columns", values.count, columns);
    if (!call_require(&call, v, "the place for the vector"))
        return call_end(&call);
    return upload_vector(&call, values, columns, v, true);
}

static void post_write(Call *call, uint64_t vector, int64_t first, sparsed_array values)
{
    Sparsed__VectorWrite command = SPARSED__VECTOR_WRITE__INIT;

    command.vector = vector;
    command.first = first;
    command.values = call_array(call, values);
    call_post(call, KIND(VECTOR_WRITE), &command, NO_SINK);
}

static bool check_range(Call *call, int64_t first, sparsed_array array)
{
    if (call_check_array(call, array) && (first < 0 || first > INT64_MAX - array.count))
        call_fail(call, STATUS_INVALID, "a range of a vector cannot start at %" PRId64, first);
    return call->status == STATUS_OK;
}

static bool is_finite(sparsed_array values, int64_t real)
{
    return scalar_is_single((ScalarType)values.type) ? isfinite(((const float *)values.data)[real])
                                                     : isfinite(((const double *)values.data)[real]);
}

/* Finds what would make a later piece fail, so that a refused write changes nothing. */
static void check_pieces(Call *call, const sparsed_info *vector, int64_t first, sparsed_array values)
{
    int parts = scalar_is_complex((ScalarType)values.type) ? 2 : 1;

    if (first + values.count > vector->rows * vector->cols)
        call_fail(call, STATUS_INVALID,
                  "%" PRId64 " elements from number %" PRId64 " on do not lie in a vector of %" PRId64, values.count,
                  first, vector->rows * vector->cols);
    for (int64_t real = 0; call->status == STATUS_OK && values.type == vector->type && real < parts * values.count;
         real++)
        if (!is_finite(values, real))
            call_fail(call, STATUS_INVALID, "element %" PRId64 " of the values is NaN or Inf", real / parts);
}

static bool ship_range(Call *call, uint64_t vector, int64_t first, sparsed_array values)
{
    Sparsed__ShipmentOpen open = SPARSED__SHIPMENT_OPEN__INIT;

    open.target = vector;
    open.first = first;
    return call_ships(call, values) && ship_to_ranks(call, &open, values, sparsed_none());
}

static bool fetch_range(Call *call, uint64_t vector, int64_t first, sparsed_output values)
{
    Sparsed__VectorRead command = SPARSED__VECTOR_READ__INIT;

    if (!call_ships(call, output_as_array(values)))
        return false;
    command.vector = vector;
    command.first = first;
    command.values = call_expect(call, values);
    command.ship = true;
    return ship_from_ranks(call, KIND(VECTOR_READ), &command, values);
}

sparsed_status sparsed_vector_write(sparsed_client *client, sparsed_vector v, int64_t first, sparsed_array values)
{
    sparsed_info info;
    int64_t done = 0;
    Call call;

    call_begin(&call, client);

    uint64_t vector = call_handle(&call, v.handle);
    if (!check_range(&call, first, values) || ship_range(&call, vector, first, values))
        return call_end(&call);
    if (array_piece(client, values, 0).count < values.count) {
        call_refuse_batch(&call, "an array of this size");
        if (call.status != STATUS_OK || (call.status = (Status)sparsed_describe(client, v.handle, &info)))
            return call_end(&call);
        if (!first && values.count == info.rows * info.cols)
            return upload_vector(&call, values, 1, &v, false);
        check_pieces(&call, &info, first, values);
    }
    do {
        sparsed_array piece = array_piece(client, values, done);

        post_write(&call, vector, first + done, piece);
        done += piece.count;
    } while (call.status == STATUS_OK && done < values.count);
    return call_end(&call);
}

static sparsed_status read_once(sparsed_client *client, sparsed_vector v, int64_t first, sparsed_output values)
{
    Sparsed__VectorRead command = SPARSED__VECTOR_READ__INIT;
    int64_t done = 0;
    Call call;

    call_begin(&call, client);
    command.vector = call_handle(&call, v.handle);
    if (!check_range(&call, first, output_as_array(values)) || fetch_range(&call, command.vector, first, values))
        return call_end(&call);
    if (output_piece(client, values, 0).count < values.count)
        call_refuse_batch(&call, "an array of this size");
    do {
        sparsed_output piece = output_piece(client, values, done);

        command.first = first + done;
        command.values = call_expect(&call, piece);
        call_post(&call, KIND(VECTOR_READ), &command, sink_array(piece));
        done += piece.count;
    } while (call.status == STATUS_OK && done < values.count);
    return call_end(&call);
}

sparsed_status sparsed_vector_read(sparsed_client *client, sparsed_vector v, int64_t first, sparsed_output values)
{
    sparsed_status status = SPARSED_OK;

    for (Tries tries = {0}; try_again(&tries, client, status);)
        status = read_once(client, v, first, values);
    return status;
}

sparsed_status sparsed_vector_fill(sparsed_client *client, sparsed_vector v, sparsed_number value)
{
    Sparsed__VectorFill command = SPARSED__VECTOR_FILL__INIT;
    Call call;

    call_begin(&call, client);
    command.vector = call_handle(&call, v.handle);
    command.value = call_number(&call, value);
    return call_finish(&call, KIND(VECTOR_FILL), &command, NO_SINK);
}

static sparsed_status pair(Call *call, Sparsed__Command__KindCase kind, sparsed_vector x, sparsed_vector y, Sink sink)
{
    Sparsed__VectorPair command = SPARSED__VECTOR_PAIR__INIT;

    command.x = call_handle(call, x.handle);
    command.y = call_handle(call, y.handle);
    return call_finish(call, kind, &command, sink);
}

sparsed_status sparsed_vector_copy(sparsed_client *client, sparsed_vector from, sparsed_vector to)
{
    Call call;

    call_begin(&call, client);
    return pair(&call, KIND(VECTOR_COPY), from, to, NO_SINK);
}

sparsed_status sparsed_vector_axpby(sparsed_client *client, sparsed_number alpha, sparsed_vector x, sparsed_number beta,
                                    sparsed_vector y)
{
    Sparsed__Axpby command = SPARSED__AXPBY__INIT;
    Call call;

    call_begin(&call, client);
    command.alpha = call_number(&call, alpha);
    command.x = call_handle(&call, x.handle);
    command.beta = call_number(&call, beta);
    command.y = call_handle(&call, y.handle);
    return call_finish(&call, KIND(AXPBY), &command, NO_SINK);
}

/* The output is c128 for whole numbers, and f64 for their real parts. */
static Status take_numbers(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    double *to = sink->output.data;

    (void)reply;
    if ((int64_t)result->n_numbers != sink->output.count)
        return fail(&client->err, STATUS_INVALID, "the vector has %zu columns, not %" PRId64, result->n_numbers,
                    sink->output.count);
    for (size_t i = 0; i < result->n_numbers; i++) {
        *to++ = result->numbers[i]->re;
        if (sink->output.type == SPARSED_C128)
            *to++ = result->numbers[i]->im;
    }
    return STATUS_OK;
}

sparsed_status sparsed_vector_dot(sparsed_client *client, sparsed_vector x, sparsed_vector y, sparsed_number *dots,
                                  int32_t columns)
{
    Call call;

    call_begin(&call, client);
    call_require(&call, dots, "the place for the result");
    return pair(&call, KIND(DOT), x, y, (Sink){.take = take_numbers, .output = sparsed_c128_out(dots, columns)});
}

static sparsed_status norm_of(sparsed_client *client, sparsed_handle object, sparsed_norm norm, sparsed_output norms)
{
    Sparsed__Norm command = SPARSED__NORM__INIT;
    Call call;

    call_begin(&call, client);
    call_require(&call, norms.data, "the place for the result");
    command.handle = call_handle(&call, object);
    command.which = (Sparsed__Norm__Which)norm;
    return call_finish(&call, KIND(NORM), &command, (Sink){.take = take_numbers, .output = norms});
}

sparsed_status sparsed_vector_norm(sparsed_client *client, sparsed_vector x, double *norms, int32_t columns)
{
    return norm_of(client, x.handle, SPARSED_NORM_FROBENIUS, sparsed_f64_out(norms, columns));
}

sparsed_status sparsed_matrix_norm(sparsed_client *client, sparsed_matrix a, sparsed_norm norm, double *value)
{
    return norm_of(client, a.handle, norm, sparsed_f64_out(value, 1));
}
