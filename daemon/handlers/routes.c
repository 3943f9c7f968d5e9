/* Matrices stay at home and are copied, while vectors and solvers go to their matrix. */
#include "daemon/handlers/routes.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/objects/upload.h"
#include "daemon/state/placement.h"

#define MATRIX KINDS(OBJECT_MATRIX)
#define VECTOR KINDS(OBJECT_VECTOR)

void route_bring(Route *route, const Object *object, bool moves)
{
    Need *need = route->needs, *end = need + route->need_count;

    if (!object)
        return;
    while (need < end && need->handle != object->handle)
        need++;
    route->need_count += need == end;
    *need = (Need){object->handle, moves || (need < end && need->moves)};
}

Record *route_missing(const Catalog *catalog, const Route *route, const Need *need)
{
    Record *record = record_get(catalog, need->handle);

    if (!record)
        return NULL;
    return (need->moves ? place_equal(record->home, route->place) : record_is_at(record, route->place)) ? NULL : record;
}

static LastUse *last_use(const Request *request)
{
    return &request->tenant->last_uses[request->caller->session % REMEMBERED_CLIENTS];
}

static void note_use(const Request *request, Place home)
{
    *last_use(request) = (LastUse){request->caller->session, home};
    request->tenant->last_place = home;
}

void route_to(Request *request, Route *route, const Object *subject, bool reduces)
{
    const Record *record = as_record(subject);

    if (!record)
        return;

    int count = placement_size_of(request->replica, &record->summary);
    route->place = reduces && record->summary.kind == OBJECT_VECTOR && record->home.count < count
                       ? placement_choose(request->replica, count, record->summary.bytes)
                       : record->home;
    route_bring(route, subject, true);
    if (record->summary.kind == OBJECT_MATRIX)
        note_use(request, record->home);
}

static void route_new_matrix(Request *request, Route *route, const Sparsed__Shape *shape, int64_t bytes)
{
    int64_t size = !shape ? 0 : shape->rows > shape->cols ? shape->rows : shape->cols;

    route->creates = true;
    route->bytes = bytes;
    route->place = placement_choose(request->replica, placement_size(request->replica, size), bytes);
    note_use(request, route->place);
}

/* It is likely to be used with the matrix that its client used last, or else its owner. */
static void route_new_vector(Request *request, Route *route, int64_t rows, int64_t columns)
{
    const LastUse *own = last_use(request);
    Place last = own->session == request->caller->session ? own->place : request->tenant->last_place;
    int count = placement_size(request->replica, rows);
    double bytes = (double)rows * (double)(columns ? columns : 1) * sizeof(double);

    route->creates = true;
    route->bytes = bytes > 0 && bytes < 0x1p50 ? (int64_t)bytes : 0;
    route->place = last.count == count && placement_fits(request->replica, last, route->bytes)
                       ? last
                       : placement_choose(request->replica, count, route->bytes);
}

/* The matrix of a solver, or a matrix itself. It takes NULL. */
static Record *matrix_behind(Request *request, const Object *system)
{
    Record *a = object_as(system, OBJECT_SOLVER) ? record_matrix(system) : as_record(system);

    if (system && (!a || !object_is_readable(&a->base, request->caller)))
        request_fail(request, STATUS_NOT_FOUND, "the solver's matrix is gone, or is no longer shared with you");
    return request_ok(request) ? a : NULL;
}

/* A solver's home follows that of its matrix. */
static void bring_system(Route *route, const Object *system, const Record *a)
{
    route_bring(route, &a->base, false);
    if (system != &a->base)
        route_bring(route, system, place_equal(route->place, a->home));
}

void describe_route(Request *request, Route *route)
{
    const Object *object = request_read(request, request->command->describe->handle, NAMEABLE);

    route_bring(route, object, false);
    route_bring(route, (const Object *)record_matrix(object), false);
}

void list_route(Request *request, Route *route)
{
    (void)request;
    route->is_everywhere = true;
}

