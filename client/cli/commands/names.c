/* The commands that keep, change and remove named objects. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "client/cli/commands/commands.h"
#include "client/cli/operands/fingerprint.h"
#include "client/cli/results/results.h"

static const char *bare_name(const Invocation *invocation)
{
    const char *name = invocation->arguments.operands[0];

    return name + (name[0] == '@');
}

/* A named operand is copied, so that it keeps its own name. */
static Status send_copy(Invocation *invocation, Operands *operands, Operand *operand, sparsed_handle *handle)
{
    sparsed_matrix a = {0};
    sparsed_vector vector = {0};

    if (!operand->is_vector && !operand->is_named)
        operand->fingerprint = operand_fingerprint(operand);

    Status status = operand->is_vector ? operand_fetch(operands, operand) : operand_send(operands, operand, &a);

    if (status == STATUS_OK && operand->is_vector)
        status = invocation_check(invocation, sparsed_vector_from(invocation->client, operand_array(operand),
                                                                  (int32_t)operand->cols, &vector));
    else if (status == STATUS_OK && operand->is_named && a.handle.id == operand->handle.id)
        status = invocation_check(invocation, sparsed_matrix_copy(invocation->client, SPARSED_OP_NONE, a, NULL, &a));
    *handle = operand->is_vector ? vector.handle : a.handle;
    return status;
}

Status run_put(Invocation *invocation, Operands *operands)
{
    Role role = option_text(invocation, OPTION_VECTOR) ? ROLE_VECTOR : ROLE_MATRIX;
    Operand *operand = NULL;
    sparsed_handle handle;
    sparsed_info info;
    Status status = operand_open(operands, invocation->arguments.operands[1], role, -1, &operand);

    if (status != STATUS_OK || (status = operands_settle(operands, false))
        || (status = send_copy(invocation, operands, operand, &handle))
        || (status = invocation_check(invocation, sparsed_name(invocation->client, handle, bare_name(invocation)))))
        return status;
    if (!invocation_endpoint(invocation))
        remark("there is no endpoint, so '%s' ends now with this command's private daemon", bare_name(invocation));
    return summarise(invocation, handle, bare_name(invocation), &info);
}

Status run_get(Invocation *invocation, Operands *operands)
{
    Operand *object = NULL;
    sparsed_info info;
    Status status = operand_open_named(operands, bare_name(invocation), &object);

    if (status != STATUS_OK)
        return status;
    if (!object->is_vector)
        return deliver_matrix(invocation, (sparsed_matrix){object->handle});
    if (option_text(invocation, OPTION_ROWS))
        return fail(&invocation->error, STATUS_INVALID, "--rows is for matrices, and '%s' is a vector", object->text);
    if ((status = summarise(invocation, object->handle, object->text, &info))
        || (status = operand_fetch(operands, object)))
        return status;
    return deliver_vectors(invocation, sparsed_output_of(info.type, object->values, object->count), info.rows,
                           info.cols);
}

static Status open_named_matrix(Invocation *invocation, Operands *operands, Operand **matrix)
{
    Status status = operand_open_named(operands, bare_name(invocation), matrix);

    if (status == STATUS_OK && (*matrix)->is_vector)
        return fail(&invocation->error, STATUS_INVALID, "'%s' is a vector, not a matrix", bare_name(invocation));
    return status;
}

static sparsed_status apply_values(Invocation *invocation, sparsed_matrix a, Operand *values)
{
    sparsed_update_options options = {.size = sizeof options, .add = option_text(invocation, OPTION_ADD)};
    sparsed_pattern pattern = operand_pattern_from_one(values);

    if (values->is_vector)
        return sparsed_matrix_update(invocation->client, a, operand_array(values), &options);
    return (values->is_csr ? sparsed_matrix_update_csr : sparsed_matrix_update_coo)(invocation->client, a, &pattern,
                                                                                    operand_array(values), &options);
}

Status run_update(Invocation *invocation, Operands *operands)
{
    Operand *matrix = NULL, *values = NULL;
    sparsed_info info;
    Status status = open_named_matrix(invocation, operands, &matrix);

    if (status != STATUS_OK
        || (status = operand_open_values(operands, invocation->arguments.operands[1], matrix, false, &values)))
        return status;
    if (option_text(invocation, OPTION_ADD))
        values->unit = UNIT_WHOLE;
    if ((status = operands_settle(operands, true))
        || (status = invocation_check(invocation, apply_values(invocation, (sparsed_matrix){matrix->handle}, values))))
        return status;
    return summarise(invocation, matrix->handle, matrix->text, &info);
}

/* Turns a file's row numbers into indices from 0, in place. */
static Status open_row_list(Invocation *invocation, Operands *operands, const Operand *matrix, sparsed_array *list)
{
    Operand *rows = NULL;
    Status status = operand_open(operands, option_text(invocation, OPTION_ZERO_ROWS), ROLE_ROWS, -1, &rows);
    sparsed_output indices;

    operands->type = SCALAR_F64; /* as wide as an index */
    if (status != STATUS_OK || (status = operand_fetch(operands, rows))
        || (status = operands_reserve_result(operands, rows->count, &indices)))
        return status;
    for (int64_t i = 0; i < rows->count; i++) {
        Number row = operand_value(rows, i);

        if (row.re < 1 || row.re > (double)matrix->rows || row.re != floor(row.re) || row.im != 0)
            return fail(&invocation->error, STATUS_INVALID, "%s: %g is no row number from 1 to %" PRId64, rows->text,
                        row.re, matrix->rows);
        ((int64_t *)indices.data)[i] = (int64_t)row.re - 1;
    }
    *list = sparsed_i64(indices.data, rows->count);
    return STATUS_OK;
}

