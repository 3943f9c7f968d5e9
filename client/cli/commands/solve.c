/* The commands that solve: at once, or by submitting a job. */
#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "client/cli/commands/commands.h"
#include "client/cli/results/report.h"
#include "client/cli/results/results.h"
#include "client/cli/terminal.h"

typedef struct {
    sparsed_matrix a;
    Operand *matrix, *values, *b, *guess, *null_space, *near_null, *coordinates, *fields;
    int64_t equations, unknowns;
    int64_t sets, columns; /* of values, and of x */
    char parameters[LIST_SIZE + 32];
    int32_t block_size;
    sparsed_pattern pattern; /* of `values`, if that is a matrix */
    sparsed_values own_values;
    sparsed_solve_options options;
} SolveInputs;

static bool has_constant_null_space(const Invocation *invocation)
{
    return option_text(invocation, OPTION_NULL_SPACE)
           && !strcmp(option_text(invocation, OPTION_NULL_SPACE), "constant");
}

static Status open_system(Invocation *invocation, Operands *operands, SolveInputs *system)
{
    const char *rhs = option_text(invocation, OPTION_RHS);
    const char *null_space = has_constant_null_space(invocation) ? NULL : option_text(invocation, OPTION_NULL_SPACE);
    bool is_transposed = option_number(invocation, OPTION_OP) != SPARSED_OP_NONE;
    Status status = operand_open(operands, invocation->arguments.operands[0], ROLE_MATRIX, -1, &system->matrix);
    int64_t equations = is_transposed ? system->matrix->cols : system->matrix->rows;
    int64_t unknowns = is_transposed ? system->matrix->rows : system->matrix->cols;

    system->equations = equations;
    system->unknowns = unknowns;
    if (status != STATUS_OK || (rhs && (status = operand_open(operands, rhs, ROLE_VECTOR, equations, &system->b)))
        || (status = operand_open_values(operands, option_text(invocation, OPTION_VALUES), system->matrix, true,
                                         &system->values))
        || (status = operand_open(operands, option_text(invocation, OPTION_X0), ROLE_GUESS, unknowns, &system->guess))
        || (status = operand_open(operands, null_space, ROLE_VECTOR, unknowns, &system->null_space))
        || (status = operand_open(operands, option_text(invocation, OPTION_NEAR_NULL), ROLE_VECTOR, unknowns,
                                  &system->near_null))
        || (status =
                operand_open(operands, option_text(invocation, OPTION_FIELDS), ROLE_VECTOR, unknowns, &system->fields))
        || (status = operand_open(operands, option_text(invocation, OPTION_COORDINATES), ROLE_VECTOR, -1,
                                  &system->coordinates)))
        return status;
    system->sets = system->values->is_vector && system->values->rows > 1 ? system->values->cols : 1;
    system->columns = system->sets > 1 ? system->sets : rhs ? system->b->cols : 1;
    if (system->guess->text && system->guess->cols != system->columns)
        return fail(&invocation->error, STATUS_INVALID, "%s has %" PRId64 " columns, but %s has %" PRId64,
                    system->guess->text, system->guess->cols, system->sets > 1 ? system->values->text : "b",
                    system->columns);
    return STATUS_OK;
}

/* The daemon wants a position for each unknown, and people have one for each node. */
static Status place_unknowns(Invocation *invocation, Operands *operands, SolveInputs *system)
{
    Operand *nodes = system->coordinates;
    int64_t per_node = nodes->rows > 0 ? system->unknowns / nodes->rows : 1;

    system->block_size = (int32_t)option_number(invocation, OPTION_BLOCK_SIZE);
    if (!nodes->text)
        return STATUS_OK;
    if (per_node * nodes->rows != system->unknowns || per_node < 1)
        return fail(&invocation->error, STATUS_INVALID,
                    "%s has %" PRId64 " rows, which do not divide the %" PRId64 " unknowns", nodes->text, nodes->rows,
                    system->unknowns);
    if (!system->block_size && per_node > 1)
        system->block_size = (int32_t)per_node;
    return operand_repeat_rows(operands, nodes, per_node);
}

static const char *parameters_of(const Invocation *invocation, SolveInputs *system)
{
    const char *given = option_text(invocation, OPTION_PARAM);

    if (!option_text(invocation, OPTION_SOLVES))
        return given;
    snprintf(system->parameters, sizeof system->parameters, "%s%ssolves=%.0f", given ? given : "", given ? "," : "",
             option_number(invocation, OPTION_SOLVES));
    return system->parameters;
}

