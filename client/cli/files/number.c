/* Parses decimal numbers. One 64-bit product settles nearly all of them, and strtod_l() settles the rest. */
#include "client/cli/files/number.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 Wide;

enum {
    POWER_LIMIT = 285,     /* within it, 19 digits give neither a subnormal number nor an overflow */
    LONGEST_NUMBER = 1100, /* characters; the exact expansion of any double is shorter */
};

/* 10^k lies in [bits, bits + 1.001) times 2^exponent, and the top bit of `bits` is set. */
typedef struct {
    uint64_t bits;
    int exponent;
} Power;

static Power powers[2 * POWER_LIMIT + 1];
static locale_t plain_locale;

static void fill_powers(int step)
{
    Wide bits = (Wide)1 << 123;
    int exponent = -123;

    for (int k = 0; abs(k) <= POWER_LIMIT; k += step) {
        powers[POWER_LIMIT + k] = (Power){(uint64_t)(bits >> 60), exponent + 60};
        bits = step > 0 ? bits * 10 : (bits << 4) / 10;
        exponent -= step > 0 ? 0 : 4;
        for (; bits >> 124; exponent++)
            bits >>= 1;
    }
}

__attribute__((constructor)) static void prepare_tables(void)
{
    fill_powers(1);
    fill_powers(-1);
    plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

/* digits * 10^exponent, unless that lies too near the middle between two doubles to tell. */
static inline bool scale(uint64_t digits, int64_t exponent, double *value)
{
    if (digits == 0 || exponent == 0) {
        *value = (double)digits;
        return true;
    }
    if (exponent < -POWER_LIMIT || exponent > POWER_LIMIT)
        return false;

    Power power = powers[POWER_LIMIT + exponent];
    int shift = __builtin_clzll(digits);
    uint64_t product = (uint64_t)((Wide)(digits << shift) * power.bits >> 64); /* too small by less than 2.001 */
    int dropped = 10 + (int)(product >> 63);
    uint64_t half = UINT64_C(1) << (dropped - 1), rest = product & (2 * half - 1);

    if (half - rest <= 3)
        return false;

    /* The mantissa's leading bit, and a carry out of it, add to the exponent field. */
    uint64_t field = (uint64_t)(power.exponent - shift + 64 + dropped + 52 + 1023 - 1);
    uint64_t bits = (field << 52) + (product >> dropped) + (rest > half);

    memcpy(value, &bits, sizeof bits);
    return true;
}

static bool scale_slowly(const char *begin, const char *end, int64_t exponent, double *value)
{
    char copy[LONGEST_NUMBER + 32];
    size_t length = 0;

    if (end - begin > LONGEST_NUMBER)
        return false;
    for (; begin < end; begin++)
        if (is_digit(*begin))
            copy[length++] = *begin;
    snprintf(copy + length, sizeof copy - length, "e%lld", (long long)exponent);
    *value = strtod_l(copy, NULL, plain_locale);
    return true;
}

static inline char *scan_digits(char *at, uint64_t *digits)
{
    uint64_t sum = *digits;

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    for (uint64_t eight;; at += 8) { /* pairs, then fours, then all eight */
        memcpy(&eight, at, sizeof eight);
        eight ^= 0x3030303030303030U;
        if ((eight | (eight + 0x0606060606060606U)) & 0xf0f0f0f0f0f0f0f0U)
            break;
        eight = (eight * 10 + (eight >> 8)) & 0x00ff00ff00ff00ffU;
        eight = (eight * 100 + (eight >> 16)) & 0x0000ffff0000ffffU;
        sum = sum * 100000000 + (uint32_t)(eight * 10000 + (eight >> 32));
    }
#endif
    for (; is_digit(*at); at++)
        sum = 10 * sum + (*at - '0');
    *digits = sum;
    return at;
}

/* Returns `letter` itself if no exponent starts there. */
static inline char *scan_exponent(char *letter, int64_t *exponent)
{
    char lower = (char)(*letter | 0x20), *at = letter + 1;
    int64_t size = 0;

    if (lower != 'e' && lower != 'd' && lower != 'q')
        return letter;
    at += *at == '-' || *at == '+';
    if (!is_digit(*at))
        return letter;
    for (; is_digit(*at); at++)
        size = size < 100000 ? 10 * size + (*at - '0') : size;
    *exponent += letter[1] == '-' ? -size : size;
    return at;
}

static int64_t leading_zeros(const char *at, const char *end)
{
    int64_t count = 0;

    for (; at < end && (*at == '0' || !is_digit(*at)); at++)
        count += *at == '0';
    return count;
}

char *scan_real(char *text, char mark, double *value)
{
    char *begin = text + (*text == '-' || *text == '+'), *end = begin;
    uint64_t digits = 0;
    int64_t exponent = 0;

    for (; is_digit(*end); end++)
        digits = 10 * digits + (*end - '0');
    int64_t count = end - begin;

    if (*end == mark) {
        char *fraction = end + 1;

        end = scan_digits(fraction, &digits);
        exponent = fraction - end;
        count -= exponent;
    }
    if (count == 0)
        return NULL;

    char *after = scan_exponent(end, &exponent);
    bool fits = count <= 19 || count - leading_zeros(begin, end) <= 19;

    if (!(fits && scale(digits, exponent, value)) && !scale_slowly(begin, end, exponent, value))
        return NULL;
    *value = *text == '-' ? -*value : *value;
    return after;
}

bool parse_real(Span word, char mark, double *value)
{
    char *end = word.begin < word.end ? scan_real(word.begin, mark, value) : NULL, copy[64] = "";

    if (!end || end >= word.end)
        return end == word.end && end;
    if (word.end - end != 4 || (*end != '-' && *end != '+') || span_length(word) > 48
        || !memchr(word.begin, mark, end - word.begin))
        return false;

    int length = snprintf(copy, sizeof copy, "%.*se%.4s", (int)(end - word.begin), word.begin, end);

    return scan_real(copy, mark, value) == copy + length && length == (int)span_length(word) + 1;
}

bool parse_integer(Span word, int64_t *value)
{
    char *end = NULL;
    double real = 0;

    if (word.begin == word.end || !is_digit(word.begin[*word.begin == '-' || *word.begin == '+']))
        return false;
    errno = 0;
    *value = strtoll_l(word.begin, &end, 10, plain_locale);
    if (end == word.end)
        return errno == 0;
    if (!parse_real(word, '.', &real) || fabs(real) > 0x1p53 || real != floor(real))
        return false;
    *value = (int64_t)real;
    return true;
}

static bool is_imaginary_unit(Span rest)
{
    return span_equals(rest, "i") || span_equals(rest, "j") || span_equals(rest, "im");
}

bool parse_complex(Span word, char mark, Number *value, bool *is_complex)
{
    double first = 0;

    *value = (Number){0, 0};
    if (parse_real(word, mark, &value->re))
        return true;
    if (span_length(word) > 2 && word.begin[0] == '(' && word.end[-1] == ')')
        word = (Span){word.begin + 1, word.end - 1};

    char *end = word.begin < word.end ? scan_real(word.begin, mark, &first) : NULL;

    if (!end || end >= word.end)
        return false;

    Span rest = trim((Span){end, word.end});

    *value = (Number){0, first};
    if (!is_imaginary_unit(rest)) {
        if (span_length(rest) < 3 || (*rest.begin != '+' && *rest.begin != '-'))
            return false;
        end = scan_real(trim((Span){rest.begin + 1, rest.end}).begin, mark, &value->im);
        if (!end || end >= word.end || !is_imaginary_unit((Span){end, word.end}))
            return false;
        *value = (Number){first, *rest.begin == '-' ? -value->im : value->im};
    }
    *is_complex = true;
    return true;
}

bool spells_non_finite(Span word)
{
    word.begin += word.begin < word.end && (*word.begin == '-' || *word.begin == '+');
    return span_equals(word, "nan") || span_equals(word, "inf") || span_equals(word, "infinity");
}

bool may_mark_thousands(Span word, char mark)
{
    word.begin += word.begin < word.end && (*word.begin == '-' || *word.begin == '+');
    if (span_length(word) < 5 || span_length(word) > 7 || *word.begin == '0' || word.end[-4] != mark)
        return false;
    for (const char *at = word.begin; at < word.end; at++)
        if (at != word.end - 4 && !is_digit(*at))
            return false;
    return true;
}

Span trim(Span text)
{
    while (text.begin < text.end && is_blank(*text.begin))
        text.begin++;
    while (text.end > text.begin && is_blank(text.end[-1]))
        text.end--;
    return text;
}

Span normalise(Span text)
{
    static const struct {
        const char *fancy;
        char plain; /* or 0 to drop it */
    } forms[] = {
        {"\xe2\x88\x92", '-'}, {"\xe2\x80\x93", '-'}, {"\xe2\x80\x9c", '"'}, {"\xe2\x80\x9d", '"'},
        {"\xe2\x80\xaf", ' '}, {"\xe2\x80\x89", ' '}, {"\xe3\x80\x80", ' '}, {"\xc2\xa0", ' '},
        {"\xef\xbb\xbf", 0},   {"\xe2\x80\x8b", 0},   {"\x1a", 0},           {"\f", ' '},
    };
    char *out = text.begin;

    for (const char *at = text.begin; at < text.end;) {
        size_t form = *at >= ' ' && *at <= '~' ? COUNT_OF(forms) : 0;

        while (form < COUNT_OF(forms) && strncmp(at, forms[form].fancy, strlen(forms[form].fancy)) != 0)
            form++;
        if (form == COUNT_OF(forms)) {
            *out++ = *at++;
            continue;
        }
        if (forms[form].plain)
            *out++ = forms[form].plain;
        at += strlen(forms[form].fancy);
    }
    memset(out, ' ', text.end - out);
    return trim(text);
}

bool span_equals(Span word, const char *text)
{
    return span_length(word) == strlen(text) && !strncasecmp_l(word.begin, text, span_length(word), plain_locale);
}

Excerpt excerpt(Span text)
{
    Excerpt out = {""};
    size_t room = sizeof out.text - sizeof "...", length = span_length(text) < room ? span_length(text) : room;

    for (size_t i = 0; i < length; i++)
        out.text[i] = (char)(text.begin[i] >= ' ' && text.begin[i] <= '~' ? text.begin[i]
                             : is_blank(text.begin[i])                    ? ' '
                                                                          : '?');
    if (length < span_length(text))
        memcpy(out.text + length, "...", 3);
    return out;
}