static sparsed_status apply_changes(Invocation *invocation, sparsed_matrix a, const Operand *left, const Operand *right,
                                    sparsed_array rows)
{
    sparsed_client *client = invocation->client;
    sparsed_storage storage = storage_options(invocation);
    sparsed_status status = SPARSED_OK;

    if (option_text(invocation, OPTION_SCALE) || left->text || right->text)
        status = sparsed_matrix_scale(client, a, option_factor(invocation, OPTION_SCALE), operand_array(left),
                                      operand_array(right));
    if (status == SPARSED_OK && option_text(invocation, OPTION_SHIFT))
        status = sparsed_matrix_shift(client, a, option_factor(invocation, OPTION_SHIFT));
    if (status == SPARSED_OK && option_text(invocation, OPTION_ZERO_ROWS))
        status = sparsed_matrix_zero_rows(client, a, rows, option_factor(invocation, OPTION_DIAGONAL));
    if (status == SPARSED_OK && has_storage_options(invocation))
        status = sparsed_matrix_convert(client, a, &storage);
    if (status == SPARSED_OK && option_text(invocation, OPTION_DROP_PLAN))
        status = sparsed_matrix_drop_plan(client, a);
    return status;
}

Status run_modify(Invocation *invocation, Operands *operands)
{
    Operand *matrix = NULL, *left = NULL, *right = NULL;
    sparsed_array rows;
    sparsed_info info;
    Status status = open_named_matrix(invocation, operands, &matrix);

    if (status != STATUS_OK
        || (status = operand_open(operands, option_text(invocation, OPTION_LEFT), ROLE_VECTOR, matrix->rows, &left))
        || (status = operand_open(operands, option_text(invocation, OPTION_RIGHT), ROLE_VECTOR, matrix->cols, &right)))
        return status;
    left->unit = right->unit = UNIT_ELEMENT;
    if ((status = operands_settle(operands, true)) || (status = open_row_list(invocation, operands, matrix, &rows))
        || (status = invocation_check(invocation,
                                      apply_changes(invocation, (sparsed_matrix){matrix->handle}, left, right, rows))))
        return status;
    return summarise(invocation, matrix->handle, matrix->text, &info);
}

Status run_ls(Invocation *invocation, Operands *operands)
{
    const sparsed_info *objects = NULL;
    size_t count = 0;
    Status status = invocation_connect(invocation);

    (void)operands;
    if (status != STATUS_OK
        || (status = invocation_check(invocation, sparsed_list(invocation->client, &objects, &count))))
        return status;

    json_t *list = json_array();

    say(invocation, "%-24s %-8s %11s %11s %12s %-5s %10s\n", "NAME", "KIND", "ROWS", "COLS", "NONZEROS", "TYPE",
        "MEMORY");
    for (const sparsed_info *info = objects; info < objects + count; info++) {
        json_t *fields = json_object();

        set_object_fields(fields, info);
        say(invocation, "%-24s %-8s %11" PRId64 " %11" PRId64 " %12" PRId64 " %-5s %10s%s", info->name,
            kind_name(info->kind), info->rows, info->cols, info->nnz, scalar_name((ScalarType)info->type),
            size_text((double)info->bytes).text, info->shared ? "  shared" : "");
        for (int64_t i = 0; i < info->shared_with_count; i++)
            say(invocation, "%s %s", i ? "," : " with",
                strcmp(info->shared_with[i], "*") ? info->shared_with[i] : "everyone");
        say(invocation, "\n");
        json_array_append_new(list, fields);
    }
    json_object_set_new(invocation->result, "objects", list);
    return STATUS_OK;
}

Status run_rm(Invocation *invocation, Operands *operands)
{
    Status status = invocation_connect(invocation);

    (void)operands;
    set_text(invocation->result, "name", bare_name(invocation));
    return status == STATUS_OK ? invocation_check(invocation, sparsed_remove(invocation->client, bare_name(invocation)))
                               : status;
}

Status run_share(Invocation *invocation, Operands *operands)
{
    const char *tenant = invocation->arguments.operands[1];
    Operand *matrix = NULL;
    Status status = open_named_matrix(invocation, operands, &matrix);

    if (status != STATUS_OK)
        return status;
    set_text(invocation->result, "name", bare_name(invocation));
    set_text(invocation->result, "tenant", tenant);
    status = invocation_check(invocation, sparsed_share(invocation->client, (sparsed_matrix){matrix->handle}, tenant,
                                                        !option_text(invocation, OPTION_WITHDRAW)));
    if (sparsed_share_warning(invocation->client)[0]) {
        set_text(invocation->result, "warning", sparsed_share_warning(invocation->client));
        remark("%s", sparsed_share_warning(invocation->client));
    }
    return status;
}
