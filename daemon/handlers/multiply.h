/* Running several clients' multiplies as one, with a column for each. */
#ifndef DAEMON_HANDLERS_MULTIPLY_H
#define DAEMON_HANDLERS_MULTIPLY_H

#include "daemon/handlers/request.h"

enum {
    BATCH_LIMIT = 16 /* multiplies that run as one */
};

/* On rank 0. Whether an envelope holds a plain multiply that can run together with those of the batch. */
bool multiply_can_join(Envelope *const *batch, size_t count, const Envelope *envelope);
/* Collective. */
void multiply_together(Request *requests, size_t count);

#endif
