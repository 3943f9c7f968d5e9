/* Opens, converts and uploads operands. */
#include "client/cli/operands/operands.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/files/locate.h"
#include "client/cli/operands/fingerprint.h"
#include "client/cli/operands/generate.h"
#include "client/cli/operands/precision.h"

/* *out can be read even if this fails. */
static Status add_operand(Operands *operands, const char *text, Operand **out)
{
    if (operands->count == OPERANDS_LIMIT) {
        *out = &operands->at[OPERANDS_LIMIT - 1];
        return fail(&operands->invocation->error, STATUS_LIMIT, "a command can take at most %d matrices and vectors",
                    OPERANDS_LIMIT);
    }
    *out = &operands->at[operands->count++];
    **out = (Operand){.text = text};
    return STATUS_OK;
}

static void drop_arrays(Operand *operand)
{
    free(operand->values);
    free(operand->row_indices);
    free(operand->col_indices);
    operand->values = operand->row_indices = operand->col_indices = NULL;
}

/* Gives each value of a block its row and its column. */
static Status index_block(Operands *operands, Operand *block)
{
    Status status;

    if ((status = invocation_allocate(operands->invocation, block->count, sizeof(int64_t), &block->row_indices))
        || (status = invocation_allocate(operands->invocation, block->count, sizeof(int64_t), &block->col_indices)))
        return status;
    for (int64_t i = 0; i < block->count; i++) {
        ((int64_t *)block->row_indices)[i] = i % block->rows;
        ((int64_t *)block->col_indices)[i] = i / block->rows;
    }
    block->index_type = SPARSED_I64;
    block->is_vector = false;
    return STATUS_OK;
}

/* On standard error, which no script takes for a result, or else in the JSON. */
static void tell_contents(Invocation *invocation, const char *word, const Contents *file)
{
    if (invocation->prose) {
        remark("read %s: %s, %" PRId64 " x %" PRId64 "%s%s%s", word, file->format, file->array.rows, file->array.cols,
               file->array.is_complex ? ", complex" : "", *file->part ? ", " : "", file->part);
        return;
    }

    json_t *told = json_object();

    set_text(told, "file", word);
    set_text(told, "format", file->format);
    set_integer(told, "rows", file->array.rows);
    set_integer(told, "cols", file->array.cols);
    set_text(told, "part", file->part);
    if (!json_object_get(invocation->result, "read"))
        json_object_set_new(invocation->result, "read", json_array());
    json_array_append_new(json_object_get(invocation->result, "read"), told);
}

static Status open_file(Operands *operands, Operand *operand, Role role, int64_t length)
{
    Invocation *invocation = operands->invocation;
    static const char marks[] = {0, '.', ','}; /* in the order of --decimal's choices */
    FileLocation location = file_locate(operand->text);
    FileRequest request = {.path = location.path,
                           .role = role,
                           .length = length,
                           .mark = marks[(int)option_number(invocation, OPTION_DECIMAL)],
                           .column = option_text(invocation, OPTION_COLUMN),
                           .variable = location.variable,
                           .index_base = option_text(invocation, OPTION_INDEX_BASE),
                           .petsc_scalar = option_text(invocation, OPTION_PETSC_SCALAR),
                           .progress = progress_of_file};
    Contents file;
    Status status = file_read(&request, &file, &invocation->error);
    const Array *a = &file.array;

    progress_clear();
    if (status == STATUS_OK)
        tell_contents(invocation, operand->text, &file);
    operand->is_vector = a->is_dense;
    operand->has_rhs = file.has_rhs;
    operand->type = scalar_type_of(a->is_complex, false);
    operand->rows = a->rows;
    operand->cols = a->cols;
    operand->count = a->count;
    operand->values = a->values;
    operand->index_type = array_is_wide(a) ? SPARSED_I64 : SPARSED_I32;
    operand->row_indices = a->row_indices;
    operand->col_indices = a->col_indices;
    return status == STATUS_OK && role == ROLE_MATRIX && a->is_dense ? index_block(operands, operand) : status;
}

/* ROLE_VALUES takes a matrix or a vector. */
static Status open_name(Invocation *invocation, Operand *operand, Role role)
{
    const char *name = operand->text + (operand->text[0] == '@');
    sparsed_matrix matrix = {0};
    sparsed_vector vector = {0};
    sparsed_info info;
    Status status = invocation_connect(invocation);

    if (status != STATUS_OK)
        return status;
    if (role == ROLE_MATRIX || role == ROLE_VALUES)
        status = invocation_check(invocation, sparsed_matrix_open(invocation->client, name, &matrix));
    if (role != ROLE_MATRIX && !matrix.handle.id) {
        sparsed_status found = sparsed_vector_open(invocation->client, name, &vector);

        status = found && status ? status : invocation_check(invocation, found);
    }
    operand->handle = matrix.handle.id ? matrix.handle : vector.handle;
    if (status != STATUS_OK
        || (status = invocation_check(invocation, sparsed_describe(invocation->client, operand->handle, &info))))
        return status;
    operand->is_named = true;
    operand->is_vector = !matrix.handle.id;
    operand->type = (ScalarType)info.type;
    operand->rows = info.rows;
    operand->cols = info.cols;
    operand->count = operand->is_vector ? info.rows * info.cols : info.entries;
    return STATUS_OK;
}

