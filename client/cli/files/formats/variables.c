/* Chooses a variable by its name or its kind. */
#include "client/cli/files/formats/variables.h"

Status variables_add(const Source *source, Variables *variables, const char *name, bool is_sparse, bool is_scalar)
{
    if (variables->count == VARIABLE_LIMIT)
        return refuse(source, "it has more than %d variables; save the system alone", VARIABLE_LIMIT);

    Variable *variable = &variables->at[variables->count++];

    *variable = (Variable){.is_sparse = is_sparse, .is_scalar = is_scalar};
    snprintf(variable->name, sizeof variable->name, "%s", name);
    return STATUS_OK;
}

int variables_find(const Variables *variables, const char *name)
{
    for (int i = 0; i < variables->count; i++)
        if (!strcmp(variables->at[i].name, name))
            return i;
    return -1;
}

/* By its own name, or by that in the SuiteSparse collection. */
static int find_by_role(const Variables *variables, Role role)
{
    int found = variables_find(variables, role == ROLE_VECTOR ? "b" : role == ROLE_GUESS ? "x0" : "A");

    return found >= 0 ? found
                      : variables_find(variables, role == ROLE_VECTOR  ? "Problem.b"
                                                  : role == ROLE_GUESS ? "Problem.guess"
                                                                       : "Problem.A");
}

/* The only one that is no scalar, or with `sparse` the only sparse one, or -1. */
static int find_only(const Variables *variables, bool sparse)
{
    int found = -1, count = 0;

    for (int i = 0; i < variables->count; i++) {
        if (sparse ? variables->at[i].is_sparse : !variables->at[i].is_scalar || variables->count == 1) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : -1;
}

Status variables_choose(const Source *source, const Variables *variables, Contents *out, int *chosen)
{
    const FileRequest *request = source->request;
    bool wants_matrix = request->role == ROLE_MATRIX || request->role == ROLE_VALUES;
    int only = find_only(variables, false);
    char list[200] = "";

    *chosen = request->variable            ? variables_find(variables, request->variable)
              : request->role == ROLE_ROWS ? -1
                                           : find_by_role(variables, request->role);
    if (*chosen < 0 && !request->variable && wants_matrix)
        *chosen = only >= 0 ? only : find_only(variables, true);
    else if (*chosen < 0 && !request->variable && only >= 0 && only != find_by_role(variables, ROLE_MATRIX))
        *chosen = variables->at[only].is_sparse ? -1 : only;
    out->has_rhs = find_by_role(variables, ROLE_VECTOR) >= 0;
    if (*chosen >= 0) {
        snprintf(out->part, sizeof out->part, "variable '%s'", excerpt(span_of(variables->at[*chosen].name)).text);
        return STATUS_OK;
    }
    for (int i = 0; i < variables->count; i++)
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", i ? ", " : "",
                 excerpt(span_of(variables->at[i].name)).text);
    if (!variables->count)
        return refuse(source, "it holds no array of numbers");
    return refuse(source, "there is no variable '%s'; name one as FILE:NAME, of %s",
                  request->variable             ? request->variable
                  : wants_matrix                ? "A"
                  : request->role == ROLE_GUESS ? "x0"
                                                : "b",
                  list);
}
