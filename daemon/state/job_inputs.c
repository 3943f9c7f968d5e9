/* Digests of a job's inputs. */
#include "daemon/state/job_inputs.h"

#include <string.h>
#include <xxhash.h>

#include "dist/ops/digest.h"

static void add_number(uint64_t *digest, int64_t number)
{
    *digest = XXH3_64bits_withSeed(&number, sizeof number, *digest);
}

static void add_real(uint64_t *digest, double number)
{
    *digest = XXH3_64bits_withSeed(&number, sizeof number, *digest);
}

static void add_text(uint64_t *digest, const char *text)
{
    *digest = XXH3_64bits_withSeed(text, strlen(text) + 1, *digest);
}

/* Collective. It takes NULL. */
static Status add_vector(uint64_t *digest, const Vector *vector, Error *err)
{
    uint64_t entries = 0;
    Status status = vector ? vector_digest(vector, &entries, err) : STATUS_OK;

    add_number(digest, (int64_t)entries);
    return status;
}

Status job_input_digest(const Vector *vector, uint64_t *digest, Error *err)
{
    *digest = 0;
    return add_vector(digest, vector, err);
}

static Status add_matrix(uint64_t *digest, const Matrix *a, Error *err)
{
    Status status = matrix_digest(a, digest, err);

    add_number(digest, a->type);
    add_number(digest, a->pattern->row_layout->size);
    add_number(digest, a->pattern->column_layout->size);
    return status;
}

static Status add_options(uint64_t *digest, const SolverOptions *options, Operation operation, Error *err)
{
    const Vector *vectors[] = {options->null_space, options->near_null, options->coordinates};
    Status status = STATUS_OK;

    add_text(digest, options->method);
    add_text(digest, options->preconditioner);
    add_text(digest, options->parameters);
    add_number(digest, options->block_size > 1 ? options->block_size : 1);
    add_number(digest, operation);
    for (size_t i = 0; status == STATUS_OK && i < COUNT_OF(vectors); i++)
        status = add_vector(digest, vectors[i], err);
    /* Digests are stored with jobs, so one without fields must not depend on them. */
    if (status == STATUS_OK && options->fields)
        status = add_vector(digest, options->fields, err);
    return status;
}

static void add_tolerances(uint64_t *digest, const SolveOptions *options)
{
    add_real(digest, options->rtol);
    add_real(digest, options->atol);
    add_number(digest, options->max_iterations);
    add_number(digest, options->keep_preconditioner);
}

Status job_inputs_digest(const Matrix *a, const ValueSets *sets, const Vector *b, const Vector *guess,
                         const Solver *solver, const SolveOptions *options, JobInputs *out, Error *err)
{
    uint64_t *digests = out->digests;

    *out = (JobInputs){0};
    add_tolerances(&digests[INPUT_TOLERANCES], options);
    if (add_matrix(&digests[INPUT_MATRIX], a, err) != STATUS_OK
        || (sets && add_vector(&digests[INPUT_MATRIX], sets->values, err) != STATUS_OK)
        || add_vector(&digests[INPUT_B], b, err) != STATUS_OK
        || add_vector(&digests[INPUT_GUESS], guess, err) != STATUS_OK)
        return err->status;
    return add_options(&digests[INPUT_OPTIONS], solver_options(solver), options->operation, err);
}

const char *job_input_difference(JobInput input)
{
    static const char *const differences[INPUT_COUNT] = {
        [INPUT_MATRIX] = "another matrix, or other values in it",
        [INPUT_B] = "another right-hand side",
        [INPUT_GUESS] = "another initial guess",
        [INPUT_OPTIONS] = "other options",
        [INPUT_TOLERANCES] = "other tolerances",
    };

    return differences[input];
}
