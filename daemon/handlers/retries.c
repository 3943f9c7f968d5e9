/* Tells a retry from a key that is used again, and hands the retry its result. */
#include "daemon/handlers/retries.h"

#include <inttypes.h>
#include <string.h>

/* An input that the job has since overwritten with its own result is the same one. */
static void check_same_inputs(Request *request, const Job *job, const Job *retry)
{
    for (JobInput input = 0; input < INPUT_COUNT; input++) {
        bool overwritten = (input == INPUT_B && job->overwrites_b && retry->b == job->x)
                           || (input == INPUT_GUESS && job->overwrites_guess && job->x && retry->guess == job->x);

        if (!overwritten && job->inputs.digests[input] != retry->inputs.digests[input])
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
        job_write_outputs(&request->site->jobs, job,
                          (JobOutputs){wanted.solution == present.solution ? 0 : wanted.solution,
                                       wanted.best == present.best ? 0 : wanted.best});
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
