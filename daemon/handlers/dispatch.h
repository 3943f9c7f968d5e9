/* Running a command: finding its handler, and undoing what a failed one has made. */
#ifndef DAEMON_HANDLERS_DISPATCH_H
#define DAEMON_HANDLERS_DISPATCH_H

#include "daemon/handlers/handlers.h"
#include "daemon/handlers/routes.h"

enum {
    ADMINISTRATOR = 1 << 0, /* nobody else may send it */
    ALONE = 1 << 1,         /* it must be the only command of its request */
    ONCE = 1 << 2,          /* it cannot be tried again after memory has been freed */
    WRITES = 1 << 3,        /* it changes its subject */
    REDUCES = 1 << 4,       /* its bits depend on how many ranks hold a vector */
    GROWS = 1 << 5,         /* it leaves its tenant with more memory than before */
};

enum {
    HANDLES_PER_COMMAND = 2 /* a matrix and its partition */
};

/* A command runs where its subject is: the object in its first field, which is of one of the kinds in `subject`. A
 * `route` decides for those that are less simple. With neither, it runs in the catalog. */
typedef struct {
    Handler *run, *resume;
    Router *route;
    unsigned subject;
    unsigned flags;
} HandlerRow;

/* NULL for a command that the ranks do not run. */
const HandlerRow *handler_row(Sparsed__Command__KindCase kind);

/* Takes a request with its replica, site, caller, command, cargo, envelope, `resumed` and `err`, and fills the rest.
 * `first_handle` is for the objects that it makes, and is ignored in the catalog. */
void request_begin(Request *request, uint64_t first_handle);

/* In the catalog. Checks the access to all that the command names, and says where it runs. */
void request_route(Request *request, Route *route);

/* Collective. The outcome is left in the envelope. */
Status request_run(Request *request);
/* Collective. Either all succeed, or all fail and leave their envelopes untouched. */
Status request_run_multiplies(Request *requests, size_t count);

#endif
