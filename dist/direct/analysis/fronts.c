/* Turns a forest of blocks into fronts in postorder, and orders the rows within each. */
#include "dist/direct/analysis/fronts.h"

#include "dist/direct/analysis/weak_rows.h"

#include <string.h>

/* Gives each block its number in postorder, and each number its parent. */
static void number_in_postorder(Worker *worker, const Block *blocks, int32_t count, int32_t *number, int32_t *parent)
{
    /* First the size of a subtree; once its root has a number, the lowest number given out within it. */
    int32_t *span = filled_array(worker, count, 1), roots_end = count;

    for (int32_t b = 0; b < count; b++)
        if (blocks[b].parent >= 0)
            span[blocks[b].parent] += span[b];
    for (int32_t b = count - 1; b >= 0; b--) {
        int32_t *end = blocks[b].parent < 0 ? &roots_end : &span[blocks[b].parent];

        number[b] = *end - 1;
        *end -= span[b];
        span[b] = number[b];
        parent[number[b]] = blocks[b].parent < 0 ? -1 : number[blocks[b].parent];
    }
}

/* Drops the fronts whose rows have all been delayed. Their children go to their parents. */
static void fill_tree(Worker *worker, const Buckets *rows, const int32_t *parent, int32_t count, FrontTree *tree)
{
    int32_t *number = SCRATCH_ARRAY(worker, int32_t, count);

    for (int32_t f = 0; f < count; f++)
        tree->fronts += rows->start[f + 1] > rows->start[f];
    tree->first_pivot = team_result(worker, tree->fronts + 1, sizeof(int32_t));
    tree->parent = team_result(worker, tree->fronts, sizeof(int32_t));
    tree->first_pivot[tree->fronts] = tree->rows;
    for (int32_t f = count - 1, next = tree->fronts; f >= 0; f--) {
        number[f] = parent[f] < 0 ? -1 : number[parent[f]];
        if (rows->start[f + 1] > rows->start[f]) {
            tree->parent[--next] = number[f];
            tree->first_pivot[next] = rows->start[f];
            number[f] = next;
        }
    }
}

typedef struct {
    const FrontTree *tree;
    const int32_t *row, *mate;
    const bool *weak;
} Arranging;

/* Pairs go first, so that none straddles two tiles of pivots. Single weak rows go last, after their partners. */
static void arrange_fronts(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Arranging *a = argument;

    (void)worker;
    for (int32_t f = first; f < end; f++) {
        int32_t from = a->tree->first_pivot[f], count = a->tree->first_pivot[f + 1] - from;
        const int32_t *row = a->row + from;
        int32_t *out = a->tree->order + from;

        for (int32_t k = 0; a->weak && k < count; k++)
            if (a->mate[row[k]] > row[k]) {
                *out++ = row[k];
                *out++ = a->mate[row[k]];
            }
        for (int32_t k = 0; k < count; k++)
            if (!a->weak || !a->weak[row[k]])
                *out++ = row[k];
        for (int32_t k = 0; a->weak && k < count; k++)
            if (a->weak[row[k]] && a->mate[row[k]] < 0)
                *out++ = row[k];
    }
}

void make_fronts(Worker *worker, const AnalysisInput *input, const int32_t *mate, BlockForest *forest, FrontTree *tree)
{
    ScratchMark mark = team_mark(worker);
    int32_t *front_of_block = SCRATCH_ARRAY(worker, int32_t, forest->count), *front_of = forest->block_of;
    int32_t count = amalgamate(worker, forest->blocks, forest->count, input->for_gpu, true, front_of_block);
    int32_t *number = SCRATCH_ARRAY(worker, int32_t, count), *parent = SCRATCH_ARRAY(worker, int32_t, count);

    number_in_postorder(worker, forest->blocks, count, number, parent);
    map_indices(worker, front_of_block, forest->count, number);
    map_indices(worker, front_of, input->rows, front_of_block);
    if (input->weak) {
        Singles singles = list_singles(worker, input, mate, count, front_of);

        delay_to_partners(worker, &singles);
        delay_closed_sets(worker, &singles);
    }

    Buckets rows = bucket_by_key(worker, input->rows, front_of, count);
    *tree = (FrontTree){.rows = input->rows, .order = team_result(worker, input->rows, sizeof(int32_t))};
    fill_tree(worker, &rows, parent, count, tree);
    team_for(worker, tree->fronts, GRAIN / 4, arrange_fronts, &(Arranging){tree, rows.item, mate, input->weak});
    team_release(worker, mark);
}
