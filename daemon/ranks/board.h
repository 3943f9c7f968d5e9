/* The board shows which ranks are free, and which errands are under way. The scheduler goes through what is waiting in
 * order of precedence, and what cannot have all of its ranks yet holds them for the rest of that pass. So work on many
 * ranks is never starved by work on few. An errand that is paused leaves its ranks free, and locks its objects. */
#ifndef DAEMON_RANKS_BOARD_H
#define DAEMON_RANKS_BOARD_H

#include "daemon/ranks/errands.h"
#include "daemon/ranks/locks.h"

/* What wants a turn: a job, or an errand that is paused. */
typedef struct {
    JobRecord *job;
    Errand *errand;
    const Tenant *owner; /* NULL for nothing */
    Place place;
    uint64_t last_turn;
} Contender;

typedef struct {
    bool is_busy;
    bool held_turn;       /* by a contender that has been considered for a turn, against other contenders */
    uint64_t held;        /* the last pass in which it was held */
    double serving_since; /* when it began to run commands while a contender waited for it, or zero */
    double last_contest;  /* when it last did so */
    Contender next;       /* whose turn it is */
    uint64_t last_turns[TENANT_LIMIT];
} RankSlot;

typedef struct {
    Replica *replica;
    Orders *orders;
    RankSlot *slots;
    Locks *locks;
    Errand *errands; /* one for each leader and lane */
    uint64_t pass;
    Errand *under_way; /* out or paused, oldest first */
    int errands_out;   /* on other ranks than this */
    double last_sent;  /* when one last went there */
} Board;

// NOLINTNEXTLINE(bugprone-macro-parentheses): `errand` is a declarator
#define FOR_EACH_ERRAND(errand, board) for (Errand *errand = (board)->under_way; errand; (errand) = (errand)->next)

bool board_open(Board *board, Orders *orders); /* false without memory */
void board_close(Board *board);

/* Frees what the last pass held, and takes the locks of the paused errands. */
void board_begin_pass(Board *board);

/* Which of those kinds of lock lie on the route's objects or its job. */
unsigned board_locks_on(const Board *board, const Route *route, unsigned kinds);
/* Whether no paused errand uses the route's objects, and all ranks that it needs are free and not held. If it lacks
 * only the ranks, they are held now. */
bool board_claim(Board *board, const Route *route);
bool board_claim_everywhere(Board *board);
/* The same for the next slice of a paused errand. */
bool board_claim_again(Board *board, const Errand *errand);
/* Whether a command on rank 0 uses the buffer with that handle, or any buffer of that session. */
bool board_uses_buffer(const Board *board, uint64_t handle, uint64_t session);

bool board_has_lane(const Board *board, Place place, const Tenant *owner);
/* An empty errand in a free lane, for a claimed route. If an operand is missing there, it is for the transfer of that.
 * NULL while the owner has its share of the lanes. */
Errand *board_new_errand(Board *board, const Route *route, const Tenant *owner);
/* After its order is given. If it has ended already, this concludes it and is true. */
bool board_send_off(Board *board, Errand *errand);
/* Gives a paused errand its next slice. */
void board_resume(Board *board, Errand *errand);
/* Goes on with rank 0's own slice: to its end, or for a moment while other groups are in use. */
void board_work(Board *board);

/* An errand whose report has come, or NULL. It ends the job if one has been out for too long. */
Errand *board_find_report(Board *board);
/* False if the errand is only paused. */
bool board_conclude(Board *board, Errand *errand);

#endif
