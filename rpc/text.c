/* Checks text and names, and cleans text that is echoed. */
#include "rpc/text.h"

#include <string.h>
#include <utf8proc.h>

/* The length of the character at `text`, or zero for a control character, a line separator or bad UTF-8. */
static size_t character_length(const char *text)
{
    utf8proc_int32_t code;
    utf8proc_ssize_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)strnlen(text, 4), &code);

    if (length <= 0)
        return 0;

    utf8proc_category_t category = utf8proc_category(code);
    bool breaks_line = category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
    return category == UTF8PROC_CATEGORY_CC || breaks_line ? 0 : (size_t)length;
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

void text_copy(char *to, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);

    memcpy(to, text, length);
    to[length] = '\0';
}
