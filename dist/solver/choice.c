/* Reads and checks the user's choice of method, preconditioner and parameters. */
#include "dist/solver/choice.h"

#include "dist/precond/compose/nesting.h"

#include <string.h>

static bool is_auto(const char *name)
{
    return !name || !*name || strcmp(name, "auto") == 0;
}

#define STOP_RULES "auto|residual"

static const Parameter PARAMETERS[] = {
    {.key = "stop", .choices = STOP_RULES}, {.key = "solves", .minimum = 1, .maximum = 1e9, .whole = true}, {0}};

bool choice_is_plain(const Choice *choice)
{
    return parameter_choice(parameters_top(&choice->parameters), "stop", STOP_RULES, 0) == 1;
}

static const Parameter *find_parameter(const char *key, bool in_branch)
{
    const Parameter *row = parameter_find(in_branch ? inner_parameters : PARAMETERS, key);

    for (size_t i = 0; !row && method_at(i); i++)
        row = parameter_find(method_at(i)->parameters, key);
    for (size_t i = 0; !row && precond_at(i); i++)
        row = parameter_find(precond_at(i)->parameters, key);
    return row;
}

Status choice_read(const char *method, const char *precond, const char *parameters, Choice *out, Error *err)
{
    *out = (Choice){.block_size = 1};
    out->method = is_auto(method) ? NULL : method_find(method);
    out->precond = is_auto(precond) ? NULL : precond_find(precond);
    if (!out->method && !is_auto(method))
        return refuse_unknown_name(true, method, "auto", err);
    if (!out->precond && !is_auto(precond))
        return refuse_unknown_name(false, precond, "auto", err);
    if (out->method && out->method->exact) {
        if (out->precond && !out->precond->complete && out->precond != &none_preconditioner)
            return fail(err, STATUS_INVALID, "the direct method takes no preconditioner, so not %s",
                        out->precond->name);
        out->precond = out->precond && out->precond->complete ? out->precond : &lu_preconditioner;
    }

    Parameters top = parameters_top(&out->parameters);

    if (parameters_parse(parameters, find_parameter, &out->parameters, err) != STATUS_OK
        || nesting_check(out->precond, top, err) != STATUS_OK)
        return err->status;
    return out->method && out->precond ? pairing_check(out->method, out->precond, top, err) : STATUS_OK;
}

Status choice_check_shape(const Choice *choice, int64_t rows, int64_t columns, Error *err)
{
    if (rows != columns && choice->method && !choice->method->least_squares)
        return fail(err, STATUS_INVALID, "%s needs a square matrix, and this one is %lld x %lld; try --method lsqr",
                    choice->method->name, (long long)rows, (long long)columns);
    if (rows != columns && choice->precond && !choice->precond->rectangular)
        return fail(err, STATUS_INVALID, "%s needs a square matrix, and this one is %lld x %lld; try --pc jacobi",
                    choice->precond->name, (long long)rows, (long long)columns);
    if (columns % choice->block_size != 0)
        return fail(err, STATUS_INVALID, "the block size %d does not divide the %lld unknowns", choice->block_size,
                    (long long)columns);
    return STATUS_OK;
}
