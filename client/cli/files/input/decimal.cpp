/* Has fast_float read a decimal number, and adds Fortran's letters for the exponent. */
#include <fast_float/fast_float.h>

extern "C" {
#include "client/cli/files/input/text.h"
}

__attribute__((flatten)) char *scan_real(Span text, char mark, double *value)
{
    const fast_float::parse_options options(fast_float::chars_format::general, mark);
    int is_negative = *text.begin == '-'; /* fast_float would branch on it, which random signs make slow */
    char *digits = text.begin + (is_negative | (*text.begin == '+')), *end = digits;

    if (digits < text.end && (is_digit(*digits) || (*digits == mark && is_digit(digits[1]))))
        end += fast_float::from_chars_advanced(digits, text.end, *value, options).ptr - digits;
    if (end == digits)
        return nullptr;
    if (char *letter = end, spelling = *end; end < text.end && spelling >= 'D' && is_one_of(spelling, "dDqQ")) {
        *letter = 'e';
        end = scan_real(text, mark, value);
        *letter = spelling;
        return end;
    }
    while (*value == 0 && digits < end && (*digits == '0' || *digits == mark))
        digits++;
    *value = *value == 0 && digits < end && is_digit(*digits) ? __builtin_nan("") : *value * (1 - 2 * is_negative);
    return end;
}
