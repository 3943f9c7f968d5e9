/* Multiplies, alone or several clients' at once. */
#include "daemon/handlers/multiply.h"

#include "daemon/handlers/handlers.h"
#include "daemon/handlers/operands.h"
#include "dist/linear/multiply.h"

static const Number ONE = {1, 0}, ZERO = {0, 0};

typedef struct {
    const Matrix *a;
    const Vector *x;
    Vector *y;
} MultiplyOperands;

/* y is the resident vector itself, or else a new one. */
static MultiplyOperands gather(Request *request)
{
    const Sparsed__Multiply *command = request->command->multiply;
    const MatrixObject *a = matrix_to_read(request, command->matrix);
    Operation operation = (Operation)command->operation;
    const Vector *x = a ? operand_input(request, command->x, extent_of_domain(a->matrix, operation), "x") : NULL;

    if (!x)
        return (MultiplyOperands){0};

    Extent extent = extent_of_range(a->matrix, operation);
    extent.columns = x->columns;

    VectorObject *resident = operand_check_output(request, command->y, extent, "y");
    return (MultiplyOperands){a->matrix, x,
                              resident ? vector_to_change(request, resident) : vector_scratch(request, extent)};
}

static uint64_t resident_handle(const Sparsed__Operand *operand)
{
    return operand_is_resident(operand) ? operand->vector : 0;
}

static bool equals(Number a, Number b)
{
    return a.re == b.re && a.im == b.im;
}

void multiply_run(Request *request)
{
    const Sparsed__Multiply *command = request->command->multiply;
    MultiplyOperands operands = gather(request);

    if (!operands.y)
        return;

    Number alpha = number_for(request, operands.a->type, command->alpha, 1);
    Number beta = number_for(request, operands.a->type, command->beta, 0);
    if (!equals(beta, ZERO) && !resident_handle(command->y))
        array_load(request, command->y_in, operands.y, "the present y");
    if (request_ok(request))
        request_adopt(request, matrix_multiply(operands.a, (Operation)command->operation, alpha, operands.x, beta,
                                               operands.y, request->err));
    operand_deliver(request, command->y, operands.y, "y");
}

/* A multiply into a shared buffer could change the x of a later one in a way that is hard to see, so it runs alone. */
static const Sparsed__Multiply *plain_multiply(const Envelope *envelope)
{
    const Sparsed__Command *command = envelope_command(envelope);

    if (!command || envelope->request->n_commands > 1 || command->kind_case != SPARSED__COMMAND__KIND_MULTIPLY)
        return NULL;

    const Sparsed__Multiply *multiply = command->multiply;
    if (operand_array(multiply->y) && multiply->y->array->buffer)
        return NULL;
    return equals(number_or(multiply->alpha, 1), ONE) && equals(number_or(multiply->beta, 0), ZERO) ? multiply : NULL;
}

bool multiply_can_join(Envelope *const *batch, size_t count, const Envelope *envelope)
{
    const Sparsed__Multiply *multiply = plain_multiply(envelope);

    for (size_t i = 0; multiply && i < count; i++) {
        const Sparsed__Multiply *member = envelope_command(batch[i])->multiply;
        uint64_t written = resident_handle(member->y);

        if (member->matrix != multiply->matrix || member->operation != multiply->operation
            || (written && (written == resident_handle(multiply->x) || written == resident_handle(multiply->y))))
            return false;
    }
    return multiply != NULL;
}

/* The operands of all, and their columns together; zero if one of them fails. */
static int32_t gather_all(Request *requests, size_t count, MultiplyOperands *operands)
{
    int32_t columns = 0;

    for (size_t i = 0; i < count; i++) {
        if (!request_ok(&requests[i]))
            return 0;
        device_work_for(requests[i].group->device, &requests[i].tenant->account, TENURE_REPLACING);
        operands[i] = gather(&requests[i]);
        if (!operands[i].y)
            return 0;
        columns += operands[i].x->columns;
    }
    return columns;
}

static bool scatter(Request *requests, size_t count, const MultiplyOperands *operands, const Vector *y, bool resident)
{
    for (size_t i = 0, first = 0; i < count; first += (size_t)operands[i++].y->columns) {
        const Sparsed__Operand *output = requests[i].command->multiply->y;
        Vector own = vector_columns(y, (int32_t)first, operands[i].y->columns);

        if (resident != (resident_handle(output) != 0))
            continue;
        vector_copy(operands[i].y, &own);
        operand_deliver(&requests[i], output, operands[i].y, "y");
        if (!request_ok(&requests[i]))
            return false;
    }
    return true;
}

/* Arrays are delivered first, since that can fail and the resident vectors must then be as they were. */
void multiply_together(Request *requests, size_t count)
{
    MultiplyOperands operands[BATCH_LIMIT];
    int32_t columns = gather_all(requests, count, operands);

    if (!columns)
        return;

    Request *payer = &requests[count - 1];
    const Matrix *a = operands[0].a;
    Vector *x = vector_scratch(payer, (Extent){a->type, operands[0].x->layout->size, columns});
    Vector *y = vector_scratch(payer, (Extent){a->type, operands[0].y->layout->size, columns});
    if (!x || !y)
        return;
    for (size_t i = 0, first = 0; i < count; first += (size_t)operands[i++].x->columns) {
        Vector own = vector_columns(x, (int32_t)first, operands[i].x->columns);

        vector_copy(&own, operands[i].x);
    }
    if (request_adopt(payer,
                      matrix_multiply(a, (Operation)payer->command->multiply->operation, ONE, x, ZERO, y, payer->err))
        && scatter(requests, count, operands, y, false) && scatter(requests, count, operands, y, true))
        payer->site->batched_multiplies += (int64_t)count;
}
