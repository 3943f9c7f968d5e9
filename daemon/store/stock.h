/* Rank 0's count of the entries that need each series. One that none needs is deleted. It also knows which array in
 * memory a series came from, its "origin", so that a save writes only what is new. */
#ifndef DAEMON_STORE_STOCK_H
#define DAEMON_STORE_STOCK_H

#include "daemon/store/committer.h"

/* All zeros is empty. */
typedef struct {
    json_t *uses;    /* by id */
    json_t *origins; /* the description of a series on disk, which may since have gone */
} Stock;

void stock_clear(Stock *stock);

/* Counts a use of each series in `json`. Without memory it counts none, and is false. */
bool stock_hold(Stock *stock, json_t *json);
/* The reverse. Without a `committer` the files stay until the next start. */
void stock_release(Stock *stock, json_t *json, Committer *committer);

/* For content that a StoreWriter has just described. Each series that is on disk, or in `fresh` already, takes the
 * place of its twin; the others join `fresh`, by their origins. False without memory. */
bool stock_resolve(const Stock *stock, json_t *content, json_t *fresh);
/* The series of `fresh` are on disk now. */
void stock_learn(Stock *stock, json_t *fresh);
/* The same for content that has just been described after it was restored from `saved`. */
void stock_recognise(Stock *stock, json_t *content, const json_t *saved);

#endif
