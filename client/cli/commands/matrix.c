/* The commands that compute with matrices, or look at one. */
#include <inttypes.h>
#include <string.h>

#include "client/cli/commands/commands.h"
#include "client/cli/files/write.h"
#include "client/cli/pictures/spy.h"
#include "client/cli/results/results.h"

/* Sends all of the command's words as matrices. */
static Status send_matrices(Invocation *invocation, Operands *operands, sparsed_matrix matrices[OPERAND_LIMIT])
{
    int count = invocation->arguments.operand_count;
    Operand *operand = NULL;
    Status status = STATUS_OK;

    for (int i = 0; i < count && status == STATUS_OK; i++)
        status = operand_open(operands, invocation->arguments.operands[i], ROLE_MATRIX, -1, &operand);
    if (status == STATUS_OK)
        status = operands_settle(operands, false);
    for (int i = 0; i < count && status == STATUS_OK; i++)
        status = operand_send(operands, &operands->at[i], &matrices[i]);
    return status;
}

typedef sparsed_status Computation(Invocation *invocation, const sparsed_matrix *in,
                                   const sparsed_result_options *options, sparsed_matrix *out);

static Status compute_matrix(Invocation *invocation, Operands *operands, Computation *compute)
{
    const char *path = option_text(invocation, OPTION_OUT);
    sparsed_storage storage = storage_options(invocation);
    sparsed_result_options options = {.size = sizeof options, .storage = &storage};
    sparsed_matrix in[OPERAND_LIMIT] = {0}, out;
    Status status = path ? file_check_writable(path, true, &invocation->error) : STATUS_OK;

    if (status != STATUS_OK || (status = send_matrices(invocation, operands, in))
        || (status = invocation_check(invocation, compute(invocation, in, &options, &out))))
        return status;
    return deliver_matrix(invocation, out);
}

static sparsed_status product(Invocation *invocation, const sparsed_matrix *in, const sparsed_result_options *options,
                              sparsed_matrix *out)
{
    return sparsed_matrix_product(invocation->client, in[0], in[1], options, out);
}

static sparsed_status galerkin(Invocation *invocation, const sparsed_matrix *in, const sparsed_result_options *options,
                               sparsed_matrix *out)
{
    return sparsed_matrix_galerkin(invocation->client, in[0], in[1], options, out);
}

static sparsed_status sum(Invocation *invocation, const sparsed_matrix *in, const sparsed_result_options *options,
                          sparsed_matrix *out)
{
    return sparsed_matrix_sum(invocation->client, option_factor(invocation, OPTION_ALPHA), in[0],
                              option_factor(invocation, OPTION_BETA), in[1], options, out);
}

static sparsed_status transpose(Invocation *invocation, const sparsed_matrix *in, const sparsed_result_options *options,
                                sparsed_matrix *out)
{
    sparsed_operation operation = option_text(invocation, OPTION_OP)
                                      ? (sparsed_operation)option_number(invocation, OPTION_OP)
                                      : SPARSED_OP_TRANSPOSE;

    return sparsed_matrix_copy(invocation->client, operation, in[0], options, out);
}

static sparsed_status copy(Invocation *invocation, const sparsed_matrix *in, const sparsed_result_options *options,
                           sparsed_matrix *out)
{
    return sparsed_matrix_copy(invocation->client, SPARSED_OP_NONE, in[0], options, out);
}

Status run_matmul(Invocation *invocation, Operands *operands)
{
    return compute_matrix(invocation, operands, product);
}

Status run_galerkin(Invocation *invocation, Operands *operands)
{
    return compute_matrix(invocation, operands, galerkin);
}

Status run_add(Invocation *invocation, Operands *operands)
{
    return compute_matrix(invocation, operands, sum);
}

Status run_transpose(Invocation *invocation, Operands *operands)
{
    return compute_matrix(invocation, operands, transpose);
}

Status run_copy(Invocation *invocation, Operands *operands)
{
    return compute_matrix(invocation, operands, copy);
}

static Status check_addend(Invocation *invocation, const Operand *x, const Operand *y)
{
    if (!y->text && option_text(invocation, OPTION_BETA))
        return fail(&invocation->error, STATUS_INVALID, "--beta is the factor of y, so it needs --y");
    if (y->text && y->cols != x->cols)
        return fail(&invocation->error, STATUS_INVALID, "%s has %" PRId64 " columns, but %s has %" PRId64, y->text,
                    y->cols, x->text, x->cols);
    return STATUS_OK;
}

