/* Writes, names and describes results. */
#include "client/cli/results/results.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/files/write.h"
#include "client/cli/output.h"

const char *kind_name(sparsed_kind kind)
{
    static const char *const names[] = {"matrix", "vector", "solver", "assembly"};

    return (size_t)kind < COUNT_OF(names) ? names[kind] : "unknown";
}

void set_object_fields(json_t *object, const sparsed_info *info)
{
    if (*info->name) {
        set_text(object, "name", info->name);
        set_text(object, "owner", info->owner);
        set_flag(object, "shared", info->shared);

        json_t *readers = json_array();
        for (int64_t i = 0; i < info->shared_with_count; i++)
            json_array_append_new(readers, json_string(info->shared_with[i]));
        json_object_set_new(object, "shared_with", readers);
    }
    set_text(object, "kind", kind_name(info->kind));
    set_integer(object, "rows", info->rows);
    set_integer(object, "cols", info->cols);
    set_text(object, "type", scalar_name((ScalarType)info->type));
    set_integer(object, "bytes", info->bytes);
    if (info->kind != SPARSED_KIND_MATRIX)
        return;
    set_integer(object, "nnz", info->nnz);
    set_text(object, "format", format_name((Format)info->format));
    set_text(object, "offdiag_format", format_name((Format)info->offdiag_format));
    set_integer(object, "padding", info->padding);
    set_integer(object, "ranks_used", info->ranks_used);
    set_integer(object, "offdiag_nnz", info->offdiag_nnz);
    set_integer(object, "halo", info->halo);
    set_integer(object, "entries", info->entries);
    set_integer(object, "sent_entries", info->sent_entries);
    set_integer(object, "plan_bytes", info->plan_bytes);
    set_integer(object, "pattern_version", (int64_t)info->pattern_version);
    set_integer(object, "value_version", (int64_t)info->value_version);
}

Status summarise(Invocation *invocation, sparsed_handle handle, const char *label, sparsed_info *info)
{
    Status status = invocation_check(invocation, sparsed_describe(invocation->client, handle, info));

    if (status != STATUS_OK)
        return status;
    set_object_fields(invocation->result, info);
    set_text(invocation->result, "backend", sparsed_backend(invocation->client));
    say(invocation, "%s: %" PRId64 " x %" PRId64 ", %s", label, info->rows, info->cols,
        scalar_name((ScalarType)info->type));
    if (info->kind == SPARSED_KIND_MATRIX)
        say(invocation, ", %" PRId64 " nonzeros, %s on %d %s rank%s", info->nnz, format_name((Format)info->format),
            info->ranks_used, sparsed_backend(invocation->client), info->ranks_used == 1 ? "" : "s");
    say(invocation, "\n");
    return STATUS_OK;
}

static Status write_to(Invocation *invocation, OptionId option, const Written *written)
{
    const char *path = option_text(invocation, option);
    Status status = path ? file_write(path, written, &invocation->error) : STATUS_OK;

    if (path && status == STATUS_OK) {
        set_text(invocation->result, option_table[option].name, path);
        say(invocation, "wrote %s\n", path);
    }
    return status;
}

static Status write_vectors(Invocation *invocation, OptionId option, sparsed_output values, int64_t rows, int64_t cols)
{
    Written written = {
        .type = (ScalarType)values.type, .rows = rows, .cols = cols, .count = rows * cols, .values = values.data};

    return write_to(invocation, option, &written);
}

Status deliver_best(Invocation *invocation, sparsed_output values, int64_t rows, int64_t cols)
{
    if (!option_text(invocation, OPTION_BEST)
        && (option_text(invocation, OPTION_OUT) || option_text(invocation, OPTION_NAME)))
        say(invocation, "no result is written or named; --best FILE takes the best iterate\n");
    return write_vectors(invocation, OPTION_BEST, values, rows, cols);
}

Status deliver_vectors(Invocation *invocation, sparsed_output values, int64_t rows, int64_t cols)
{
    const char *name = option_text(invocation, OPTION_NAME);
    Status status = write_vectors(invocation, OPTION_OUT, values, rows, cols);
    sparsed_array array = sparsed_array_of(values.type, values.data, values.count);
    sparsed_vector vector;

    if (status != STATUS_OK || !name
        || (status =
                invocation_check(invocation, sparsed_vector_from(invocation->client, array, (int32_t)cols, &vector)))
        || (status = invocation_check(invocation, sparsed_name(invocation->client, vector.handle, name))))
        return status;
    set_text(invocation->result, "name", name);
    say(invocation, "kept as @%s\n", name);
    return STATUS_OK;
}

static Status parse_rows(Invocation *invocation, int64_t rows, int64_t *first, int64_t *count)
{
    const char *text = option_text(invocation, OPTION_ROWS);
    char *end = NULL;
    int64_t from = text ? strtoll(text, &end, 10) : 1, to = text && *end == ':' ? strtoll(end + 1, &end, 10) : from;

    if (text && (*end || from < 1 || to < from || to > rows))
        return fail(&invocation->error, STATUS_INVALID, "--rows takes FIRST:LAST within 1:%" PRId64 ", not '%.60s'",
                    rows, text);
    *first = from - 1;
    *count = text ? to - from + 1 : rows;
    return STATUS_OK;
}

/* A range of rows is written as a matrix of its own. */
static Status write_matrix(Invocation *invocation, sparsed_matrix a, int64_t all_rows)
{
    sparsed_entries entries = {0};
    int64_t first = 0, rows = 0;
    Status status = parse_rows(invocation, all_rows, &first, &rows);

    if (status == STATUS_OK)
        status = invocation_check(invocation, sparsed_matrix_read(invocation->client, a, first, rows, &entries));
    for (int64_t i = 0; i < entries.count; i++)
        entries.row_indices[i] -= first;
    if (status == STATUS_OK)
        status = write_to(invocation, OPTION_OUT,
                          &(Written){(ScalarType)entries.type, rows, entries.cols, entries.count, entries.values, true,
                                     entries.row_indices, entries.col_indices});
    sparsed_entries_free(&entries);
    return status;
}

/* The name comes last, so that a file that cannot be written replaces nothing. */
Status deliver_matrix(Invocation *invocation, sparsed_matrix a)
{
    const char *name = option_text(invocation, OPTION_NAME);
    sparsed_info info;
    Status status = invocation_check(invocation, sparsed_describe(invocation->client, a.handle, &info));

    if (status != STATUS_OK
        || (option_text(invocation, OPTION_OUT) && (status = write_matrix(invocation, a, info.rows)))
        || (name && (status = invocation_check(invocation, sparsed_name(invocation->client, a.handle, name)))))
        return status;
    return summarise(invocation, a.handle, name ? name : "result", &info);
}