void upload_begin_route(Request *request, Route *route)
{
    const Sparsed__UploadBegin *command = request->command->upload_begin;
    const Sparsed__Shape *shape = command->shape;
    bool has_values = command->purpose == PURPOSE(VALUES) || command->purpose == PURPOSE(ENTRIES);

    route->creates = true;
    route->target = command->target;
    if (command->for_solve && has_values) {
        const Object *system = request_read(request, command->target, MATRIX | KINDS(OBJECT_SOLVER));
        const Record *a = matrix_behind(request, system);

        if (a) {
            route->place = a->home;
            route->target = a->base.handle;
            bring_system(route, system, a);
        }
    } else if (command->purpose == PURPOSE(MATRIX) || command->for_solve) {
        route->target = 0;
        route_new_matrix(request, route, shape, upload_bytes(command->entries));
    } else if (command->purpose == PURPOSE(VECTOR) && !command->target) {
        route_new_vector(request, route, shape ? shape->rows : 0, shape ? shape->cols : 0);
    } else {
        unsigned kinds = command->purpose == PURPOSE(PART)      ? MATRIX | KINDS(OBJECT_ASSEMBLY)
                         : command->purpose == PURPOSE(VALUES)  ? MATRIX | VECTOR
                         : command->purpose == PURPOSE(ENTRIES) ? MATRIX
                                                                : VECTOR;

        route_to(request, route, request_write(request, command->target, kinds), true);
    }
}

static void route_claim(Route *route, const Object *target, int32_t part, bool adds)
{
    if (object_as(target, OBJECT_MATRIX))
        route->claim = (ClaimChange){adds ? CLAIM_ADDS : CLAIM_REPLACES, target->handle, part};
}

void upload_finish_route(Request *request, Route *route)
{
    const Record *upload =
        as_record(request_write(request, request->command->upload_finish->handle, KINDS(OBJECT_UPLOAD)));

    if (!upload)
        return;

    /* If the target is gone, the handler says so. */
    const Object *target = object_get(request->registry, upload->target);
    route_to(request, route, &upload->base, false);
    route_bring(route, target && caller_sees(request->caller, target->owner->name) ? target : NULL, true);
    route->creates = !upload->target;
    if (upload->purpose == PURPOSE(VALUES) || upload->purpose == PURPOSE(ENTRIES))
        route_claim(route, target, upload->part, upload->adds);
}

void shipment_open_route(Request *request, Route *route)
{
    route->creates = true;
    route->target = request->command->shipment_open->target;
    route_to(request, route, request_write(request, route->target, KINDS(OBJECT_UPLOAD) | VECTOR), false);
}

/* If the target is gone, the handler says so. */
void shipment_commit_route(Request *request, Route *route)
{
    const Object *shipment = request_write(request, request->command->shipment_commit->handle, KINDS(OBJECT_SHIPMENT));

    route_to(request, route, shipment, false);
    route_bring(route, shipment ? object_get(request->registry, as_record(shipment)->target) : NULL, true);
}

void assembly_create_route(Request *request, Route *route)
{
    route_new_matrix(request, route, request->command->assembly_create, 0);
}

void update_route(Request *request, Route *route)
{
    const Sparsed__Update *command = request->command->update;
    const Object *target = request_write(request, command->target, MATRIX | VECTOR);

    route_to(request, route, target, true);
    route_claim(route, target, command->part, command->add);
}

/* It runs on the largest of its matrices' places, and in case of a tie where the result is. */
void combine_route(Request *request, Route *route)
{
    const Sparsed__Combine *command = request->command->combine;
    const Object *a = request_read(request, command->a, MATRIX);
    const Object *b =
        command->formula == SPARSED__COMBINE__FORMULA__FORMULA_COPY ? NULL : request_read(request, command->b, MATRIX);
    const Object *reused = command->reuse ? request_write(request, command->reuse, MATRIX) : NULL;
    const Object *operands[] = {reused, a, b};

    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (operands[i] && as_record(operands[i])->home.count > route->place.count)
            route->place = as_record(operands[i])->home;
        route_bring(route, operands[i], operands[i] == reused);
    }
    route->creates = !command->reuse;
    if (reused)
        route->claim = (ClaimChange){CLAIM_OVERRIDES, reused->handle, NO_PART};
}

void matrix_read_route(Request *request, Route *route)
{
    const Object *given = request_read(request, request->command->matrix_read->handle, MATRIX | KINDS(OBJECT_READER));

    route_to(request, route, given, false);
    route->creates = object_as(given, OBJECT_MATRIX) != NULL;
}

void vector_create_route(Request *request, Route *route)
{
    route_new_vector(request, route, request->command->vector_create->rows, request->command->vector_create->columns);
}

void vector_read_route(Request *request, Route *route)
{
    route_to(request, route, request_read(request, request->command->vector_read->vector, VECTOR), false);
    route->creates = request->command->vector_read->ship;
}

