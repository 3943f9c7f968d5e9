/* Chooses inner solvers, and checks that the solvers in a tree of parameters fit together. */
#include "dist/precond/compose/nesting.h"

#include <string.h>

const Parameter inner_parameters[] = {
    {.key = "pc", .is_name = true},
    {.key = "method", .is_name = true},
    {.key = "rtol", .maximum = 1},
    {.key = "max_iterations", .minimum = 1, .maximum = INNER_ITERATION_LIMIT, .whole = true},
    {0},
};

const PrecondType *inner_named_type(Parameters branch, const PrecondType *usual)
{
    const char *name = parameter_own(branch, "pc");

    return name ? precond_find(name) : usual;
}

void inner_prepare(Preconditioner *inner, PrecondInput input, const PrecondType *usual)
{
    input.usual = usual;
    inner->input = input;
    inner->type = parameter_own(input.parameters, "method") ? &inner_solve_preconditioner
                                                            : inner_named_type(input.parameters, usual);
    precond_restart(inner);
}

Status refuse_unknown_name(bool is_method, const char *name, const char *others, Error *err)
{
    char names[256];

    snprintf(names, sizeof names, "%s", others);
    for (size_t i = 0; is_method ? method_at(i) != NULL : precond_at(i) != NULL; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? ", " : "",
                 is_method ? method_at(i)->name : precond_at(i)->name);
    return fail(err, STATUS_INVALID, "there is no %s '%.64s'; choose one of %s",
                is_method ? "method" : "preconditioner", name, names);
}

/* What some methods cannot accept in a preconditioner. Each is NULL, or the name of the part that has the flaw. */
typedef struct {
    const char *unsymmetric, *nonlinear;
} Flaws;

/* `type` is NULL for a branch that names no preconditioner. */
static void find_flaws(const PrecondType *type, Parameters parameters, Flaws *flaws)
{
    if (type && type->unsymmetric)
        flaws->unsymmetric = type->name;
    for (int i = 0; parameters_branch_name(parameters, i); i++) {
        Parameters branch = parameters_branch(parameters, parameters_branch_name(parameters, i));
        const PrecondType *named = inner_named_type(branch, NULL);

        if (parameter_own(branch, "method"))
            flaws->nonlinear = parameter_own(branch, "method");
        else
            find_flaws(named, branch, flaws);
    }
}

/* `option` is how the user names the method: "--method " or "sub.method=". */
static Status check_flaws(const Method *method, const PrecondType *type, Parameters parameters, const char *option,
                          Error *err)
{
    Flaws flaws = {0};

    find_flaws(type, parameters, &flaws);
    if (flaws.nonlinear && !method->flexible)
        return fail(err, STATUS_INVALID,
                    "%s needs a linear preconditioner, which %s is not with an inner %s solve; try %sfgmres",
                    method->name, type->name, flaws.nonlinear, option);
    if (flaws.unsymmetric && method->needs_hermitian)
        return fail(err, STATUS_INVALID, "%s needs a symmetric preconditioner, which %s is not; try %sgmres",
                    method->name, flaws.unsymmetric, option);
    return STATUS_OK;
}

Status pairing_check(const Method *method, const PrecondType *type, Parameters parameters, Error *err)
{
    return check_flaws(method, type, parameters, "--method ", err);
}

/* A branch on the way down the tree. */
typedef struct {
    Parameters parameters;
    char path[128];    /* "sub.primal." */
    double iterations; /* the most that it runs in one outermost application */
} Branch;

static Status check_branches(const PrecondType *type, const Branch *outer, Error *err);

static Status check_inner_method(const char *name, const PrecondType *type, const Branch *branch, Error *err)
{
    const Method *method = method_find(name);
    char option[sizeof branch->path + sizeof "method="];

    snprintf(option, sizeof option, "%smethod=", branch->path);
    if (!method)
        return refuse_unknown_name(true, name, "", err);
    if (method->exact)
        return fail(err, STATUS_INVALID, "an inner solver is made direct with %spc=lu, and no method", branch->path);
    if (branch->iterations > INNER_ITERATION_LIMIT)
        return fail(err, STATUS_LIMIT,
                    "the inner solves could take %.0f iterations for each outer one, and the limit is %d; lower "
                    "%smax_iterations",
                    branch->iterations, INNER_ITERATION_LIMIT, branch->path);
    return type ? check_flaws(method, type, branch->parameters, option, err) : STATUS_OK;
}

