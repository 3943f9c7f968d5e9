/* The commands that keep, change and remove named objects. */
#include <inttypes.h>
#include <math.h>

#include "client/cli/commands/commands.h"
#include "client/cli/results.h"

static const char *bare_name(const Session *session)
{
    const char *name = session->arguments.operands[0];

    return name + (name[0] == '@');
}

/* A named operand is copied, so that it keeps its own name. */
static Status send_copy(Session *session, Operands *operands, Operand *operand, sparsed_handle *handle)
{
    sparsed_matrix a = {0};
    sparsed_vector vector = {0};

    if (!operand->is_vector && !operand->is_named)
        operand->fingerprint = operand_fingerprint(operand);

    Status status = operand->is_vector ? operand_fetch(operands, operand) : operand_send(operands, operand, &a);

    if (status == STATUS_OK && operand->is_vector)
        status = session_check(
            session, sparsed_vector_from(session->client, operand_array(operand), (int32_t)operand->cols, &vector));
    else if (status == STATUS_OK && operand->is_named && a.handle.id == operand->handle.id)
        status = session_check(session, sparsed_matrix_copy(session->client, SPARSED_OP_NONE, a, NULL, &a));
    *handle = operand->is_vector ? vector.handle : a.handle;
    return status;
}

Status run_put(Session *session, Operands *operands)
{
    Role role = option_text(session, OPTION_VECTOR) ? ROLE_VECTOR : ROLE_MATRIX;
    Operand *operand = NULL;
    sparsed_handle handle;
    sparsed_info info;
    Status status = operand_open(operands, session->arguments.operands[1], role, -1, &operand);

    if (status != STATUS_OK || (status = operands_settle(operands, false))
        || (status = send_copy(session, operands, operand, &handle))
        || (status = session_check(session, sparsed_name(session->client, handle, bare_name(session)))))
        return status;
    if (!session_endpoint(session))
        remark("there is no endpoint, so '%s' ends now with this command's private daemon", bare_name(session));
    return summarise(session, handle, bare_name(session), &info);
}

Status run_get(Session *session, Operands *operands)
{
    Operand *object = NULL;
    sparsed_info info;
    Status status = operand_open_named(operands, bare_name(session), &object);

    if (status != STATUS_OK)
        return status;
    if (!object->is_vector)
        return deliver_matrix(session, (sparsed_matrix){object->handle});
    if (option_text(session, OPTION_ROWS))
        return fail(&session->error, STATUS_INVALID, "--rows is for matrices, and '%s' is a vector", object->text);
    if ((status = summarise(session, object->handle, object->text, &info))
        || (status = operand_fetch(operands, object)))
        return status;
    return deliver_vectors(session, sparsed_output_of(info.type, object->values, object->count), info.rows, info.cols);
}

static Status open_named_matrix(Session *session, Operands *operands, Operand **matrix)
{
    Status status = operand_open_named(operands, bare_name(session), matrix);

    if (status == STATUS_OK && (*matrix)->is_vector)
        return fail(&session->error, STATUS_INVALID, "'%s' is a vector, not a matrix", bare_name(session));
    return status;
}

static sparsed_status apply_values(Session *session, sparsed_matrix a, Operand *values)
{
    sparsed_update_options options = {.size = sizeof options, .add = option_text(session, OPTION_ADD)};
    sparsed_pattern pattern = operand_pattern_from_one(values);

    if (values->is_vector)
        return sparsed_matrix_update(session->client, a, operand_array(values), &options);
    return (values->is_csr ? sparsed_matrix_update_csr : sparsed_matrix_update_coo)(session->client, a, &pattern,
                                                                                    operand_array(values), &options);
}

Status run_update(Session *session, Operands *operands)
{
    Operand *matrix = NULL, *values = NULL;
    sparsed_info info;
    Status status = open_named_matrix(session, operands, &matrix);

    if (status != STATUS_OK
        || (status = operand_open_values(operands, session->arguments.operands[1], matrix, &values)))
        return status;
    if (option_text(session, OPTION_ADD))
        values->unit = UNIT_WHOLE;
    if ((status = operands_settle(operands, true))
        || (status = session_check(session, apply_values(session, (sparsed_matrix){matrix->handle}, values))))
        return status;
    return summarise(session, matrix->handle, matrix->text, &info);
}

