/* What a restore has made of each series so far, so that what was shared before a restart is shared after it. */
#ifndef DAEMON_STORE_MEMO_H
#define DAEMON_STORE_MEMO_H

#include "dist/comm/group.h"

typedef enum {
    MEMO_PATTERN,
    MEMO_MATRIX,
    MEMO_VECTOR,
    MEMO_PART,
    MEMO_PART_VALUES,
    MEMO_SOLVER,
} MemoKind;

/* A list. NULL is empty. */
typedef struct Memo Memo;

/* Local. NULL if it has none, or if `memo` itself is NULL. `key` stands for all that the thing was made from. */
void *memo_find(Memo *const *memo, const Group *group, MemoKind kind, uint64_t key);

/* Collective. Takes over the caller's reference, failure or not, and keeps it until memo_clear(). */
Status memo_keep(Memo **memo, Group *group, MemoKind kind, uint64_t key, void *thing, Error *err);
void memo_clear(Memo **memo);

#endif
