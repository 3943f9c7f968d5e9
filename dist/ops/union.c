/* Merges the rows of two patterns without sorting: an entry's place is its own, plus what the other pattern adds
 * before it. */
#include "dist/ops/union.h"

#include "dist/linear/indices.h"
#include "kernels/arrays.h"

static Csr renumbered(Work *work, const Rows *rows, const int32_t *ghost_column)
{
    Csr csr = rows->csr;

    if (rows->ghosts.count > 0) {
        csr.column = work_clone(work, csr.column, csr.entries, sizeof *csr.column);
        RUN(work, renumber_ghosts, csr.entries, .column = csr.column, .ghost_number = ghost_column,
            .owned = rows->column_layout->count);
    }
    return csr;
}

/* Numbers the columns of both by one list of ghosts, which keeps them ascending. */
static Ghosts share_ghosts(Work *work, const Rows *a, const Rows *b, Csr *first, Csr *second)
{
    int32_t before = a->ghosts.count, count = work_narrow(work, (int64_t)before + b->ghosts.count, "ghost columns");
    int64_t *global = array_join(work, a->ghosts.global, before, b->ghosts.global, b->ghosts.count, sizeof *global);
    int32_t *local = work_alloc(work, count, sizeof *local);
    Ghosts ghosts = ghosts_find(work, a->column_layout, global, count, local);

    *first = renumbered(work, a, local);
    *second = renumbered(work, b, element_at(local, before, sizeof *local));
    return ghosts;
}

Union rows_union(Work *work, const Rows *a, const Rows *b)
{
    Union merged = {.rows = {.row_layout = a->row_layout, .column_layout = a->column_layout}};
    Csr first, second, *csr = &merged.rows.csr;

    if (!work_ok(work))
        return merged;
    merged.rows.ghosts = share_ghosts(work, a, b, &first, &second);
    merged.a_place = work_alloc(work, first.entries, sizeof *merged.a_place);
    merged.b_place = work_alloc(work, second.entries, sizeof *merged.b_place);

    int32_t *added = work_alloc(work, (int64_t)second.entries + 1, sizeof *added);
    int32_t *row = array_groups(work, second.start, second.rows, second.entries);

    RUN(work, locate_in_rows, second.entries, .before = merged.b_place, .lacking = added, .a = first, .b = second,
        .row = row);
    work_free(work, row);
    csr->rows = first.rows;
    csr->columns = a->column_layout->count + merged.rows.ghosts.count;
    csr->entries =
        work_narrow(work, (int64_t)first.entries + array_scan(work, added, second.entries, "entries"), "entries");
    csr->start = work_alloc(work, (int64_t)csr->rows + 1, sizeof *csr->start);
    csr->column = work_alloc(work, csr->entries, sizeof *csr->column);
    row = array_groups(work, first.start, first.rows, first.entries);
    RUN(work, union_offsets, (int64_t)csr->rows + 1, .start = csr->start, .a_start = first.start,
        .b_start = second.start, .added = added);
    RUN(work, union_place_first, first.entries, .place = merged.a_place, .column = csr->column, .a = first, .b = second,
        .row = row, .added = added);
    RUN(work, union_place_second, second.entries, .place = merged.b_place, .column = csr->column,
        .b_column = second.column, .added = added);
    work_free(work, row);
    work_free(work, added);
    return merged;
}
