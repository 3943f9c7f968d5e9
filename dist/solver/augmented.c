/* Builds the square system of a least-squares problem, and its vectors. */
#include "dist/solver/augmented.h"

#include "kernels/arrays.h"

static bool is_tall(const System *system)
{
    return system->a->pattern->row_layout->size >= system->a->pattern->column_layout->size;
}

static Vector augmented_equations(const System *system, const Vector *whole)
{
    return (Vector){system->a->pattern->row_layout, whole->type, whole->columns, whole->dense};
}

Vector augmented_unknowns(const System *system, const Vector *whole)
{
    const Pattern *pattern = system->a->pattern;
    char *first = (char *)whole->dense.data + (size_t)pattern->row_layout->count * scalar_size(whole->type);

    return (Vector){pattern->column_layout, whole->type, whole->columns, {first, whole->dense.stride}};
}

/* The entries of A, then those of its adjoint, then `ones` on the diagonal from `first_one` on. */
static void list_positions(Work *work, const Rows *a, const Layout *layout, int64_t first_one, int32_t ones,
                           int64_t *row, int64_t *column)
{
    int64_t entries = a->csr.entries;
    int32_t ranks = work->group->size;
    int64_t *unknowns = ghosts_globalize(work, a->column_layout, &a->ghosts, a->csr.column, entries);
    const int32_t *equations = array_groups(work, a->csr.start, a->csr.rows, entries);
    const int64_t *row_starts = work_upload(work, a->row_layout->starts, ranks + 1, sizeof(int64_t));
    const int64_t *column_starts = work_upload(work, a->column_layout->starts, ranks + 1, sizeof(int64_t));

    RUN(work, place_unknowns, entries, .index = unknowns, .row_starts = row_starts, .column_starts = column_starts,
        .ranks = ranks);
    RUN(work, place_equations, entries, .to = row, .from = equations, .first = layout->first);
    array_append(work, row, entries, unknowns, entries, sizeof *row);
    array_append(work, column, 0, unknowns, entries, sizeof *row);
    array_append(work, column, entries, row, entries, sizeof *row);
    RUN(work, count_from, ones, .to = row + 2 * entries, .first = first_one);
    RUN(work, count_from, ones, .to = column + 2 * entries, .first = first_one);
}

static void *list_values(Work *work, const Rows *a, int32_t ones)
{
    int64_t entries = a->csr.entries;
    size_t size = scalar_size(a->type);
    char *values = work_alloc(work, 2 * entries + ones, size);

    work_copy(work, values, a->csr.values, entries, size);
    if (!work_ok(work))
        return NULL;
    RUN_COLUMNS(work->device, a->type, conjugate_copy, entries, 1, NULL, .y = {values + entries * size, 0},
                .x = {values, 0});
    RUN_COLUMNS(work->device, a->type, fill, ones, 1, NULL, .y = {values + 2 * entries * size, 0}, .value = {1, 0});
    return values;
}

Matrix *augmented_matrix(Work *work, const System *system)
{
    Rows a = matrix_rows(work, system->a);
    int32_t equations = system->a->pattern->row_layout->count, unknowns = system->a->pattern->column_layout->count;
    int32_t ones = is_tall(system) ? equations : unknowns;
    int32_t entries = work_narrow(work, 2 * (int64_t)a.csr.entries + ones, "nonzeros");
    int64_t *row = work_alloc(work, entries, sizeof *row), *column = work_alloc(work, entries, sizeof *column);
    Layout *layout = layout_from_counts(work, work_narrow(work, (int64_t)equations + unknowns, "rows"));
    Remap remap;

    if (!work_ok(work))
        return NULL;
    list_positions(work, &a, layout, layout->first + (is_tall(system) ? 0 : equations), ones, row, column);

    Rows square = rows_move(work, entries, row, column, layout, layout, &remap);

    square.type = a.type;
    square.csr.values = remap_values(work, &remap, list_values(work, &a, ones), a.type);
    return matrix_from_rows(work, &square, a.type, NULL);
}

AugmentedVectors augmented_vectors(Work *work, Holdings *holdings, const System *system, const Matrix *square,
                                   const Vector *b, const Vector *guess)
{
    Layout *layout = square->pattern->row_layout;
    AugmentedVectors v = {.b = vector_keep(work, holdings, vector_temporary(work, layout, b->type, b->columns + 1))};
    Vector units = vector_keep(work, holdings, vector_temporary(work, layout, b->type, 1));

    v.x = vector_keep(work, holdings, vector_temporary(work, layout, b->type, b->columns + 1));
    v.units = units.dense.data;
    if (!work_ok(work))
        return v;
    Vector given = vector_columns(&v.b, 0, b->columns), probe = vector_columns(&v.b, b->columns, 1);
    Vector top = augmented_equations(system, &given), bottom = augmented_unknowns(system, &given);
    Vector random = is_tall(system) ? augmented_unknowns(system, &probe) : augmented_equations(system, &probe);

    vector_fill(&v.b, (Number){0, 0});
    vector_copy(&top, b);
    if (!is_tall(system) && guess->columns > 0)
        vector_copy(&bottom, guess);
    RUN_COLUMNS(work->device, b->type, random_vector, random.layout->count, 1, NULL, .y = random.dense,
                .first = random.layout->first);
    vector_fill(&units, (Number){0, 0});
    work_copy(work, augmented_unknowns(system, &units).dense.data, system->units, bottom.layout->count,
              scalar_size(b->type));
    return v;
}