static sparsed_solve_options solve_options(const Invocation *invocation, SolveInputs *system)
{
    bool without_rtol = option_text(invocation, OPTION_RTOL) && option_number(invocation, OPTION_RTOL) == 0;

    return (sparsed_solve_options){.size = sizeof(sparsed_solve_options),
                                   .method = option_text(invocation, OPTION_METHOD),
                                   .preconditioner = option_text(invocation, OPTION_PC),
                                   .parameters = parameters_of(invocation, system),
                                   .operation = (sparsed_operation)option_number(invocation, OPTION_OP),
                                   .constant_null_space = has_constant_null_space(invocation),
                                   .null_space = operand_array(system->null_space),
                                   .near_null = operand_array(system->near_null),
                                   .coordinates = operand_array(system->coordinates),
                                   .fields = operand_array(system->fields),
                                   .block_size = system->block_size,
                                   .rtol = without_rtol ? DBL_MIN : option_number(invocation, OPTION_RTOL),
                                   .atol = option_number(invocation, OPTION_ATOL),
                                   .max_iterations = (int64_t)option_number(invocation, OPTION_MAX_ITER),
                                   .guess = operand_array(system->guess),
                                   .keep_preconditioner = option_text(invocation, OPTION_KEEP_PC),
                                   .deadline = option_number(invocation, OPTION_DEADLINE),
                                   .key = option_text(invocation, OPTION_JOB_KEY)};
}

/* A named matrix of another type or storage is copied for the command, and the copy has another order of entries. */
static Status check_values_order(Invocation *invocation, const SolveInputs *system)
{
    if (system->values->is_vector && system->matrix->handle.id && system->matrix->handle.id != system->a.handle.id)
        return fail(&invocation->error, STATUS_INVALID,
                    "%s must be copied to another type or storage, which loses the order of its entries; give --values "
                    "a matrix",
                    system->matrix->text);
    return STATUS_OK;
}

/* NULL without --values. */
static const sparsed_values *own_values(SolveInputs *system)
{
    system->pattern = operand_pattern_from_one(system->values);
    system->own_values = (sparsed_values){.size = sizeof(sparsed_values),
                                          .values = operand_array(system->values),
                                          .pattern = system->values->is_vector ? NULL : &system->pattern,
                                          .csr = system->values->is_csr,
                                          .sets = system->sets};
    return system->values->text ? &system->own_values : NULL;
}

/* The matrix goes first, so that the daemon refuses an absurd size before the client allocates b. */
static Status prepare_system(Invocation *invocation, Operands *operands, SolveInputs *system)
{
    const char *rhs = option_text(invocation, OPTION_RHS);
    sparsed_info info;
    Status status;

    if ((status = open_system(invocation, operands, system)) || (status = operands_settle(operands, false))
        || (status = operand_send(operands, system->matrix, &system->a))
        || (status = check_values_order(invocation, system))
        || (status = summarise(invocation, system->a.handle, system->matrix->text, &info))
        || (status = place_unknowns(invocation, operands, system))
        || (!rhs && (status = operand_ones(operands, system->equations, &system->b))))
        return status;
    json_object_del(invocation->result, "name");
    set_text(invocation->result, "rhs", system->b->text);
    if (!rhs)
        say(invocation, "b is all ones, as there is no --rhs\n");
    if (!rhs && system->matrix->has_rhs)
        remark("the file also holds a right-hand side; to use it, add --rhs %s", system->matrix->text);
    system->options = solve_options(invocation, system);
    return STATUS_OK;
}

Status run_solve(Invocation *invocation, Operands *operands)
{
    SolveInputs system = {0};
    sparsed_report report = {0};
    sparsed_output x = sparsed_none_out();
    Status status = prepare_system(invocation, operands, &system);

    if (status != STATUS_OK
        || (wants_solution(invocation)
            && (status = operands_reserve_result(operands, system.unknowns * system.columns, &x))))
        return status;
    system.options.progress = progress_of_job;
    progress_catch_interrupts();

    sparsed_status solved = sparsed_solve_with_values(invocation->client, system.a.handle, own_values(&system),
                                                      operand_array(system.b), x, &system.options, &report);

    return report_solve(invocation, solved, &report, system.matrix->text, x, system.unknowns);
}

/* Only the job goes to standard output, so that a script can take it. */
Status run_submit(Invocation *invocation, Operands *operands)
{
    SolveInputs system = {0};
    sparsed_job job = {0};
    FILE *prose = invocation->prose;
    Status status = invocation_require_endpoint(invocation, "a job that outlives its command");

    invocation->prose = prose ? stderr : NULL;
    if (status != STATUS_OK || (status = prepare_system(invocation, operands, &system)))
        return status;
    system.options.detached = true;
    status = invocation_check(invocation, sparsed_submit_with_values(invocation->client, system.a.handle,
                                                                     own_values(&system), operand_array(system.b),
                                                                     sparsed_none_out(), &system.options, &job));
    invocation->prose = prose;
    if (status == STATUS_OK) {
        set_text(invocation->result, "job", job_name(job).text);
        say(invocation, "%s\n", job_name(job).text);
    }
    return status;
}