/* Turns a file's row numbers into indices from 0, in place. */
static Status open_row_list(Session *session, Operands *operands, const Operand *matrix, sparsed_array *list)
{
    Operand *rows = NULL;
    Status status = operand_open(operands, option_text(session, OPTION_ZERO_ROWS), ROLE_VECTOR, -1, &rows);
    sparsed_output indices;

    operands->type = SCALAR_F64; /* as wide as an index */
    if (status != STATUS_OK || (status = operand_fetch(operands, rows))
        || (status = operands_reserve_result(operands, rows->count, &indices)))
        return status;
    for (int64_t i = 0; i < rows->count; i++) {
        Number row = operand_value(rows, i);

        if (row.re < 1 || row.re > (double)matrix->rows || row.re != floor(row.re) || row.im != 0)
            return fail(&session->error, STATUS_INVALID, "%s: %g is no row number from 1 to %" PRId64, rows->text,
                        row.re, matrix->rows);
        ((int64_t *)indices.data)[i] = (int64_t)row.re - 1;
    }
    *list = sparsed_i64(indices.data, rows->count);
    return STATUS_OK;
}

static sparsed_status apply_changes(Session *session, sparsed_matrix a, const Operand *left, const Operand *right,
                                    sparsed_array rows)
{
    sparsed_client *client = session->client;
    sparsed_storage storage = storage_options(session);
    sparsed_status status = SPARSED_OK;

    if (option_text(session, OPTION_SCALE) || left->text || right->text)
        status = sparsed_matrix_scale(client, a, option_factor(session, OPTION_SCALE), operand_array(left),
                                      operand_array(right));
    if (status == SPARSED_OK && option_text(session, OPTION_SHIFT))
        status = sparsed_matrix_shift(client, a, option_factor(session, OPTION_SHIFT));
    if (status == SPARSED_OK && option_text(session, OPTION_ZERO_ROWS))
        status = sparsed_matrix_zero_rows(client, a, rows, option_factor(session, OPTION_DIAGONAL));
    if (status == SPARSED_OK && has_storage_options(session))
        status = sparsed_matrix_convert(client, a, &storage);
    if (status == SPARSED_OK && option_text(session, OPTION_DROP_PLAN))
        status = sparsed_matrix_drop_plan(client, a);
    return status;
}

Status run_modify(Session *session, Operands *operands)
{
    Operand *matrix = NULL, *left = NULL, *right = NULL;
    sparsed_array rows;
    sparsed_info info;
    Status status = open_named_matrix(session, operands, &matrix);

    if (status != STATUS_OK
        || (status = operand_open(operands, option_text(session, OPTION_LEFT), ROLE_VECTOR, matrix->rows, &left))
        || (status = operand_open(operands, option_text(session, OPTION_RIGHT), ROLE_VECTOR, matrix->cols, &right)))
        return status;
    left->unit = right->unit = UNIT_ELEMENT;
    if ((status = operands_settle(operands, true)) || (status = open_row_list(session, operands, matrix, &rows))
        || (status =
                session_check(session, apply_changes(session, (sparsed_matrix){matrix->handle}, left, right, rows))))
        return status;
    return summarise(session, matrix->handle, matrix->text, &info);
}

Status run_ls(Session *session, Operands *operands)
{
    const sparsed_info *objects = NULL;
    size_t count = 0;
    Status status = session_connect(session);

    (void)operands;
    if (status != STATUS_OK || (status = session_check(session, sparsed_list(session->client, &objects, &count))))
        return status;

    json_t *list = json_array();

    say(session, "%-24s %-8s %11s %11s %12s %-5s %10s\n", "NAME", "KIND", "ROWS", "COLS", "NONZEROS", "TYPE", "MEMORY");
    for (const sparsed_info *info = objects; info < objects + count; info++) {
        json_t *fields = json_object();

        set_object_fields(fields, info);
        say(session, "%-24s %-8s %11" PRId64 " %11" PRId64 " %12" PRId64 " %-5s %10s%s\n", info->name,
            kind_name(info->kind), info->rows, info->cols, info->nnz, scalar_name((ScalarType)info->type),
            size_text((double)info->bytes).text, info->shared ? "  shared" : "");
        json_array_append_new(list, fields);
    }
    json_object_set_new(session->result, "objects", list);
    return STATUS_OK;
}

Status run_rm(Session *session, Operands *operands)
{
    Status status = session_connect(session);

    (void)operands;
    set_text(session->result, "name", bare_name(session));
    return status == STATUS_OK ? session_check(session, sparsed_remove(session->client, bare_name(session))) : status;
}

Status run_share(Session *session, Operands *operands)
{
    const char *tenant = session->arguments.operands[1];
    Operand *matrix = NULL;
    Status status = open_named_matrix(session, operands, &matrix);

    if (status != STATUS_OK)
        return status;
    set_text(session->result, "name", bare_name(session));
    set_text(session->result, "tenant", tenant);
    return session_check(session, sparsed_share(session->client, (sparsed_matrix){matrix->handle}, tenant,
                                                !option_text(session, OPTION_WITHDRAW)));
}
