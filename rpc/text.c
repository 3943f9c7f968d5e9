/* Checks UTF-8, character by character. */
#include "rpc/text.h"

#include <string.h>

/* The length of the character at `text`, or zero for a control character, a line separator or bad UTF-8. */
static size_t character_length(const char *text)
{
    static const uint32_t smallest[] = {0, 0x20, 0xA0, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = bytes[0] < 0x7F ? 1 : bytes[0] < 0xC0 ? 0 : bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t code = length > 1 ? bytes[0] & (0xFFU >> length) : bytes[0];

    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = code >= 0xD800 && code < 0xE000;
    bool separator = code == 0x2028 || code == 0x2029;
    return code < smallest[length] || code > 0x10FFFF || surrogate || separator ? 0 : length;
}

bool text_is_clean(const char *text)
{
    for (size_t length; *text; text += length)
        if (!(length = character_length(text)))
            return false;
    return true;
}

void text_clean(char *text)
{
    while (*text) {
        size_t length = character_length(text);

        if (!length)
            *text++ = '?';
        text += length;
    }
}

Status text_check_name(const char *what, const char *name, size_t limit, Error *err)
{
    if (!name[0])
        return fail(err, STATUS_INVALID, "the %s is empty", what);
    if (strlen(name) > limit)
        return fail(err, STATUS_LIMIT, "the %s has %zu bytes, and the limit is %zu", what, strlen(name), limit);
    if (!text_is_clean(name))
        return fail(err, STATUS_INVALID, "the %s holds a control character or is not UTF-8", what);
    if (strchr(name, '/') || name[0] == '.' || name[0] == '-')
        return fail(err, STATUS_INVALID, "the %s \"%s\" must not hold a slash, or start with a dot or a dash", what,
                    name);
    return STATUS_OK;
}
