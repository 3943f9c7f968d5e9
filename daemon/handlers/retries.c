/* Tells a retry from a key that is used again, and hands the retry its result. */
#include "daemon/handlers/retries.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/handlers/results.h"

/* An input that the job has since overwritten with its own result is the same one. */
static bool is_own_result(Request *request, const Job *job, const Job *retry, JobInput input)
{
    bool overwrites = (input == INPUT_B && job->overwrites_b) || (input == INPUT_GUESS && job->overwrites_guess);
    const Vector *x = overwrites && job_is_done(job) ? job_solution(request, job) : NULL;
    uint64_t digest;

    return x && request_ok(request) && request_adopt(request, job_input_digest(x, &digest, request->err))
           && digest == retry->inputs.digests[input];
}

static void check_same_inputs(Request *request, const Job *job, const Job *retry)
{
    for (JobInput input = 0; input < INPUT_COUNT; input++) {
        if (job->inputs.digests[input] != retry->inputs.digests[input] && !is_own_result(request, job, retry, input))
            request_fail(request, STATUS_INVALID,
                         "the key \"%s\" belongs to job %" PRIu64 ", which has %s; use a new key, or forget that job",
                         job->view.key, job->view.id, job_input_difference(input));
    }
}

/* The output that an unfinished job has after a retry. It can write only one. */
static uint64_t output_after_retry(Request *request, const Job *job, uint64_t present, uint64_t wanted)
{
    if (wanted && wanted != present && object_get(request->registry, present))
        request_fail(request, STATUS_INVALID,
                     "the key \"%s\" belongs to job %" PRIu64 ", which is still to write another resident vector; "
                     "try again when it is done",
                     job->view.key, job->view.id);
    return wanted ? wanted : present;
}

static void serve_outputs(Request *request, Job *job, JobOutputs wanted)
{
    JobOutputs present = job->outputs;

    if (job_is_done(job)) {
        bool solved = job->outcome.status == STATUS_OK;
        uint64_t handle = solved ? wanted.solution : wanted.best;
        VectorObject *output = as_vector(object_get(request->registry, handle));
        Vector *x = output && handle != (solved ? present.solution : present.best) ? job_solution(request, job) : NULL;

        if (x)
            vector_object_set(output, vector_share(x));
        return;
    }
    wanted.solution = output_after_retry(request, job, present.solution, wanted.solution);
    wanted.best = output_after_retry(request, job, present.best, wanted.best);
    if (request_ok(request))
        job->outputs = wanted;
}

Job *accept_retry(Request *request, Job *job, const Job *retry)
{
    check_same_inputs(request, job, retry);
    if (request_ok(request))
        serve_outputs(request, job, retry->outputs);
    job->has_news = !job_is_done(job); /* its outputs may have changed */
    return request_ok(request) ? job : NULL;
}

Job *job_with_key(Request *request, const char *key)
{
    if (strlen(key) > WIRE_NAME_BYTES)
        request_fail(request, STATUS_LIMIT, "a job's key has at most %d bytes", WIRE_NAME_BYTES);
    FOR_EACH_JOB (job, &request->site->jobs)
        if (key[0] && job->owner == request->tenant && !strcmp(job->view.key, key))
            return job;
    return NULL;
}
