/* Running a command: finding its handler, and undoing what a failed one has made. */
#ifndef DAEMON_HANDLERS_DISPATCH_H
#define DAEMON_HANDLERS_DISPATCH_H

#include "daemon/handlers/handlers.h"

enum {
    ADMINISTRATOR = 1 << 0, /* nobody else may send it */
    ALONE = 1 << 1,         /* it must be the only command of its request */
    ONCE = 1 << 2,          /* it cannot be tried again after memory has been freed */
};

typedef struct {
    Handler *run, *resume;
    unsigned flags;
} HandlerRow;

/* NULL for a command that the ranks do not run. */
const HandlerRow *handler_row(Sparsed__Command__KindCase kind);

/* `envelope` is NULL except on rank 0. */
void request_begin(Request *request, Replica *replica, const Caller *caller, const Sparsed__Command *command,
                   Envelope *envelope, Error *err);
/* Collective. `resumed` is the id of the wait that has ended, or zero the first time. The outcome is left in the
 * envelope. */
Status request_run(Request *request, uint64_t resumed);
/* Collective. Either all succeed, or all fail and leave their envelopes untouched. */
Status request_run_multiplies(Request *requests, size_t count);

#endif
