/* Figures about a matrix, gathered from all its ranks. */
#include "dist/linear/info.h"

#include "dist/linear/partition.h"

/* Collective. The format of the rank whose block is largest. */
static FormatOptions leading_format(Group *group, const Storage *storage)
{
    const FormatOptions *own = &storage->options;
    int64_t key = -(int64_t)storage->pattern.entries * group->size + group->rank, leader = key;
    int64_t fields[] = {own->format, own->slice_height, own->sort_window, own->vendor};

    comm_minimum(group, &leader, 1);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = key == leader ? fields[i] : 0;
    comm_sum(group, fields, COUNT_OF(fields));
    return (FormatOptions){(Format)fields[0], (int32_t)fields[1], (int32_t)fields[2], fields[3] != 0};
}

/* Of the pattern and one set of values. */
static size_t device_bytes(const Pattern *pattern, ScalarType type)
{
    return pattern_size(pattern) + (size_t)pattern->stored * scalar_size(type);
}

/* A partitioned matrix is described by its twin, which does the multiplying; only its memory counts both. */
MatrixInfo matrix_info(const Matrix *matrix)
{
    const Pattern *own = matrix->pattern, *pattern = partition_pattern(own);
    Group *group = pattern->group;
    size_t twin_bytes = pattern != own ? partition_size(own) + device_bytes(pattern, matrix->type) : 0;
    int64_t sums[] = {(int64_t)pattern->a.stored + pattern->b.stored,
                      (int64_t)(device_bytes(own, matrix->type) + twin_bytes)};

    comm_sum(group, sums, COUNT_OF(sums));

    MatrixInfo info = {
        .rows = pattern->row_layout->size,
        .columns = pattern->column_layout->size,
        .entries = pattern->entries,
        .b_entries = pattern->b_entries,
        .halo_size = pattern->halo_size,
        .stored = sums[0],
        .bytes = sums[1],
        .ranks_used = pattern->row_layout->ranks_used,
        .type = matrix->type,
        .pattern_version = own->version,
        .values_version = matrix->version,
    };

    info.a_format = leading_format(group, &pattern->a);
    info.b_format = leading_format(group, &pattern->b);
    return info;
}
