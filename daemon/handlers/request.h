/* One command while it runs, on the ranks of a group or in the catalog, and the tools of its handler. "Rank 0" is the
 * group's leader here.
 *
 * A request fails on all ranks or on none. After a failure every function here does nothing and gives NULL, so a
 * handler gathers its operands straight through and tests request_ok() once. */
#ifndef DAEMON_HANDLERS_REQUEST_H
#define DAEMON_HANDLERS_REQUEST_H

#include "daemon/handlers/cargo.h"
#include "daemon/objects/matrix.h"
#include "daemon/objects/vector.h"
#include "daemon/state/replica.h"

enum {
    REQUEST_TEMPORARIES = 8
};

typedef struct {
    Replica *replica;
    Site *site; /* NULL in the catalog */
    Registry *registry;
    Group *group;
    const Caller *caller;
    Tenant *tenant;
    const Sparsed__Command *command;
    Cargo *cargo;
    Envelope *envelope;      /* NULL except on rank 0 */
    Sparsed__Result *result; /* only rank 0's is sent */
    uint64_t resumed;        /* the id of the wait that has ended */
    Wait wait;               /* a handler sets it to be resumed later */
    Error *err;
    Status status;

    bool starved;          /* rank 0 had no memory for a part of the result */
    uint64_t first_handle; /* objects from this one on are the command's own, and go if it fails */
    size_t temporary_count;
    Vector *temporaries[REQUEST_TEMPORARIES];
    Sparsed__Result unsent; /* what `result` points to on the other ranks */
} Request;

static inline bool request_ok(const Request *request)
{
    return request->status == STATUS_OK;
}

/* Only for a condition that is the same on every rank. */
__attribute__((format(printf, 3, 4))) void request_fail(Request *request, Status status, const char *format, ...);
/* Takes over the status of a collective call that wrote to request->err; or first agrees on a local one. */
bool request_adopt(Request *request, Status status);
bool request_agree(Request *request, Status status);

/* An object of one of `kinds`. What the caller may not see does not exist. These are collective, since they bring its
 * values up to date with its parts. */
Object *request_read(Request *request, uint64_t handle, unsigned kinds);
Object *request_write(Request *request, uint64_t handle, unsigned kinds);
MatrixObject *matrix_to_read(Request *request, uint64_t handle);
MatrixObject *matrix_to_write(Request *request, uint64_t handle);
VectorObject *vector_to_read(Request *request, uint64_t handle);
VectorObject *vector_to_write(Request *request, uint64_t handle);
/* The matrix of a solver, or a matrix itself. It takes NULL. */
MatrixObject *matrix_of_system(Request *request, Object *system);

/* As request_read() and request_write(), but its values may be out of date: to describe it, and to update a part. */
Object *request_find(Request *request, uint64_t handle, unsigned kinds);
Object *request_update(Request *request, uint64_t handle, unsigned kinds);

/* In the catalog. A job that the caller may see. */
JobRecord *request_job(Request *request, uint64_t id);

/* Collective. A new object of the caller's, whose handle goes in the result. */
Object *request_create(Request *request, const ObjectType *type);
/* Keeps a vector, which may be NULL, until the handler returns. */
Vector *request_hold(Request *request, Vector *vector);

/* Memory for the result. NULL on the other ranks, and when it runs out, which fails the request at its end. */
void *result_alloc(Request *request, size_t bytes);
void *result_message(Request *request, const ProtobufCMessageDescriptor *descriptor);
void result_numbers(Request *request, const Number *numbers, size_t count);
char *result_text(Request *request, const char *text);

#endif