static void route_pair(Request *request, Route *route, uint64_t x, const Object *y, bool reduces)
{
    route_to(request, route, y, reduces);
    route_bring(route, request_read(request, x, VECTOR), true);
}

void vector_copy_route(Request *request, Route *route)
{
    const Sparsed__VectorPair *command = request->command->vector_copy;

    route_pair(request, route, command->x, request_write(request, command->y, VECTOR), false);
}

void axpby_route(Request *request, Route *route)
{
    const Sparsed__Axpby *command = request->command->axpby;

    route_pair(request, route, command->x, request_write(request, command->y, VECTOR), false);
}

void dot_route(Request *request, Route *route)
{
    const Sparsed__VectorPair *command = request->command->dot;

    route_pair(request, route, command->x, request_read(request, command->y, VECTOR), true);
}

void solver_create_route(Request *request, Route *route)
{
    route->target = request->command->solver_create->matrix;
    route->creates = true;
    route_to(request, route, request_read(request, route->target, MATRIX), false);
}

static const JobRecord *job_with_same_key(Request *request, const Sparsed__Submit *submit)
{
    if (submit && submit->key[0])
        FOR_EACH_JOB_RECORD (job, &request->replica->roster)
            if (job->owner == request->tenant && !strcmp(job->view.key, submit->key))
                return job;
    return NULL;
}

/* Whether it must use the set-ups that earlier solves have left at home. */
static bool keeps_preconditioner(const Sparsed__Solve *command, const Object *system)
{
    return (command->tolerances && command->tolerances->keep_preconditioner)
           || as_record(system)->summary.keeps_preconditioner;
}

/* Resident vectors would have to chase the solves from copy to copy. */
static bool may_use_copy(Request *request, const Object *system)
{
    return cargo_list(request->cargo, request->command, false) && !request->cargo->vector_count
           && !keeps_preconditioner(request->command->solve, system);
}

void solve_route(Request *request, Route *route)
{
    const Sparsed__Solve *command = request->command->solve;
    const Sparsed__SolveValues *values = command->values;
    const Object *system = request_read(request, command->handle, MATRIX | KINDS(OBJECT_SOLVER));
    const Record *a = matrix_behind(request, system);
    bool has_upload =
        values && values->upload && !values->values && !values->part && !values->fingerprint && values->sets <= 1;
    const Record *upload = has_upload ? as_record(request_write(request, values->upload, KINDS(OBJECT_UPLOAD))) : NULL;
    const JobRecord *earlier = job_with_same_key(request, command->submit);

    if (!a || !request_ok(request))
        return;
    if (upload && earlier && !place_equal(upload->home, earlier->place) && upload->target == a->base.handle)
        request_fail(request, STATUS_INVALID,
                     "the key \"%s\" belongs to job %" PRIu64
                     ", which has another matrix; use a new key, or forget that job",
                     earlier->view.key, earlier->view.id);
    route->is_spare = !upload && !earlier && may_use_copy(request, system);
    route->place = upload            ? upload->home
                   : earlier         ? earlier->place
                   : route->is_spare ? placement_for_solve(request->replica, a)
                                     : a->home;
    if (upload && upload->target != a->base.handle)
        request_fail(request, STATUS_INVALID, "the upload was not begun for a solve with this matrix");
    route->is_spare &= !place_equal(route->place, a->home);
    route->starts_job = !earlier;
    route->job = earlier ? earlier->view.id : 0;
    route->claim = (ClaimChange){CLAIM_SETTLES, a->base.handle,
                                 upload   ? upload->part
                                 : values ? values->part
                                          : NO_PART};
    note_use(request, a->home);
    bring_system(route, system, a);
}

static void route_to_job(Route *route, const JobRecord *job)
{
    if (job) {
        route->place = job->place;
        route->job = job->view.id;
    }
}

void job_collect_route(Request *request, Route *route)
{
    route_to_job(route, request_job(request, request->command->job_collect->job));
    route->creates = request->command->job_collect->ship;
}

void resume_route(Request *request, Route *route)
{
    Wait wait = request->envelope->wait;
    const JobRecord *job = wait.kind == WAIT_JOB ? roster_get(&request->replica->roster, wait.id) : NULL;

    if (wait.kind == WAIT_JOB && !job)
        request_fail(request, STATUS_CANCELLED, "the solve's job was forgotten");
    route->place = wait.place;
    route_to_job(route, job);
    /* The matrix that is being partitioned. */
    route_bring(route, wait.kind == WAIT_MOMENT ? object_get(request->registry, request->result->handle) : NULL, true);
}
