/* Cuts and compares text, and reads whole and complex numbers. */
#include "client/cli/files/input/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>

Span trim(Span text)
{
    while (text.end > text.begin && is_blank(text.end[-1]))
        text.end--;
    return (Span){text.begin < text.end ? skip_blanks(text.begin) : text.end, text.end};
}

bool span_has(Span text, const char *set)
{
    while (*set && !memchr(text.begin, *set, span_length(text)))
        set++;
    return *set;
}

bool matches(Span text, const char *pattern)
{
    static struct {
        const char *pattern;
        regex_t compiled;
    } known[256]; /* several times the patterns that there are */
    char head[2001];
    size_t i = 0;

    *(char *)mempcpy(head, text.begin, span_length(text) < sizeof head ? span_length(text) : sizeof head - 1) = '\0';
    while (i < COUNT_OF(known) && known[i].pattern && known[i].pattern != pattern)
        i++;
    if (i == COUNT_OF(known)
        || (!known[i].pattern && regcomp(&known[i].compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB)))
        abort();
    known[i].pattern = pattern;
    return regexec(&known[i].compiled, head, 0, NULL, 0) == 0;
}

Span take_line(Span *lines)
{
    Span line = {lines->begin, lines->begin};

    while (line.end < lines->end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    lines->begin = line.end + (line.end < lines->end && *line.end == '\r');
    lines->begin += lines->begin < lines->end && *lines->begin == '\n';
    return line;
}

Span normalise(Span text)
{
    static const char *const forms[][2] = {
        {"\u2212", "-"}, {"\u2013", "-"}, {"\u201c", "\""}, {"\u201d", "\""}, {"\u202f", " "}, {"\u2009", " "},
        {"\u3000", " "}, {"\u00a0", " "}, {"\ufeff", ""},   {"\u200b", ""},   {"\x1a", ""},    {"\f", " "},
    };
    char *out = text.begin;

    for (const char *at = text.begin; at < text.end;) {
        size_t form = *at >= ' ' && *at <= '~' ? COUNT_OF(forms) : 0;

        while (form < COUNT_OF(forms) && strncmp(at, forms[form][0], strlen(forms[form][0])) != 0)
            form++;
        *out = *(form < COUNT_OF(forms) ? forms[form][1] : at);
        out += form == COUNT_OF(forms) || *out;
        at += form < COUNT_OF(forms) ? strlen(forms[form][0]) : 1;
    }
    memset(out, ' ', text.end - out);
    return (Span){text.begin, out};
}

Excerpt excerpt(Span text)
{
    Excerpt out = {""};
    size_t room = sizeof out.text - sizeof "...";

    for (size_t i = 0; i < span_length(text) && i < room; i++)
        out.text[i] = (char)(is_blank(text.begin[i]) ? ' ' : isgraph(text.begin[i] & 0xff) ? text.begin[i] : '?');
    if (span_length(text) > room)
        memcpy(out.text + room, "...", 3);
    return out;
}

static char *scan_imaginary_unit(char *at)
{
    return at && is_one_of(*at, "ijIJ") ? at + 1 + (at[1] == 'm') : NULL;
}

char *scan_complex(Span text, char mark, Number *value)
{
    bool has_brackets = *text.begin == '(';
    char *sign = scan_real((Span){skip_blanks(text.begin + has_brackets), text.end}, mark, &value->re);
    char *end = scan_imaginary_unit(sign);

    if (end) {
        *value = (Number){0, value->re};
    } else if (sign && is_one_of(*(sign = skip_blanks(sign)), has_brackets && mark == '.' ? "+-," : "+-")) {
        end = scan_real((Span){skip_blanks(sign + 1), text.end}, mark, &value->im);
        end = end && *sign != ',' ? scan_imaginary_unit(end + (*end == ' ')) : end;
        value->im = *sign == '-' ? -value->im : value->im;
    }
    if (end && has_brackets)
        end = *skip_blanks(end) == ')' ? skip_blanks(end) + 1 : NULL;
    return end && end <= text.end ? end : NULL;
}

bool parse_real(Span word, char mark, double *value)
{
    char *end = scan_real(word, mark, value), copy[64];

    if (!end || word.end - end != 4 || !is_one_of(*end, "+-") || span_length(word) > 48
        || !memchr(word.begin, mark, end - word.begin))
        return end == word.end;
    snprintf(copy, sizeof copy, "%.*se%.4s", (int)(end - word.begin), word.begin, end);
    return scan_real(span_of(copy), mark, value) == copy + span_length(word) + 1;
}

bool parse_integer(Span word, int64_t *value)
{
    char *end = NULL;
    double real = 0;

    if (word.begin == word.end || !is_digit(word.begin[is_one_of(*word.begin, "+-")]))
        return false;
    errno = 0;
    *value = strtoll(word.begin, &end, 10);
    if (end == word.end)
        return errno == 0;
    if (!parse_real(word, '.', &real) || fabs(real) > 0x1p53 || real != floor(real))
        return false;
    *value = (int64_t)real;
    return true;
}

bool parse_complex(Span word, char mark, Number *value)
{
    *value = (Number){0, 0};
    return parse_real(word, mark, &value->re) || scan_complex(word, mark, value) == word.end;
}