static Status check_inner(const Branch *outer, const char *name, Error *err)
{
    Branch branch = {.parameters = parameters_branch(outer->parameters, name), .iterations = outer->iterations};
    const char *pc = parameter_own(branch.parameters, "pc"), *method = parameter_own(branch.parameters, "method");
    const PrecondType *type = inner_named_type(branch.parameters, NULL);

    snprintf(branch.path, sizeof branch.path, "%.100s%.20s.", outer->path, name);
    if (pc && !type)
        return refuse_unknown_name(false, pc, "", err);
    if (method)
        branch.iterations *= parameter_number(branch.parameters, "max_iterations", DEFAULT_INNER_ITERATIONS);
    else if (parameter_own(branch.parameters, "rtol") || parameter_own(branch.parameters, "max_iterations"))
        return fail(err, STATUS_INVALID, "%srtol and %smax_iterations belong to an inner solve; give %smethod too",
                    branch.path, branch.path, branch.path);
    if (check_branches(type, &branch, err) != STATUS_OK)
        return err->status;
    return method ? check_inner_method(method, type, &branch, err) : STATUS_OK;
}

static bool is_label(const char *name)
{
    size_t digits = strspn(name, "0123456789");

    return digits > 0 && digits < 10 && !name[digits] && (name[0] != '0' || digits == 1);
}

/* A branch that holds one solver for each label, as in split.0.pc. */
static Status check_numbered(const Branch *outer, const char *name, Error *err)
{
    Branch branch = {.parameters = parameters_branch(outer->parameters, name), .iterations = outer->iterations};
    const char *label;

    snprintf(branch.path, sizeof branch.path, "%.100s%.20s.", outer->path, name);
    for (const Parameter *row = inner_parameters; row->key; row++)
        if (parameter_own(branch.parameters, row->key))
            return fail(err, STATUS_INVALID, "%s%s must name its field, as in %s0.%s", branch.path, row->key,
                        branch.path, row->key);
    for (int i = 0; (label = parameters_branch_name(branch.parameters, i)); i++) {
        if (!is_label(label))
            return fail(err, STATUS_INVALID, "the parameters %s%s.* must name a field by its number, as in %s0.pc",
                        branch.path, label, branch.path);
        if (check_inner(&branch, label, err) != STATUS_OK)
            return err->status;
    }
    return STATUS_OK;
}

static Status check_branches(const PrecondType *type, const Branch *outer, Error *err)
{
    const char *name;

    for (int i = 0; (name = parameters_branch_name(outer->parameters, i)); i++) {
        if (!type)
            return fail(err, STATUS_INVALID,
                        "the parameters %s%s.* are for an inner solver; name the preconditioner that has it, such as "
                        "%s%s%s",
                        outer->path, name, outer->path, *outer->path ? "pc=" : "--pc ",
                        strcmp(name, "split") == 0 ? name : "schwarz");
        bool numbered = type->numbered_solvers && strcmp(type->numbered_solvers, name) == 0;

        if (!numbered && (!type->inner_solvers || choice_position(type->inner_solvers, name) < 0))
            return fail(err, STATUS_INVALID, "%s has no inner solver '%s' for the parameters %s%s.*; it has %s",
                        type->name, name, outer->path, name, type->inner_solvers ? type->inner_solvers : "none");
        if ((numbered ? check_numbered(outer, name, err) : check_inner(outer, name, err)) != STATUS_OK)
            return err->status;
    }
    return STATUS_OK;
}

Status nesting_check(const PrecondType *type, Parameters parameters, Error *err)
{
    return check_branches(type, &(Branch){.parameters = parameters, .iterations = 1}, err);
}
