/* The board shows which ranks are free. The scheduler goes through what is waiting in order of precedence, and what
 * cannot have all of its ranks yet holds them for the rest of that pass. So work on many ranks is never starved by
 * work on few. */
#ifndef DAEMON_RANKS_BOARD_H
#define DAEMON_RANKS_BOARD_H

#include "daemon/ranks/errands.h"

typedef struct {
    bool is_busy;
    bool is_locked;       /* by the request of several commands that is under way */
    bool is_out;          /* it leads `errand`, whose report has yet to come */
    bool held_turn;       /* by a job that has been considered for a turn, against other jobs */
    uint64_t held;        /* the last pass in which it was held */
    double serving_since; /* when it began to run commands while a job waited for it, or zero */
    JobRecord *next_job;  /* whose turn it is */
    uint64_t last_turns[TENANT_LIMIT];
    Errand errand;
} RankSlot;

typedef struct {
    Replica *replica;
    Orders *orders;
    RankSlot *slots;
    uint64_t pass;
    bool has_key; /* that request is the one that claims */
    int errands_out;
    double last_sent; /* when an errand last went out */
} Board;

/* Whether all ranks that the route needs are free and not held. If not, they are held now. */
bool board_claim(Board *board, const Route *route);
bool board_claim_everywhere(Board *board);
void board_set_busy(Board *board, Place place, bool is_busy);
void board_set_locked(Board *board, Place place, bool is_locked);

/* The place's errand, emptied. */
Errand *board_new_errand(Board *board, const Route *route);
/* After its order is given. If rank 0 has carried it out, this concludes it and is true. */
bool board_send_off(Board *board, Errand *errand);

/* An errand whose report has come, or NULL. It ends the job if one has been out for too long. */
Errand *board_find_report(Board *board);
void board_conclude(Board *board, Errand *errand);

#endif
