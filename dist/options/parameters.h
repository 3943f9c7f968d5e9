/* Tuning parameters: "key=value,key=value", parsed once into a tree. Plain keys are its top level, and a dotted key,
 * such as sub.pc, belongs to the branch of an inner solver. A branch inherits the keys that it does not set. */
#ifndef DIST_OPTIONS_PARAMETERS_H
#define DIST_OPTIONS_PARAMETERS_H

#include "proto/types.h"

enum {
    PARAMETERS_LENGTH_LIMIT = 1024,
    PARAMETERS_NODE_LIMIT = 128,
    PARAMETERS_DEPTH_LIMIT = 4, /* branches within one another */
};

/* One row of a table that ends with a NULL key. */
typedef struct {
    const char *key;
    const char *choices; /* words between bars, such as "v|w"; NULL for a number */
    double minimum, maximum;
    bool whole;
    bool is_name; /* any word, which its reader checks */
} Parameter;

/* The row for a key at the top level or in a branch, or NULL if there is none. */
typedef const Parameter *ParameterFinder(const char *key, bool in_branch);

/* A key with its value, or a branch. */
typedef struct {
    int16_t parent;      /* a branch's node, or 0 for the top level */
    int16_t name, value; /* places in the tree's text; a branch has the value 0 */
    double number;
} ParameterNode;

/* It holds no pointers, so it may be copied. All zeros is an empty one. */
typedef struct {
    int16_t count, length;
    ParameterNode nodes[PARAMETERS_NODE_LIMIT + 1]; /* from 1 on */
    char text[2 * PARAMETERS_LENGTH_LIMIT];
} ParameterTree;

/* One solver's view of a tree, which must outlive it. */
typedef struct {
    const ParameterTree *tree;
    int16_t branch;
    bool only_inherits; /* the solver has no branch, and `branch` is the nearest one around it */
} Parameters;

/* The row of `table` with this key, or NULL. `table` may be NULL. */
const Parameter *parameter_find(const Parameter *table, const char *key);

/* Refuses unknown keys and values outside their row's range. Commas or spaces separate the pairs, and where a key is
 * given twice, the last value counts. `text` may be NULL. */
Status parameters_parse(const char *text, ParameterFinder *find, ParameterTree *out, Error *err);

/* Adds those pairs of `text` whose keys the tree lacks. The text is our own, and is not checked. */
Status parameters_add_defaults(ParameterTree *tree, const char *text, Error *err);

static inline Parameters parameters_top(const ParameterTree *tree)
{
    return (Parameters){.tree = tree};
}

/* The view of the inner solver with this name, whether or not it has a branch. */
Parameters parameters_branch(Parameters outer, const char *name);

/* The name of the view's own branch number `index`, or NULL past the last. */
const char *parameters_branch_name(Parameters parameters, int index);

/* The value as it was written, if the view's own branch sets the key; otherwise NULL. */
const char *parameter_own(Parameters parameters, const char *key);

/* These look in the view's branch, and then in those around it. */
bool parameter_given(Parameters parameters, const char *key);
double parameter_number(Parameters parameters, const char *key, double fallback);
/* The position of the key's value among the bar-separated `choices`. */
int parameter_choice(Parameters parameters, const char *key, const char *choices, int fallback);
/* For a row whose choices are "off|on". */
bool parameter_switch(Parameters parameters, const char *key, bool fallback);

/* The position of a word among bar-separated ones, or -1. */
int choice_position(const char *choices, const char *word);

#endif
