/* Finds the border of each front: the later positions in its own rows and in its children's borders. */
#include "dist/direct/analysis/fronts.h"

#include <string.h>

enum {
    FRONT_GRAIN = 256,
    WORD_BITS = 32
};

typedef struct {
    const Graph *pattern;
    const int32_t *twin;
    EntryCount *count;
    FrontTree *tree;
    int32_t *position; /* of each row */
    Buckets children;
    atomic_int *waiting; /* the children of each front that have no border yet */
    int32_t **border, *size;
} Bordering;

/* A set of positions, as bits, with a list of the words that are in use. */
typedef struct {
    uint32_t *bits;
    int32_t *word, words;
} PositionSet;

static inline void add_position(PositionSet *set, uint32_t position)
{
    uint32_t word = position / WORD_BITS, old = set->bits[word];

    set->word[set->words] = (int32_t)word;
    set->words += !old;
    set->bits[word] = old | 1u << position % WORD_BITS;
}

/* Empties the set into an ascending list of its positions from `least` on. */
static int32_t *drain(Worker *worker, PositionSet *set, int32_t least, int32_t *size)
{
    int32_t words = 0, count = 0;

    set->bits[least / WORD_BITS] &= UINT32_MAX << least % WORD_BITS;
    for (int32_t k = 0; k < set->words; k++)
        if (set->word[k] < least / WORD_BITS) {
            set->bits[set->word[k]] = 0;
        } else {
            count += __builtin_popcount(set->bits[set->word[k]]);
            set->word[words++] = set->word[k];
        }
    sort_ascending(set->word, words);

    int32_t *list = team_keep(worker, count, sizeof *list), *out = list;
    for (int32_t k = 0; k < words; k++) {
        for (uint32_t bits = set->bits[set->word[k]]; bits; bits &= bits - 1)
            *out++ = set->word[k] * WORD_BITS + __builtin_ctz(bits);
        set->bits[set->word[k]] = 0;
    }
    set->words = 0;
    *size = count;
    return list;
}

static int64_t border_front(Worker *worker, const Bordering *b, PositionSet set, int32_t f)
{
    const Graph pattern = *b->pattern;
    const int32_t *order = b->tree->order, *position = b->position;
    int32_t first = b->tree->first_pivot[f], end = b->tree->first_pivot[f + 1];

    for (int32_t p = first; p < end; p++) {
        int32_t row = order[p];

        if (p + 8 < b->tree->rows) {
            __builtin_prefetch(&pattern.start[order[p + 8]]);
            __builtin_prefetch(&b->twin[order[p + 8]]);
            __builtin_prefetch(&pattern.neighbour[pattern.start[order[p + 4]]]);
        }
        /* An earlier twin has brought the same positions. */
        if (b->twin[row] != row && position[b->twin[row]] < p)
            continue;
        EACH_NEIGHBOUR (k, &pattern, row)
            add_position(&set, larger(position[pattern.neighbour[k]], first));
    }
    for (int32_t c = b->children.start[f]; c < b->children.start[f + 1]; c++) {
        const int32_t *border = b->border[b->children.item[c]];

        for (int32_t k = 0, size = b->size[b->children.item[c]]; k < size; k++)
            add_position(&set, border[k]);
    }
    b->border[f] = drain(worker, &set, end, &b->size[f]);
    return front_entries(end - first, b->size[f]);
}

/* Starts at each leaf of the range. Whoever finishes a front's last child goes on to that front. */
static void border_from_leaves(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Bordering *b = argument;
    int32_t words = b->tree->rows / WORD_BITS + 1;
    PositionSet set = {(uint32_t *)team_zeros(worker, words), SCRATCH_ARRAY(worker, int32_t, words + 1), 0};
    int64_t uncounted = 0;

    for (int32_t leaf = first; leaf < end; leaf++) {
        if (b->children.start[leaf + 1] > b->children.start[leaf])
            continue;
        int32_t f = leaf;
        do {
            uncounted += border_front(worker, b, set, f);
            if (uncounted > 1 << 17) {
                count_entries(worker, b->count, uncounted);
                uncounted = 0;
            }
            f = b->tree->parent[f];
        } while (f >= 0 && atomic_fetch_sub(&b->waiting[f], 1) == 1);
    }
    count_entries(worker, b->count, uncounted);
}

static void invert_order(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Bordering *b = argument;

    (void)worker;
    for (int32_t p = first; p < end; p++)
        b->position[b->tree->order[p]] = p;
}

static void pack_borders(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Bordering *b = argument;

    (void)worker;
    for (int32_t f = first; f < end; f++)
        memcpy(b->tree->border + b->tree->border_start[f], b->border[f], b->size[f] * sizeof(int32_t));
}

void find_borders(Worker *worker, const Graph *pattern, const int32_t *twin, EntryCount *count, FrontTree *tree)
{
    int32_t fronts = tree->fronts;
    ScratchMark mark = team_mark(worker);
    Bordering b = {.pattern = pattern,
                   .twin = twin,
                   .count = count,
                   .tree = tree,
                   .position = SCRATCH_ARRAY(worker, int32_t, tree->rows),
                   .children = bucket_by_key(worker, fronts, tree->parent, fronts),
                   .waiting = SCRATCH_ARRAY(worker, atomic_int, fronts),
                   .border = SCRATCH_ARRAY(worker, int32_t *, fronts),
                   .size = SCRATCH_ARRAY(worker, int32_t, fronts)};

    for (int32_t f = 0; f < fronts; f++)
        atomic_init(&b.waiting[f], b.children.start[f + 1] - b.children.start[f]);
    team_for(worker, tree->rows, 8 * GRAIN, invert_order, &b);
    team_for(worker, fronts, FRONT_GRAIN, border_from_leaves, &b);
    tree->border_start = team_result(worker, fronts + 1, sizeof(int64_t));
    for (int32_t f = 0; f < fronts; f++)
        tree->border_start[f + 1] = tree->border_start[f] + b.size[f];
    tree->border = team_result(worker, tree->border_start[fronts], sizeof(int32_t));
    team_for(worker, fronts, 4 * FRONT_GRAIN, pack_borders, &b);
    team_release(worker, mark);
}
