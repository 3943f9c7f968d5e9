/* Reads and checks the user's choice of method, preconditioner and parameters. */
#include "dist/solver/choice.h"

#include <string.h>

static bool is_auto(const char *name)
{
    return !name || !*name || strcmp(name, "auto") == 0;
}

#define STOP_RULES "auto|residual"

static const Parameter PARAMETERS[] = {{.key = "stop", .choices = STOP_RULES}, {0}};

bool choice_is_plain(const Choice *choice)
{
    return parameter_choice(choice->parameters, "stop", STOP_RULES, 0) == 1;
}

static const Parameter *find_parameter(const char *key)
{
    const Parameter *row = parameter_find(PARAMETERS, key);

    for (size_t i = 0; !row && method_at(i); i++)
        row = parameter_find(method_at(i)->parameters, key);
    for (size_t i = 0; !row && precond_at(i); i++)
        row = parameter_find(precond_at(i)->parameters, key);
    return row;
}

static Status refuse_name(bool is_method, const char *name, Error *err)
{
    char names[256] = "auto";

    for (size_t i = 0; is_method ? method_at(i) != NULL : precond_at(i) != NULL; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), ", %s",
                 is_method ? method_at(i)->name : precond_at(i)->name);
    return fail(err, STATUS_INVALID, "there is no %s '%.64s'; choose one of %s",
                is_method ? "method" : "preconditioner", name, names);
}

static Status check_pairing(const Method *method, const PrecondType *precond, Error *err)
{
    if (method->exact && precond != &lu_preconditioner && precond != &none_preconditioner)
        return fail(err, STATUS_INVALID, "the direct method takes no preconditioner, so not %s", precond->name);
    if (method->needs_hermitian && precond->unsymmetric)
        return fail(err, STATUS_INVALID, "%s needs a symmetric preconditioner, which %s is not; try --method gmres",
                    method->name, precond->name);
    if (method->needs_adjoint && !precond->apply_adjoint)
        return fail(err, STATUS_INVALID, "%s needs the preconditioner's transpose, which %s lacks; try --method gmres",
                    method->name, precond->name);
    return STATUS_OK;
}

Status choice_read(const char *method, const char *precond, const char *parameters, Choice *out, Error *err)
{
    *out = (Choice){.parameters = parameters, .block_size = 1};
    out->method = is_auto(method) ? NULL : method_find(method);
    out->precond = is_auto(precond) ? NULL : precond_find(precond);
    if (!out->method && !is_auto(method))
        return refuse_name(true, method, err);
    if (!out->precond && !is_auto(precond))
        return refuse_name(false, precond, err);
    if (out->method && out->precond && check_pairing(out->method, out->precond, err) != STATUS_OK)
        return err->status;
    if (out->method && out->method->exact)
        out->precond = &lu_preconditioner;
    return parameters_check(parameters, find_parameter, err);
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
