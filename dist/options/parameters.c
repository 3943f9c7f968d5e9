/* Reads and checks "key=value" tuning parameters. */
#include "dist/options/parameters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char SEPARATORS[] = ", \t\n";

typedef struct {
    char key[64], value[64];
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

static bool last_pair(const char *text, const char *key, Pair *found)
{
    bool any = false;

    for (Pair pair; next_pair(&text, &pair);) {
        if (strcmp(pair.key, key) == 0) {
            *found = pair;
            any = true;
        }
    }
    return any;
}

static int choice_position(const char *choices, const char *word)
{
    for (int position = 0; *choices; position++) {
        size_t length = strcspn(choices, "|");

        if (length == strlen(word) && strncmp(choices, word, length) == 0)
            return position;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

static Status check_value(const Parameter *row, const char *value, Error *err)
{
    if (row->choices) {
        if (choice_position(row->choices, value) < 0)
            return fail(err, STATUS_INVALID, "parameter %s is '%s'; it must be one of %s", row->key, value,
                        row->choices);
        return STATUS_OK;
    }
    char *end;
    double number = strtod(value, &end);

    if (*end || !(number >= row->minimum && number <= row->maximum) || (row->whole && number != floor(number)))
        return fail(err, STATUS_INVALID, "parameter %s is '%s'; it must be a %snumber from %g to %g", row->key, value,
                    row->whole ? "whole " : "", row->minimum, row->maximum);
    return STATUS_OK;
}

const Parameter *parameter_find(const Parameter *table, const char *key)
{
    for (; table && table->key; table++)
        if (strcmp(table->key, key) == 0)
            return table;
    return NULL;
}

Status parameters_check(const char *text, ParameterFinder *find, Error *err)
{
    if (text && strlen(text) > PARAMETERS_LENGTH_LIMIT)
        return fail(err, STATUS_LIMIT, "the solver parameters are longer than %d bytes", PARAMETERS_LENGTH_LIMIT);
    for (Pair pair; next_pair(&text, &pair);) {
        if (!pair.well_formed)
            return fail(err, STATUS_INVALID, "solver parameter '%s' must be written key=value", pair.key);
        const Parameter *row = find(pair.key);

        if (!row)
            return fail(err, STATUS_INVALID, "there is no solver parameter '%s'; docs/solvers.md lists them", pair.key);
        if (check_value(row, pair.value, err) != STATUS_OK)
            return err->status;
    }
    return STATUS_OK;
}

bool parameter_given(const char *text, const char *key)
{
    Pair pair;

    return last_pair(text, key, &pair);
}

double parameter_number(const char *text, const char *key, double fallback)
{
    Pair pair;

    return last_pair(text, key, &pair) ? strtod(pair.value, NULL) : fallback;
}

int parameter_choice(const char *text, const char *key, const char *choices, int fallback)
{
    Pair pair;

    return last_pair(text, key, &pair) ? choice_position(choices, pair.value) : fallback;
}

bool parameter_switch(const char *text, const char *key, bool fallback)
{
    return parameter_choice(text, key, "off|on", fallback) == 1;
}
