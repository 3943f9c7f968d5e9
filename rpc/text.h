/* The protocol's rules for text and for names. */
#ifndef RPC_TEXT_H
#define RPC_TEXT_H

#include "proto/types.h"

/* Whether the text is UTF-8 without control characters. */
bool text_is_clean(const char *text);
/* Replaces each byte that makes it otherwise with a question mark. */
void text_clean(char *text);
/* `what` says what is being named, for the message. */
Status text_check_name(const char *what, const char *name, size_t limit, Error *err);
/* Copies as much as fits, and ends it with a zero. */
void text_copy(char *to, size_t size, const char *text);

#endif
