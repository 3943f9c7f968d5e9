/* Reads numbers from text, correctly rounded and under any locale. The text must have eight readable bytes after it. */
#ifndef CLIENT_CLI_FILES_NUMBER_H
#define CLIENT_CLI_FILES_NUMBER_H

#include "client/cli/files/source.h"

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Each returns the end of the number at `text`, or NULL if there is none. */

/* Up to 18 digits with no sign. */
static inline char *scan_count(char *text, int64_t *value)
{
    char *at = text;
    uint64_t sum = 0;

    for (; is_digit(*at); at++)
        sum = 10 * sum + (*at - '0');
    *value = (int64_t)sum;
    return at > text && at - text <= 18 ? at : NULL;
}

/* A decimal number with `mark` before its fraction, and an exponent after E, D or Q. It is infinite if too large. */
char *scan_real(char *text, char mark, double *value);

/* These take a whole word. */

/* Also reads what Fortran prints for an exponent of three digits, as in 1.5-102. */
bool parse_real(Span word, char mark, double *value);
/* Also reads a whole number that is written as a real one, as in 3.000e+00. */
bool parse_integer(Span word, int64_t *value);
/* A real number, or a complex one such as (1-2.5j) or 1+2i. */
bool parse_complex(Span word, char mark, Number *value, bool *is_complex);
/* Whether the word spells NaN or an infinity. */
bool spells_non_finite(Span word);
/* Whether the word could as well be a whole number with its thousands marked, as 1,234 could. */
bool may_mark_thousands(Span word, char mark);

/* Rewrites typographic minus signs, quotes and spaces as their plain forms, and trims the ends. */
Span normalise(Span text);
Span trim(Span text);
bool span_equals(Span word, const char *text); /* in any letter case */

/* A short, printable copy for a message. */
typedef struct {
    char text[48];
} Excerpt;
Excerpt excerpt(Span text);

#endif