Status operand_open(Operands *operands, const char *text, Role role, int64_t length, Operand **out)
{
    Invocation *invocation = operands->invocation;
    Status status = add_operand(operands, text, out);
    Operand *operand = *out;

    if (status != STATUS_OK || !text)
        return status;
    if (!strncmp(text, "gen:", 4) && (role == ROLE_MATRIX || role == ROLE_VALUES))
        return operand_generate(invocation, operand);
    if (text[0] != '@')
        return open_file(operands, operand, role, length);
    status = open_name(invocation, operand, role);
    if (status == STATUS_OK && operand->is_vector && length >= 0 && operand->rows != length)
        return fail(&invocation->error, STATUS_INVALID, "%s has %" PRId64 " rows, but the matrix needs %" PRId64, text,
                    operand->rows, length);
    return status;
}

Status operand_open_named(Operands *operands, const char *name, Operand **out)
{
    Status status = add_operand(operands, name, out);

    return status == STATUS_OK ? open_name(operands->invocation, *out, ROLE_VALUES) : status;
}

Status operand_open_values(Operands *operands, const char *text, const Operand *matrix, bool takes_sets, Operand **out)
{
    Status status = operand_open(operands, text, ROLE_VALUES, -1, out);
    Operand *values = *out;
    bool same_size = values->rows == matrix->rows && values->cols == matrix->cols;

    if (status != STATUS_OK || !text)
        return status;
    if (values->is_vector && (values->rows == 1 || values->cols == 1)
        && (!same_size || values->count == matrix->count)) {
        values->unit = UNIT_WHOLE;
        return STATUS_OK;
    }
    if (values->is_vector && !same_size && takes_sets)
        return STATUS_OK;
    if (!same_size)
        return fail(&operands->invocation->error, STATUS_INVALID,
                    "%s is %" PRId64 " x %" PRId64 ", but '%s' is %" PRId64 " x %" PRId64, text, values->rows,
                    values->cols, matrix->text, matrix->rows, matrix->cols);
    if ((status = operand_fetch(operands, values)) || (values->is_vector && (status = index_block(operands, values))))
        return status;
    values->fingerprint = operand_fingerprint(values);
    return STATUS_OK;
}

Status operand_ones(Operands *operands, int64_t length, Operand **out)
{
    Status status = add_operand(operands, "ones", out);
    Operand *operand = *out;
    int parts = scalar_is_complex(operands->type) ? 2 : 1;

    if (status != STATUS_OK)
        return status;
    status = invocation_allocate(operands->invocation, length, scalar_size(operands->type), &operand->values);
    operand->is_vector = true;
    operand->type = operands->type;
    operand->rows = operand->count = length;
    operand->cols = 1;
    for (int64_t i = 0; i < length && status == STATUS_OK; i++) {
        if (scalar_is_single(operand->type))
            ((float *)operand->values)[i * parts] = 1;
        else
            ((double *)operand->values)[i * parts] = 1;
    }
    return status;
}

Status operand_fetch(Operands *operands, Operand *operand)
{
    Invocation *invocation = operands->invocation;
    sparsed_entries entries = {0};
    Status status;

    if (!operand->is_named)
        return STATUS_OK;
    operand->is_named = false;
    if (operand->is_vector) {
        if ((status = invocation_allocate(invocation, operand->count, scalar_size(operand->type), &operand->values)))
            return status;
        sparsed_output values = sparsed_output_of((sparsed_type)operand->type, operand->values, operand->count);

        return invocation_check(invocation,
                                sparsed_vector_read(invocation->client, (sparsed_vector){operand->handle}, 0, values));
    }
    status = invocation_check(
        invocation, sparsed_matrix_read(invocation->client, (sparsed_matrix){operand->handle}, 0, -1, &entries));
    operand->count = entries.count;
    operand->index_type = SPARSED_I64;

    void **copies[] = {&operand->row_indices, &operand->col_indices, &operand->values};
    const void *arrays[] = {entries.row_indices, entries.col_indices, entries.values};
    size_t sizes[] = {sizeof(int64_t), sizeof(int64_t), scalar_size(operand->type)};

    for (size_t i = 0; i < COUNT_OF(copies) && status == STATUS_OK; i++)
        if ((status = invocation_allocate(invocation, entries.count, sizes[i], copies[i])) == STATUS_OK
            && entries.count > 0)
            memcpy(*copies[i], arrays[i], entries.count * sizes[i]);
    sparsed_entries_free(&entries);
    return status;
}

Status operand_repeat_rows(Operands *operands, Operand *operand, int64_t times)
{
    size_t size = scalar_size(operand->type);
    void *repeated = NULL;
    Status status = operand_fetch(operands, operand);

    if (status != STATUS_OK
        || (status = invocation_allocate(operands->invocation, operand->count * times, size, &repeated)))
        return status;
    operand->rows *= times;
    operand->count *= times;
    for (int64_t i = 0; i < operand->count; i++)
        memcpy((char *)repeated + i * size, (char *)operand->values + i / times * size, size);
    free(operand->values);
    operand->values = repeated;
    return STATUS_OK;
}

