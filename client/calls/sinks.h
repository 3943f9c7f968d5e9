/* The sinks of the results that many calls have: a handle, an array, a text and a list. */
#ifndef CLIENT_CALLS_SINKS_H
#define CLIENT_CALLS_SINKS_H

#include "client/calls/arrays.h"

Sink sink_handle(sparsed_handle *handle);
Sink sink_array(sparsed_output output);
Sink sink_text(const char **text);
Take take_array;

/* Copies as much as fits, and ends it with a zero. */
void text_copy(char *to, size_t size, const char *text);

/* Room for a list that the client owns until its next one. NULL after a failure, which is recorded. */
void *listing_new(sparsed_client *client, const Sink *sink, size_t count, size_t item_size);

#endif
