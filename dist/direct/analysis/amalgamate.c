/* Merges blocks into fewer and larger fronts, at the price of some zeros in the factor. */
#include "dist/direct/analysis/blocks.h"

/* What a front costs besides its entries, in entries: a fixed part, and a share of its border squared. */
typedef struct {
    int32_t fixed;
    float per_border_entry;
    int32_t tiny; /* siblings with fewer pivots may share a front */
} Overhead;

static const Overhead ON_GPU = {52, 0.02f, 16}, ON_CPU = {48, 0.02f, 8};

/* A front with more pivots takes a GPU several steps. */
enum {
    WIDE = 32
};

typedef struct {
    Block *blocks;
    Overhead overhead;
    bool for_gpu;
    int32_t *into; /* the later block that each was merged into, or itself */
} Amalgamation;

static bool pays(const Amalgamation *a, int64_t zeros, int32_t border_saved)
{
    return (float)zeros
           <= (float)a->overhead.fixed + a->overhead.per_border_entry * (float)border_saved * (float)border_saved;
}

static int64_t zeros_in_parent(const Block *child, const Block *parent)
{
    return (int64_t)child->pivots * larger(0, parent->pivots + parent->border - child->border);
}

static void offer_to_parent(const Amalgamation *a, int32_t child, int32_t parent, int32_t wide_children)
{
    Block *c = &a->blocks[child], *p = &a->blocks[parent];

    /* A GPU factors wide siblings side by side, which is quicker than one after the other. */
    if (a->for_gpu && c->pivots > WIDE && wide_children > 1)
        return;
    if (pays(a, zeros_in_parent(c, p), c->border)) {
        p->pivots += c->pivots;
        a->into[child] = parent;
    }
}

/* The child that fits best goes first, since each merge makes the next one dearer. */
static void merge_children(const Amalgamation *a, int32_t parent, const int32_t *child, int32_t children)
{
    int32_t best = 0, wide = 0;

    for (int32_t k = 0; k < children; k++) {
        wide += a->blocks[child[k]].pivots > WIDE;
        if (a->blocks[child[k]].border > a->blocks[child[best]].border)
            best = k;
    }
    for (int32_t k = 0; k < children; k++)
        offer_to_parent(a, child[k == 0 ? best : k <= best ? k - 1 : k], parent, wide);
}

/* No border of a child is larger than `widest`. */
static void merge_tiny_siblings(const Amalgamation *a, const int32_t *child, int32_t children, int32_t widest)
{
    for (int32_t k = 0, open = -1; k < children; k++) {
        Block *b = &a->blocks[child[k]];

        if (a->into[child[k]] != child[k] || b->pivots >= a->overhead.tiny)
            continue;
        if (open >= 0) {
            const Block *other = &a->blocks[open];
            int32_t border = smaller(widest, b->border + other->border), pivots = b->pivots + other->pivots;
            int64_t zeros = front_entries(pivots, border) - front_entries(b->pivots, b->border)
                            - front_entries(other->pivots, other->border);

            if (pays(a, zeros, 0)) {
                *b = (Block){pivots, border, b->parent};
                a->into[open] = child[k];
            }
        }
        open = b->pivots < a->overhead.tiny ? child[k] : -1;
    }
}

static int32_t renumber_survivors(Block *blocks, int32_t count, const int32_t *into, int32_t *new_number)
{
    int32_t left = 0;

    for (int32_t b = 0; b < count; b++)
        if (into[b] == b)
            new_number[b] = left++;
    for (int32_t b = count - 1; b >= 0; b--)
        new_number[b] = new_number[into[b]];
    for (int32_t b = 0; b < count; b++)
        if (into[b] == b) {
            int32_t parent = blocks[b].parent;

            blocks[new_number[b]] = (Block){blocks[b].pivots, blocks[b].border, parent < 0 ? -1 : new_number[parent]};
        }
    return left;
}

int32_t amalgamate(Worker *worker, Block *blocks, int32_t count, bool for_gpu, bool whole, int32_t *new_number)
{
    ScratchMark mark = team_mark(worker);
    Amalgamation a = {blocks, for_gpu ? ON_GPU : ON_CPU, for_gpu, SCRATCH_ARRAY(worker, int32_t, count)};
    int32_t *parent = SCRATCH_ARRAY(worker, int32_t, count);

    for (int32_t b = 0; b < count; b++) {
        a.into[b] = b;
        parent[b] = blocks[b].parent < 0 ? count : blocks[b].parent;
    }
    Buckets children = bucket_by_key(worker, count, parent, count + 1);
    for (int32_t p = 0; p < count + whole; p++) {
        const int32_t *child = children.item + children.start[p];
        int32_t number = children.start[p + 1] - children.start[p];
        int32_t widest = p < count ? blocks[p].pivots + blocks[p].border : 0;

        if (p < count)
            merge_children(&a, p, child, number);
        merge_tiny_siblings(&a, child, number, widest);
    }
    count = renumber_survivors(blocks, count, a.into, new_number);
    team_release(worker, mark);
    return count;
}
