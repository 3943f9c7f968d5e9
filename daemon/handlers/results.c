/* Delivers the outcomes of jobs: to a solve that has waited, and to a client that collects. */
#include "daemon/handlers/results.h"

#include <inttypes.h>

#include "daemon/handlers/handlers.h"
#include "daemon/handlers/operands.h"
#include "daemon/handlers/tickets.h"

enum {
    SHELVED_RUN = 1 << 19 /* elements that are read between pauses */
};

void result_job(Request *request, const Job *job)
{
    Error ignored;

    if (request->envelope)
        request->starved |= job_describe_into(request->site->jobs.views, &job->view, &request->envelope->arena,
                                              request->result, &ignored)
                            != STATUS_OK;
}

Vector *job_solution(Request *request, const Job *job)
{
    Vector *x = NULL;

    if (!job->shelved || !request_ok(request))
        return job->x;

    StoreReader reader = {.group = request->group, .folder = request->replica->directory->paths.data};
    request_adopt(request, load_vector(&reader, job->shelved, &x, NULL, request->err));
    return request_hold(request, x);
}

/* Straight from disk, so that it can be collected however full the budget is. */
static void deliver_shelved(Request *request, const Job *job, const Sparsed__Array *array, int64_t first)
{
    const char *folder = request->replica->directory->paths.data;
    size_t size = scalar_size(job->view.type);
    Status status = STATUS_OK;

    range_check_size(request, job->view.rows * job->view.columns, first, array->count);

    char *data = array_output(request, array, job->view.type, "x");
    if (!request_ok(request))
        return;
    for (int64_t done = 0; request->envelope && status == STATUS_OK && done < array->count; done += SHELVED_RUN) {
        status = read_saved_vector(folder, job->shelved, first + done,
                                   array->count - done < SHELVED_RUN ? array->count - done : SHELVED_RUN,
                                   data + (size_t)done * size, request->err);
        device_give_way(request->group->device);
    }
    if (request_agree(request, status) && array->buffer)
        cargo_to_device(request->group->device, cargo_find(request->cargo, array));
}

static void deliver_solution(Request *request, const Job *job, const Sparsed__Operand *x, int64_t first)
{
    const Sparsed__Array *array = operand_array(x);

    if (job->shelved && array) {
        deliver_shelved(request, job, array, first);
        return;
    }

    Vector *solution = job_solution(request, job);
    if (!solution && job->has_report)
        request_fail(request, STATUS_INVALID, "the solution of job %" PRIu64 " went to a resident vector",
                     job->view.id);
    else if (solution && array)
        array_deliver(request, array, solution, first, "x");
    else if (solution)
        operand_deliver(request, x, solution, "x");
}

static void describe_outcome(Request *request, const Job *job)
{
    Envelope *envelope = request->envelope;

    if (!request_ok(request))
        return;
    result_job(request, job);
    if (envelope && job->has_report) {
        request->result->report =
            job->report ? arena_unpack(&envelope->arena, &sparsed__report__descriptor, job->report, job->report_size)
                        : NULL;
        request->starved |= !request->result->report;
    }
}

/* The request ends as the job did, and keeps its result all the same. `x` may be NULL. A resident one is written last,
 * when the reply can no longer fail. */
static void deliver_outcome(Request *request, const Job *job, const Sparsed__Operand *x)
{
    bool resident = operand_is_resident(x);

    if (x && !resident)
        deliver_solution(request, job, x, 0);
    describe_outcome(request, job);
    if (resident
        && request_agree(request, request->starved ? fail(request->err, STATUS_NO_MEMORY, "no memory for the reply")
                                                   : STATUS_OK))
        deliver_solution(request, job, x, 0);
    if (job->outcome.status != STATUS_OK)
        request_fail(request, job->outcome.status, "%s", job->outcome.message);
}

/* A failure replaces nothing: a resident x takes only a solution. */
static const Sparsed__Operand *unless_it_would_replace(const Job *job, const Sparsed__Operand *x)
{
    return job->outcome.status != STATUS_OK && operand_is_resident(x) ? NULL : x;
}

void solve_resume(Request *request)
{
    const Sparsed__Solve *command = request->command->solve;
    const Job *job = job_get(&request->site->jobs, request->resumed);
    bool wants_best = command->best && job->outcome.status != STATUS_OK;
    deliver_outcome(request, job, wants_best ? command->best : unless_it_would_replace(job, command->x));
}

void job_collect_run(Request *request)
{
    const Sparsed__JobCollect *command = request->command->job_collect;
    const Job *job = job_get(&request->site->jobs, command->job);

    if (!job_is_done(job))
        request_fail(request, STATUS_INVALID, "job %" PRIu64 " is not done; poll it first", command->job);
    if (command->ship && job->x)
        shipment_offer_vector(request, operand_array(command->x), job->x, command->first, "x");
    if (!request_ok(request) || command->ship)
        return;

    const Sparsed__Operand *x = command->best ? command->x : unless_it_would_replace(job, command->x);
    if (!command->first)
        deliver_outcome(request, job, x);
    else if (x)
        deliver_solution(request, job, x, command->first);
}

void job_forget_run(Request *request)
{
    JobRecord *job = request_job(request, request->command->job_forget->job);

    if (job)
        roster_drop(&request->replica->roster, job);
}
