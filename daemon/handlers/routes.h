/* Where a command runs, and which objects must be there first. Routing happens in the catalog, and is repeated for as
 * long as the command waits for its ranks. */
#ifndef DAEMON_HANDLERS_ROUTES_H
#define DAEMON_HANDLERS_ROUTES_H

#include "daemon/handlers/request.h"

enum {
    ROUTE_NEEDS = 40 /* enough for one command, and for a batch of multiplies */
};

typedef struct {
    uint64_t handle;
    bool moves; /* the place must become its home; otherwise a copy will do */
} Need;

/* What a command that succeeds does to the claims on a matrix. */
typedef struct {
    enum {
        CLAIM_NONE,
        CLAIM_REPLACES,
        CLAIM_ADDS,
        CLAIM_OVERRIDES,
        CLAIM_SETTLES,
    } kind;
    uint64_t matrix;
    int32_t part;
} ClaimChange;

typedef struct {
    Place place;        /* empty for the catalog, which then asks the homes of `needs` for their descriptions */
    bool is_everywhere; /* all ranks must be free */
    size_t need_count;
    Need needs[ROUTE_NEEDS];

    bool creates;    /* an object, */
    int64_t bytes;   /* of about this size, */
    uint64_t target; /* for this one, if it is a solver or an upload */

    bool starts_job;
    bool is_spare; /* the place was chosen for its idleness, and the matrix's home would do too */
    uint64_t job;  /* that it resumes, collects, retries or has started */
    ClaimChange claim;
} Route;

typedef void Router(Request *request, Route *route);

Router describe_route, list_route, upload_begin_route, upload_finish_route, assembly_create_route, update_route;
Router combine_route, matrix_read_route, vector_create_route, vector_copy_route, axpby_route, dot_route;
Router solve_route, solver_create_route, job_collect_route, resume_route;
Router shipment_open_route, shipment_commit_route, vector_read_route;

/* Both take NULL. The first chooses the object's home. A vector may be lodging on fewer ranks than suit its size, and
 * for a command that `reduces` it then goes back. */
void route_to(Request *request, Route *route, const Object *subject, bool reduces);
void route_bring(Route *route, const Object *object, bool moves);

/* The record of a need, unless it is gone or at the route's place already. */
Record *route_missing(const Catalog *catalog, const Route *route, const Need *need);

#endif
