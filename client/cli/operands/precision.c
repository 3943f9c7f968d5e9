/* Refuses operands whose meaning single precision would lose.
 *
 * Below FLT_MIN a value loses digits and then becomes zero. Beside a normal value, that loss is no more than the
 * rounding of the larger one. So values that share a unit are judged together, by the largest of them. */
#include "client/cli/operands/precision.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static double size_at(const Operand *operand, int64_t index)
{
    Number value = operand_value(operand, index);

    return fmax(fabs(value.re), fabs(value.im));
}

static bool vanishes(double size)
{
    return size > 0 && size < FLT_MIN;
}

/* `group` is NULL for the whole operand. */
static Status fail_vanishing(Invocation *invocation, const Operand *operand, const char *group, int64_t number,
                             double size, ScalarType type)
{
    char place[64] = "";

    if (group)
        snprintf(place, sizeof place, "%s %" PRId64 " of ", group, number + 1);
    return fail(
        &invocation->error, STATUS_INVALID,
        "%s%s does not fit the type %s: at %.3g or less, it would vanish. Change its units, or use double precision",
        place, operand->text, scalar_name(type), size);
}

/* The values are runs of `length`, each with a unit of its own. */
static Status check_runs(Invocation *invocation, const Operand *operand, int64_t length, const char *group,
                         ScalarType type)
{
    for (int64_t first = 0; first < operand->count; first += length) {
        double largest = 0;

        for (int64_t i = first; i < first + length; i++)
            largest = fmax(largest, size_at(operand, i));
        if (vanishes(largest))
            return fail_vanishing(invocation, operand, length < operand->count ? group : NULL, first / length, largest,
                                  type);
    }
    return STATUS_OK;
}

typedef struct {
    const Operand *matrix;
    int64_t entry;
    double *largest; /* of each row, and then of each column */
} Lines;

static void measure_entry(void *context, int64_t row, int64_t col)
{
    Lines *lines = context;
    double size = size_at(lines->matrix, lines->entry++);

    lines->largest[row] = fmax(lines->largest[row], size);
    lines->largest[lines->matrix->rows + col] = fmax(lines->largest[lines->matrix->rows + col], size);
}

static Status check_lines(Invocation *invocation, const Operand *matrix, ScalarType type)
{
    void *memory = NULL;
    Status status = invocation_allocate(invocation, matrix->rows + matrix->cols, sizeof(double), &memory);
    Lines lines = {.matrix = matrix, .largest = memory};

    if (status == STATUS_OK)
        operand_visit(matrix, measure_entry, &lines);
    for (int64_t i = 0; i < matrix->rows + matrix->cols && status == STATUS_OK; i++)
        if (vanishes(lines.largest[i]))
            status = fail_vanishing(invocation, matrix, i < matrix->rows ? "row" : "column",
                                    i < matrix->rows ? i : i - matrix->rows, lines.largest[i], type);
    free(memory);
    return status;
}

Status operand_check_single(Invocation *invocation, const Operand *operand, ScalarType type)
{
    bool any_vanishes = false;

    for (int64_t i = 0; i < operand->count; i++) {
        double size = size_at(operand, i);

        if (isinf((float)size))
            return fail(&invocation->error, STATUS_INVALID,
                        "%s: a value of %g is too large for %s; use double precision", operand->text, size,
                        scalar_name(type));
        any_vanishes |= vanishes(size);
    }
    if (!any_vanishes)
        return STATUS_OK;
    if (operand->unit == UNIT_WHOLE)
        return check_runs(invocation, operand, operand->count, NULL, type);
    if (operand->unit == UNIT_ELEMENT)
        return check_runs(invocation, operand, 1, "value", type);
    return operand->is_vector ? check_runs(invocation, operand, operand->rows, "column", type)
                              : check_lines(invocation, operand, type);
}