static Status convert(Operands *operands, Operand *operand)
{
    ScalarType type = operands->type;
    void *converted = NULL;
    Status status = operand_fetch(operands, operand);

    if (status == STATUS_OK && scalar_is_single(type) && !scalar_is_single(operand->type))
        status = operand_check_single(operands->invocation, operand, type);
    if (status == STATUS_OK)
        status = invocation_allocate(operands->invocation, operand->count, scalar_size(type), &converted);
    for (int64_t i = 0; i < operand->count && status == STATUS_OK; i++) {
        Number value = operand_value(operand, i);
        float narrow[2] = {(float)value.re, (float)value.im};
        double wide[2] = {value.re, value.im};

        memcpy((char *)converted + i * scalar_size(type), scalar_is_single(type) ? (void *)narrow : wide,
               scalar_size(type));
    }
    free(operand->values);
    operand->values = converted;
    operand->type = type;
    return status;
}

/* Named matrices set the precision, since files have none of their own. */
static ScalarType natural_type(const Operands *operands)
{
    const Number *numbers = operands->invocation->arguments.number;
    bool is_complex = numbers[OPTION_ALPHA].im != 0 || numbers[OPTION_BETA].im != 0;
    bool any_single = false, any_double = false;

    for (const Operand *operand = operands->at; operand < operands->at + operands->count; operand++) {
        is_complex |= scalar_is_complex(operand->type);
        any_single |= operand->is_named && !operand->is_vector && scalar_is_single(operand->type);
        any_double |= operand->is_named && !operand->is_vector && !scalar_is_single(operand->type);
    }
    return scalar_type_of(is_complex, any_single && !any_double);
}

Status operands_settle(Operands *operands, bool fixed)
{
    Invocation *invocation = operands->invocation;
    Status status = STATUS_OK;

    operands->type = fixed                                  ? operands->at[0].type
                     : option_text(invocation, OPTION_TYPE) ? (ScalarType)option_number(invocation, OPTION_TYPE)
                                                            : natural_type(operands);
    for (Operand *operand = operands->at; operand < operands->at + operands->count && status == STATUS_OK; operand++) {
        if (scalar_is_complex(operand->type) && !scalar_is_complex(operands->type))
            return fail(&invocation->error, STATUS_INVALID, "%s is complex, and %s would lose its imaginary parts; %s",
                        operand->text, scalar_name(operands->type),
                        fixed ? "put the matrix with --type c128" : "use --type c128 or c64");
        if (operand->text && operand->type != operands->type)
            status = convert(operands, operand);
    }
    return status == STATUS_OK ? invocation_connect(invocation) : status;
}

sparsed_storage storage_options(const Invocation *invocation)
{
    return (sparsed_storage){.size = sizeof(sparsed_storage),
                             .format = (sparsed_format)option_number(invocation, OPTION_FORMAT),
                             .slice_height = (int32_t)option_number(invocation, OPTION_SLICE_HEIGHT),
                             .sort_window = (int32_t)option_number(invocation, OPTION_SORT_WINDOW),
                             .vendor = option_text(invocation, OPTION_VENDOR),
                             .partition = option_text(invocation, OPTION_PARTITION)};
}

bool has_storage_options(const Invocation *invocation)
{
    for (OptionId id = OPTION_FORMAT; id <= OPTION_PARTITION; id++)
        if (option_text(invocation, id))
            return true;
    return false;
}

Status operand_send(Operands *operands, Operand *operand, sparsed_matrix *a)
{
    Invocation *invocation = operands->invocation;
    sparsed_storage storage = storage_options(invocation);
    sparsed_result_options restore = {.size = sizeof restore, .storage = &storage};
    sparsed_pattern pattern = operand_pattern(operand);
    sparsed_status status = SPARSED_OK;

    pattern.storage = &storage;
    a->handle = operand->handle;
    if (operand->is_named && has_storage_options(invocation))
        status = sparsed_matrix_copy(invocation->client, SPARSED_OP_NONE, *a, &restore, a);
    else if (!operand->is_named && operand->is_csr)
        status = sparsed_matrix_from_csr(invocation->client, &pattern, operand_array(operand), a);
    else if (!operand->is_named)
        status = sparsed_matrix_from_coo(invocation->client, &pattern, operand_array(operand), a);
    drop_arrays(operand);
    return invocation_check(invocation, status);
}

Status operands_reserve_result(Operands *operands, int64_t count, sparsed_output *out)
{
    Status status = invocation_allocate(operands->invocation, count, scalar_size(operands->type), &operands->result);

    *out = sparsed_output_of((sparsed_type)operands->type, operands->result, count);
    return status;
}

void operands_free(Operands *operands)
{
    for (int i = 0; i < operands->count; i++)
        drop_arrays(&operands->at[i]);
    free(operands->result);
}
