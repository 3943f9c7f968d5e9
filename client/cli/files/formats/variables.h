/* Chooses among the arrays of a file that has several, each with a name. */
#ifndef CLIENT_CLI_FILES_FORMATS_VARIABLES_H
#define CLIENT_CLI_FILES_FORMATS_VARIABLES_H

#include "client/cli/files/input/source.h"

enum {
    VARIABLE_LIMIT = 1000
};

typedef struct {
    char name[128]; /* with a point before a field of a structure */
    bool is_sparse, is_scalar;
} Variable;

typedef struct {
    Variable at[VARIABLE_LIMIT];
    int count;
} Variables;

Status variables_add(const Source *source, Variables *variables, const char *name, bool is_sparse, bool is_scalar);

/* The place of the variable with this name, or -1. */
int variables_find(const Variables *variables, const char *name);

/* The one that the request names; or else A, b or x0, as its role says; or else the only one that could be meant. */
Status variables_choose(const Source *source, const Variables *variables, Contents *out, int *chosen);

#endif
