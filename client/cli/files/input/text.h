/* Pieces of text, and the numbers in them, correctly rounded and under any locale. A zero byte must come somewhere
 * after each piece. `mark` is the character before the decimals. */
#ifndef CLIENT_CLI_FILES_INPUT_TEXT_H
#define CLIENT_CLI_FILES_INPUT_TEXT_H

#include <string.h>

#include "proto/types.h"

typedef struct {
    char *begin, *end;
} Span;

static inline size_t span_length(Span span)
{
    return (size_t)(span.end - span.begin);
}

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline char *skip_blanks(char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

static inline bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static inline Span span_of(const char *text)
{
    return (Span){(char *)text, (char *)text + strlen(text)};
}

static inline bool span_equals(Span word, const char *text) /* in any letter case */
{
    return span_length(word) == strlen(text) && !strncasecmp(word.begin, text, span_length(word));
}

Span trim(Span text);
bool span_has(Span text, const char *set);

/* Whether the text's first 2,000 bytes match an extended regular expression, in any letter case. The pattern must
 * be a constant, as it is compiled only once. */
bool matches(Span text, const char *pattern);

/* Takes the first line off `lines` and returns it without its end, which is LF, CR LF or CR. */
Span take_line(Span *lines);

/* Rewrites typographic minus signs, quotes and spaces as their plain forms. */
Span normalise(Span text);

/* A short, printable copy for a message. */
typedef struct {
    char text[48];
} Excerpt;
Excerpt excerpt(Span text);

/* These return the end of the number that starts the text, or NULL if there is none. A number that is too large comes
 * out infinite, and one that is too small to tell from zero comes out as NaN. The exponent follows E, D or Q. */
char *scan_real(Span text, char mark, double *value);
/* Only with an imaginary part: 2j, 1 + 2i, (1-2.5j) or (1,2). */
char *scan_complex(Span text, char mark, Number *value);

/* These take a whole word. The first also reads Fortran's 1.5-102, and the second also 3.000e+00. */
bool parse_real(Span word, char mark, double *value);
bool parse_integer(Span word, int64_t *value);
bool parse_complex(Span word, char mark, Number *value); /* or a real one */

/* Whether the word could as well be a whole number with its thousands marked, as 1,234 could. */
static inline bool may_mark_thousands(Span word, char mark)
{
    return span_length(word) >= 5 && word.end[-4] == mark && matches(word, "^[-+]?[1-9][0-9]{0,2}.[0-9]{3}$");
}

#endif
