/* One command while the ranks run it, and the tools of its handler.
 *
 * A request fails on all ranks or on none. After a failure every function here does nothing and gives NULL, so a
 * handler gathers its operands straight through and tests request_ok() once. */
#ifndef DAEMON_REQUEST_H
#define DAEMON_REQUEST_H

#include "daemon/registry.h"
#include "daemon/requests.h"

enum {
    REQUEST_TEMPORARIES = 8
};

struct Request {
    Engine *engine;
    Context *context;
    const Caller *caller;
    Tenant *tenant;
    const Sparsed__Command *command;
    Task *task;              /* on rank 0 */
    Sparsed__Result *result; /* only rank 0's is sent */
    uint64_t resumed;        /* the id of the wait that has ended */
    Wait wait;
    Error *err;
    Status status;

    bool starved; /* rank 0 had no memory for a part of the result */
    uint64_t first_handle;
    size_t temporary_count;
    Vector *temporaries[REQUEST_TEMPORARIES];
    Sparsed__Result unsent;
};

/* For the engine. `resumed` is zero the first time. The objects that a failed command has made are destroyed. */
void request_begin(Request *request, Engine *engine, const Caller *caller, const Sparsed__Command *command, Task *task,
                   Error *err);
Status request_run(Request *request, uint64_t resumed);
Status request_run_multiplies(Request *requests, size_t count);

static inline bool request_ok(const Request *request)
{
    return request->status == STATUS_OK;
}

/* Only for a condition that is the same on every rank. */
__attribute__((format(printf, 3, 4))) void request_fail(Request *request, Status status, const char *format, ...);
/* Takes over the status of a collective call that wrote to request->err; or first agrees on a local one. */
bool request_adopt(Request *request, Status status);
bool request_agree(Request *request, Status status);

/* An object of one of `kinds`. What the caller may not see does not exist. */
Object *request_read(Request *request, uint64_t handle, unsigned kinds);
Object *request_write(Request *request, uint64_t handle, unsigned kinds);
/* Collective. A new object of the caller's, whose handle goes in the result. */
Object *request_create(Request *request, ObjectKind kind);
/* Keeps a vector, which may be NULL, until the handler returns. */
Vector *request_hold(Request *request, Vector *vector);

/* Memory for the result. NULL on the other ranks, and when it runs out, which fails the request at its end. */
void *result_alloc(Request *request, size_t bytes);
void *result_message(Request *request, const ProtobufCMessageDescriptor *descriptor);
void result_numbers(Request *request, const Number *numbers, size_t count);
char *result_text(Request *request, const char *text);

/* multiply.c. Whether a task is a plain multiply that can run in a batch with the given ones, on rank 0. */
bool multiply_can_join(Task *const *batch, size_t count, const Task *task);
void multiply_together(Request *requests, size_t count);

/* storage.c. The second is collective: it starts METIS, and makes the request wait until `object` has the partition. */
StorageChoice storage_read(const Sparsed__Storage *storage);
Object *partition_start(Request *request, const Matrix *matrix, const Object *object);

#endif
