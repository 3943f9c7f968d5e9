/* A command is repeatable if it reads, makes something that ends with the daemon's run, or overwrites. */
#include "client/transport/repeats.h"

#define KIND(name) SPARSED__COMMAND__KIND_##name

static bool is_same_vector(const Sparsed__Operand *a, const Sparsed__Operand *b)
{
    return a && b && a->place_case == SPARSED__OPERAND__PLACE_VECTOR && b->place_case == a->place_case
           && a->vector == b->vector;
}

static bool multiply_is_repeatable(const Sparsed__Multiply *multiply)
{
    bool adds = multiply->beta && (multiply->beta->re != 0 || multiply->beta->im != 0);
    bool is_resident = multiply->y && multiply->y->place_case == SPARSED__OPERAND__PLACE_VECTOR;

    return !is_resident || (!adds && !is_same_vector(multiply->x, multiply->y));
}

static bool solve_is_repeatable(const Sparsed__Solve *solve)
{
    if (solve->submit && solve->submit->detached)
        return solve->submit->key[0];
    return !is_same_vector(solve->x, solve->b) && !is_same_vector(solve->best, solve->b);
}

bool command_is_repeatable(const Sparsed__Command *command, bool *upload_adds)
{
    static const Sparsed__Command__KindCase always[] = {
        KIND(HELLO),
        KIND(PING),
        KIND(STATUS),
        KIND(METRICS),
        KIND(JOB_POLL),
        KIND(JOB_CANCEL),
        KIND(JOB_LIST),
        KIND(JOB_COLLECT),
        KIND(JOB_FORGET),
        KIND(SAVE),
        KIND(BUFFER_CREATE),
        KIND(NAME),
        KIND(OPEN),
        KIND(DESTROY),
        KIND(DESCRIBE),
        KIND(LIST),
        KIND(SHARE),
        KIND(UPLOAD_CHUNK),
        KIND(ASSEMBLY_CREATE),
        KIND(DROP_PLAN),
        KIND(CONVERT),
        KIND(ZERO_ROWS),
        KIND(DIAGONAL),
        KIND(NORM),
        KIND(MATRIX_READ),
        KIND(VECTOR_CREATE),
        KIND(VECTOR_WRITE),
        KIND(VECTOR_READ),
        KIND(VECTOR_FILL),
        KIND(VECTOR_COPY),
        KIND(DOT),
        KIND(SOLVER_CREATE),
        KIND(DIAGNOSE),
        KIND(SHIPMENT_OPEN),
        KIND(SHIPMENT_COMMIT),
    };

    switch (command->kind_case) {
    case KIND(UPLOAD_BEGIN):
        *upload_adds = command->upload_begin->add
                       || command->upload_begin->purpose == SPARSED__UPLOAD_BEGIN__PURPOSE__PURPOSE_PART;
        return true;
    case KIND(UPLOAD_FINISH):
        return !*upload_adds;
    case KIND(UPDATE):
        return !command->update->add;
    case KIND(MULTIPLY):
        return multiply_is_repeatable(command->multiply);
    case KIND(COMBINE):
        return command->combine->reuse != command->combine->a
               && (!command->combine->reuse || command->combine->reuse != command->combine->b);
    case KIND(SOLVE):
        return solve_is_repeatable(command->solve);
    default:
        for (size_t i = 0; i < COUNT_OF(always); i++)
            if (command->kind_case == always[i])
                return true;
        return false;
    }
}
