/* Says things to a person, and fills the JSON object that says them to a script. */
#include "client/cli/output.h"

#include <math.h>
#include <string.h>

void say(const Invocation *invocation, const char *format, ...)
{
    va_list arguments;

    if (!invocation->prose)
        return;
    progress_clear();
    va_start(arguments, format);
    vfprintf(invocation->prose, format, arguments);
    va_end(arguments);
}

void set_text(json_t *object, const char *key, const char *text)
{
    json_t *value = json_string(text);
    char plain[2 * ERROR_MESSAGE_SIZE] = "";

    for (size_t i = 0; !value && text[i] && i + 1 < sizeof plain; i++)
        plain[i] = (char)((unsigned char)text[i] < 0x80 ? text[i] : '?');
    json_object_set_new(object, key, value ? value : json_string(plain));
}

void set_integer(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

json_t *real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void set_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, real_or_null(value));
}

void set_flag(json_t *object, const char *key, bool value)
{
    json_object_set_new(object, key, json_boolean(value));
}

static void say_scalar(const Invocation *invocation, const char *key, json_t *value)
{
    if (json_is_string(value))
        say(invocation, "%s", json_string_value(value));
    else if (json_is_number(value) && strstr(key, "bytes"))
        say(invocation, "%s", size_text(json_number_value(value)).text);
    else if (json_is_integer(value))
        say(invocation, "%lld", (long long)json_integer_value(value));
    else if (json_is_real(value))
        say(invocation, "%.6g", json_real_value(value));
    else
        say(invocation, "%s", json_is_true(value) ? "yes" : json_is_false(value) ? "no" : "none");
}

/* Everything inside a value, on one line. */
static void say_inline(const Invocation *invocation, const char *key, json_t *value)
{
    const char *inner = NULL, *separator = "";
    json_t *item = NULL;
    size_t index = 0;

    json_array_foreach (value, index, item) {
        say(invocation, "%s", index ? ", " : "");
        say_inline(invocation, key, item);
    }
    json_object_foreach (value, inner, item) {
        say(invocation, "%s%s ", separator, inner);
        say_inline(invocation, inner, item);
        separator = ", ";
    }
    if (!json_array_size(value) && !json_object_size(value))
        say_scalar(invocation, key, value);
}

static void say_indented(const Invocation *invocation, json_t *object, int indent)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (object, key, value) {
        bool is_table = json_is_object(json_array_get(value, 0)), is_nested = json_object_size(value) > 0;

        say(invocation, "%*s%s:%s", indent, "", key, is_table || is_nested ? "" : " ");
        for (size_t row = 0; is_table && row < json_array_size(value); row++) {
            say(invocation, "\n%*s- ", indent + 2, "");
            say_inline(invocation, key, json_array_get(value, row));
        }
        if (!is_table && !is_nested)
            say_inline(invocation, key, value);
        say(invocation, "\n");
        if (is_nested)
            say_indented(invocation, value, indent + 2);
    }
}

void say_fields(const Invocation *invocation, json_t *object)
{
    say_indented(invocation, object, 0);
}