Status run_spmv(Invocation *invocation, Operands *operands)
{
    sparsed_operation operation = (sparsed_operation)option_number(invocation, OPTION_OP);
    Operand *matrix = NULL, *x = NULL, *y = NULL;
    Status status = operand_open(operands, invocation->arguments.operands[0], ROLE_MATRIX, -1, &matrix);
    int64_t rows = operation ? matrix->cols : matrix->rows, cols = operation ? matrix->rows : matrix->cols;
    sparsed_output result;
    sparsed_matrix a;
    sparsed_info info;

    if (status != STATUS_OK
        || (status = operand_open(operands, option_text(invocation, OPTION_X), ROLE_VECTOR, cols, &x))
        || (status = operand_open(operands, option_text(invocation, OPTION_Y), ROLE_VECTOR, rows, &y))
        || (status = check_addend(invocation, x, y)) || (status = operands_settle(operands, false))
        || (status = operand_fetch(operands, y)) || (status = operand_send(operands, matrix, &a))
        || (status = summarise(invocation, a.handle, matrix->text, &info))
        || (status = operands_reserve_result(operands, rows * x->cols, &result)))
        return status;
    if (y->text)
        memcpy(result.data, y->values, y->count * scalar_size(y->type));

    sparsed_number beta = y->text ? option_factor(invocation, OPTION_BETA) : sparsed_real(0);

    status =
        invocation_check(invocation, sparsed_multiply_add(invocation->client, option_factor(invocation, OPTION_ALPHA),
                                                          operation, a, operand_array(x), beta, result));
    return status == STATUS_OK ? deliver_vectors(invocation, result, rows, x->cols) : status;
}

Status run_diagonal(Invocation *invocation, Operands *operands)
{
    sparsed_matrix a[OPERAND_LIMIT] = {0};
    sparsed_output diagonal;
    sparsed_info info;
    Status status = send_matrices(invocation, operands, a);

    if (status != STATUS_OK || (status = summarise(invocation, a->handle, operands->at->text, &info))
        || (status = operands_reserve_result(operands, info.rows < info.cols ? info.rows : info.cols, &diagonal))
        || (status = invocation_check(invocation, sparsed_matrix_diagonal(invocation->client, *a, diagonal))))
        return status;
    return deliver_vectors(invocation, diagonal, diagonal.count, 1);
}

static Status add_norms(Invocation *invocation, sparsed_matrix a)
{
    static const char *const keys[] = {"norm_frobenius", "norm_1", "norm_inf"};
    Status status = STATUS_OK;
    double norms[COUNT_OF(keys)] = {0};

    for (size_t i = 0; i < COUNT_OF(keys) && status == STATUS_OK; i++) {
        status = invocation_check(invocation, sparsed_matrix_norm(invocation->client, a, (sparsed_norm)i, &norms[i]));
        set_real(invocation->result, keys[i], norms[i]);
    }
    say(invocation, "norms: Frobenius %.6g, 1-norm %.6g, infinity norm %.6g\n", norms[0], norms[1], norms[2]);
    return status;
}

Status run_info(Invocation *invocation, Operands *operands)
{
    sparsed_matrix a[OPERAND_LIMIT] = {0};
    const char *diagnosis = NULL;
    sparsed_info info;
    Status status = send_matrices(invocation, operands, a);

    if (status != STATUS_OK || (status = summarise(invocation, a->handle, operands->at->text, &info)))
        return status;
    say(invocation, "memory: %s, of which the assembly plan takes %s; padding: %" PRId64 " entries\n",
        size_text((double)info.bytes).text, size_text((double)info.plan_bytes).text, info.padding);
    if (info.ranks_used > 1)
        say(invocation, "across ranks: %" PRId64 " nonzeros as %s, and a halo of %" PRId64 " values\n",
            info.offdiag_nnz, format_name((Format)info.offdiag_format), info.halo);
    if ((status = add_norms(invocation, *a))
        || (status = invocation_check(invocation, sparsed_diagnose(invocation->client, *a, &diagnosis))))
        return status;

    json_t *fields = json_pack("{s:o?}", "diagnosis", json_loads(diagnosis, 0, NULL));

    say_fields(invocation, fields);
    json_object_update(invocation->result, fields);
    json_decref(fields);
    return STATUS_OK;
}

static void mark_entry(void *pattern, int64_t row, int64_t col)
{
    spy_mark(pattern, row, col);
}

Status run_spy(Invocation *invocation, Operands *operands)
{
    const char *svg = option_text(invocation, OPTION_SVG);
    Operand *matrix = NULL;
    SpyPicture *pattern = NULL;
    Status status = operand_open(operands, invocation->arguments.operands[0], ROLE_MATRIX, -1, &matrix);

    if (status != STATUS_OK || (status = operand_fetch(operands, matrix))
        || (status = spy_create(matrix->rows, matrix->cols, &pattern, &invocation->error)))
        return status;
    operand_visit(matrix, mark_entry, pattern);
    set_integer(invocation->result, "rows", matrix->rows);
    set_integer(invocation->result, "cols", matrix->cols);
    set_integer(invocation->result, "entries", matrix->count);
    say(invocation, "%s: %" PRId64 " x %" PRId64 ", %" PRId64 " entries\n", matrix->text, matrix->rows, matrix->cols,
        matrix->count);
    if (svg)
        status = spy_write_svg(pattern, matrix->text, svg, &invocation->error);
    else
        spy_print(pattern, invocation->prose ? invocation->prose : stderr);
    spy_destroy(pattern);
    return status;
}
