/* Operations on matrices. */
#include <inttypes.h>

#include "client/api/operands.h"

#define FORMULA(name) SPARSED__COMBINE__FORMULA__FORMULA_##name

/* Sends y's present values, which beta multiplies: as an array, or into the temporary vector of a large y. */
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

static sparsed_status multiply_once(sparsed_client *client, sparsed_number alpha, sparsed_operation operation,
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
    return call_finish_into(&call, KIND(MULTIPLY), &command, y);
}

sparsed_status sparsed_multiply_add(sparsed_client *client, sparsed_number alpha, sparsed_operation operation,
                                    sparsed_matrix a, sparsed_array x, sparsed_number beta, sparsed_output y)
{
    sparsed_status status = SPARSED_OK;

    for (Tries tries = {.only_once = beta.re != 0 || beta.im != 0 || output_overlaps(y, x)};
         try_again(&tries, client, status);)
        status = multiply_once(client, alpha, operation, a, x, beta, y);
    return status;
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
    return call_finish_into(&call, KIND(DIAGONAL), &command, diagonal);
}
