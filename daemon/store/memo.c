/* A list of references. */
#include "daemon/store/memo.h"

#include "dist/comm/comm.h"
#include "dist/solver/solver.h"

struct Memo {
    Memo *next;
    const Group *group;
    MemoKind kind;
    uint64_t key;
    void *thing;
};

static void release(MemoKind kind, void *thing)
{
    switch (kind) {
    case MEMO_PATTERN:
        pattern_release(thing);
        break;
    case MEMO_MATRIX:
        matrix_release(thing);
        break;
    case MEMO_VECTOR:
        vector_release(thing);
        break;
    case MEMO_PART:
        part_release(thing);
        break;
    case MEMO_PART_VALUES:
        part_values_destroy(thing);
        break;
    case MEMO_SOLVER:
        solver_destroy(thing);
        break;
    }
}

void *memo_find(Memo *const *memo, const Group *group, MemoKind kind, uint64_t key)
{
    for (const Memo *item = memo ? *memo : NULL; item; item = item->next)
        if (item->key == key && item->kind == kind && item->group == group)
            return item->thing;
    return NULL;
}

Status memo_keep(Memo **memo, Group *group, MemoKind kind, uint64_t key, void *thing, Error *err)
{
    Memo *item = host_alloc(1, sizeof *item);

    if (comm_agree(group, item ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no host memory to read it"), err) != STATUS_OK
        || !item) {
        host_free(item);
        release(kind, thing);
        return err->status;
    }
    *item = (Memo){*memo, group, kind, key, thing};
    *memo = item;
    return STATUS_OK;
}

void memo_clear(Memo **memo)
{
    for (Memo *item; (item = *memo); host_free(item)) {
        *memo = item->next;
        release(item->kind, item->thing);
    }
}
