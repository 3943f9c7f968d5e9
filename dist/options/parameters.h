/* Tuning parameters, given as "key=value,key=value" and checked against the tables of those who read them. */
#ifndef DIST_OPTIONS_PARAMETERS_H
#define DIST_OPTIONS_PARAMETERS_H

#include "proto/types.h"

enum {
    PARAMETERS_LENGTH_LIMIT = 1024
};

/* One row of a table that ends with a NULL key. */
typedef struct {
    const char *key;
    const char *choices; /* words between bars, such as "v|w"; NULL for a number */
    double minimum, maximum;
    bool whole;
} Parameter;

typedef const Parameter *ParameterFinder(const char *key);

/* The row of `table` with this key, or NULL. `table` may be NULL. */
const Parameter *parameter_find(const Parameter *table, const char *key);
/* Refuses unknown keys and values outside their row's range. Commas or spaces separate the pairs. */
Status parameters_check(const char *text, ParameterFinder *find, Error *err);

/* These read checked text, which may be NULL. Where a key is given twice, the last value counts. */
bool parameter_given(const char *text, const char *key);
double parameter_number(const char *text, const char *key, double fallback);
/* The position of the key's value among the bar-separated `choices`. */
int parameter_choice(const char *text, const char *key, const char *choices, int fallback);
/* For a row whose choices are "off|on". */
bool parameter_switch(const char *text, const char *key, bool fallback);

#endif
