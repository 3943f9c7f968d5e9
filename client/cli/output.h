/* What a command has to say: prose, and the fields of its result. */
#ifndef CLIENT_CLI_OUTPUT_H
#define CLIENT_CLI_OUTPUT_H

#include "client/cli/invocation.h"
#include "client/cli/terminal.h"

/* Prose for a person. With --json there is none. */
__attribute__((format(printf, 2, 3))) void say(const Invocation *invocation, const char *format, ...);

/* Set a field of a JSON object. A number that is not finite becomes null, and bytes that are no UTF-8 become '?'. */
void set_text(json_t *object, const char *key, const char *text);
void set_integer(json_t *object, const char *key, int64_t value);
void set_real(json_t *object, const char *key, double value);
void set_flag(json_t *object, const char *key, bool value);
json_t *real_or_null(double value);

/* Says an object as indented lines of "key: value". */
void say_fields(const Invocation *invocation, json_t *object);

#endif
