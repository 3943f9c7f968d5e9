/* The sinks of the results that many calls have: a handle, an array, a text and a list. */
#ifndef CLIENT_CALLS_SINKS_H
#define CLIENT_CALLS_SINKS_H

#include "client/calls/arrays.h"
#include "rpc/text.h"

Sink sink_handle(sparsed_handle *handle);
Sink sink_array(sparsed_output output);
Sink sink_text(const char **text);
Take take_array;

/* Room for a list that the client owns until its next one. NULL after a failure, which is recorded. */
void *listing_new(sparsed_client *client, const Sink *sink, size_t count, size_t item_size);

/* These keep the client's list of names, which must last until the reply. */
Sink sink_opened(sparsed_handle *handle, const char *name);
Sink sink_named(uint64_t object, const char *name);
Sink sink_ended(uint64_t object, const char *name); /* one of the two is given */

#endif
