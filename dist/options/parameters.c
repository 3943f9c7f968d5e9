/* Parses tuning parameters into a tree, and looks them up in it. */
#include "dist/options/parameters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char SEPARATORS[] = ", \t\n";

typedef struct {
    char key[128], value[64];
    bool well_formed;
} Pair;

/* Reads the pair at *cursor and moves past it. False at the end of the text. */
static bool next_pair(const char **cursor, Pair *pair)
{
    if (!*cursor)
        return false;
    const char *start = *cursor + strspn(*cursor, SEPARATORS);
    size_t length = strcspn(start, SEPARATORS);
    const char *equals = memchr(start, '=', length);
    size_t key_length = equals ? (size_t)(equals - start) : length;
    size_t value_length = equals ? length - key_length - 1 : 0;

    snprintf(pair->key, sizeof pair->key, "%.*s", (int)key_length, start);
    snprintf(pair->value, sizeof pair->value, "%.*s", (int)value_length, equals ? equals + 1 : "");
    pair->well_formed = key_length > 0 && value_length > 0 && value_length < sizeof pair->value;
    *cursor = start + length;
    return length > 0;
}

int choice_position(const char *choices, const char *word)
{
    for (int position = 0; *choices; position++) {
        size_t length = strcspn(choices, "|");

        if (length == strlen(word) && strncmp(choices, word, length) == 0)
            return position;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

const Parameter *parameter_find(const Parameter *table, const char *key)
{
    for (; table && table->key; table++)
        if (strcmp(table->key, key) == 0)
            return table;
    return NULL;
}

static Status check_value(const Parameter *row, const Pair *pair, Error *err)
{
    if (row->choices && choice_position(row->choices, pair->value) < 0)
        return fail(err, STATUS_INVALID, "parameter %s is '%s'; it must be one of %s", pair->key, pair->value,
                    row->choices);
    if (row->choices || row->is_name)
        return STATUS_OK;

    char *end;
    double number = strtod(pair->value, &end);

    if (*end || !(number >= row->minimum && number <= row->maximum) || (row->whole && number != floor(number)))
        return fail(err, STATUS_INVALID, "parameter %s is '%s'; it must be a %snumber from %g to %g", pair->key,
                    pair->value, row->whole ? "whole " : "", row->minimum, row->maximum);
    return STATUS_OK;
}

static Status check_pair(const Pair *pair, ParameterFinder *find, Error *err)
{
    const char *name = pair->key;
    int depth = 0;

    if (!pair->well_formed)
        return fail(err, STATUS_INVALID, "solver parameter '%s' must be written key=value", pair->key);
    for (const char *dot; (dot = strchr(name, '.')) && dot > name; depth++)
        name = dot + 1;

    const Parameter *row = find(name, depth > 0);

    if (!row)
        return fail(err, STATUS_INVALID, "there is no solver parameter '%s'; docs/solvers.md lists them", pair->key);
    if (depth > PARAMETERS_DEPTH_LIMIT)
        return fail(err, STATUS_LIMIT, "parameter %s nests %d inner solvers, and the limit is %d", pair->key, depth,
                    PARAMETERS_DEPTH_LIMIT);
    return check_value(row, pair, err);
}

/* 0 if there is none. */
static int16_t find_node(const ParameterTree *tree, int16_t parent, const char *name, bool is_branch)
{
    for (int16_t i = tree->count; i > 0; i--) {
        const ParameterNode *node = &tree->nodes[i];

        if (node->parent == parent && !node->value == is_branch && strcmp(tree->text + node->name, name) == 0)
            return i;
    }
    return 0;
}

static int16_t store_word(ParameterTree *tree, const char *word)
{
    int16_t place = tree->length;
    size_t size = strlen(word) + 1;

    memcpy(tree->text + place, word, size);
    tree->length = (int16_t)(place + size);
    return place;
}

/* Walks the dotted key, and makes the nodes that are missing. */
static Status add_pair(ParameterTree *tree, Pair *pair, bool replaces, Error *err)
{
    bool fits = tree->length + sizeof pair->key + sizeof pair->value <= sizeof tree->text;
    int16_t node = 0;

    for (char *rest = pair->key; rest;) {
        const char *name = strsep(&rest, ".");
        int16_t parent = node;

        node = find_node(tree, parent, name, rest != NULL);
        if (!fits || (!node && tree->count == PARAMETERS_NODE_LIMIT))
            return fail(err, STATUS_LIMIT, "the solver parameters have more than %d keys and inner solvers",
                        PARAMETERS_NODE_LIMIT);
        if (!node)
            tree->nodes[node = ++tree->count] = (ParameterNode){.parent = parent, .name = store_word(tree, name)};
    }
    if (replaces || !tree->nodes[node].value) {
        tree->nodes[node].value = store_word(tree, pair->value);
        tree->nodes[node].number = strtod(pair->value, NULL);
    }
    return STATUS_OK;
}

Status parameters_parse(const char *text, ParameterFinder *find, ParameterTree *out, Error *err)
{
    out->count = out->length = 0;
    if (text && strlen(text) > PARAMETERS_LENGTH_LIMIT)
        return fail(err, STATUS_LIMIT, "the solver parameters are longer than %d bytes", PARAMETERS_LENGTH_LIMIT);
    for (Pair pair; next_pair(&text, &pair);)
        if (check_pair(&pair, find, err) != STATUS_OK || add_pair(out, &pair, true, err) != STATUS_OK)
            return err->status;
    return STATUS_OK;
}

Status parameters_add_defaults(ParameterTree *tree, const char *text, Error *err)
{
    for (Pair pair; next_pair(&text, &pair);)
        if (add_pair(tree, &pair, false, err) != STATUS_OK)
            return err->status;
    return STATUS_OK;
}

Parameters parameters_branch(Parameters outer, const char *name)
{
    int16_t branch = find_node(outer.tree, outer.branch, name, true);

    if (outer.only_inherits || !branch)
        return (Parameters){.tree = outer.tree, .branch = outer.branch, .only_inherits = true};
    return (Parameters){.tree = outer.tree, .branch = branch};
}

const char *parameters_branch_name(Parameters parameters, int index)
{
    const ParameterTree *tree = parameters.tree;

    for (int i = 1; i <= tree->count && !parameters.only_inherits; i++)
        if (tree->nodes[i].parent == parameters.branch && !tree->nodes[i].value && index-- == 0)
            return tree->text + tree->nodes[i].name;
    return NULL;
}

const char *parameter_own(Parameters parameters, const char *key)
{
    const ParameterTree *tree = parameters.tree;
    int16_t node = find_node(tree, parameters.branch, key, false);

    return node && !parameters.only_inherits ? tree->text + tree->nodes[node].value : NULL;
}

static const ParameterNode *nearest(Parameters parameters, const char *key)
{
    const ParameterTree *tree = parameters.tree;

    for (int16_t branch = parameters.branch;; branch = tree->nodes[branch].parent) {
        int16_t node = find_node(tree, branch, key, false);

        if (node || !branch)
            return node ? &tree->nodes[node] : NULL;
    }
}

bool parameter_given(Parameters parameters, const char *key)
{
    return nearest(parameters, key) != NULL;
}

double parameter_number(Parameters parameters, const char *key, double fallback)
{
    const ParameterNode *node = nearest(parameters, key);

    return node ? node->number : fallback;
}

int parameter_choice(Parameters parameters, const char *key, const char *choices, int fallback)
{
    const ParameterNode *node = nearest(parameters, key);

    return node ? choice_position(choices, parameters.tree->text + node->value) : fallback;
}

bool parameter_switch(Parameters parameters, const char *key, bool fallback)
{
    return parameter_choice(parameters, key, "off|on", fallback) == 1;
}
