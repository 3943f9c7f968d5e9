/* Rank 0's account of what is on disk, and of who has changed what since.
 *
 * Each named object and each saved job has a line. A change is signed by its writer, which is a session or a job. A
 * save takes all the changes of some writers, so it holds whole requests, and a client waits only for those who have
 * changed the same things. */
#ifndef DAEMON_STORE_LEDGER_H
#define DAEMON_STORE_LEDGER_H

#include "daemon/store/json.h"

enum {
    LEDGER_SEATS = 64
};

/* A set of writers, with a bit for each seat. */
typedef uint64_t Writers;

#define EVERY_WRITER UINT64_C(0) /* in place of a writer's id */

typedef struct Ledger Ledger;

typedef struct LedgerLine {
    Ledger *ledger;
    int64_t id;
    void *subject; /* a record of the catalog or of the roster; NULL once that has gone */
    bool is_job;
    json_t *entry;    /* as it is on disk, or NULL */
    uint64_t version; /* of the contents in that entry */

    /* While it has changes that are not on disk. */
    Writers writers;
    uint64_t change; /* the number of the last */
    struct LedgerLine *next;
} LedgerLine;

/* The numbers are those of changes. */
typedef struct {
    uint64_t writer;
    uint64_t since; /* it has been behind from this one on */
    uint64_t changed, wanted, attempted, saved;
    Error failure; /* of the last attempt */
} Seat;

/* All zeros is empty, and keeps nothing. */
struct Ledger {
    bool is_kept;
    int64_t last_id;
    uint64_t changes;
    bool has_unsigned;
    LedgerLine *changed;
    Seat seats[LEDGER_SEATS];
};

/* Gives the subject a line, unless it has one or the ledger is not kept. */
Status ledger_add(Ledger *ledger, void *subject, bool is_job, LedgerLine **line, Error *err);

/* These three take NULL. The first is for any change, and the second for the end of the subject. The third makes the
 * next signer wait for the line's earlier changes too. */
void ledger_touch(LedgerLine *line);
void ledger_strike(LedgerLine *line);
void ledger_depend_on(LedgerLine *line);

/* Makes the changes since the last call those of these writers, and says whether there were any. */
bool ledger_sign(Ledger *ledger, const uint64_t *writers, size_t count);
/* Asks for a save of the writer's changes so far, even if one has failed. Gives the number to wait for. */
uint64_t ledger_want(Ledger *ledger, uint64_t writer);

/* Whether the writer's changes up to that number are on disk, or a save of them has failed. */
bool ledger_has_tried(const Ledger *ledger, uint64_t writer, uint64_t change, Error *outcome);

/* The writers whose save is wanted and has not been tried. */
Writers ledger_wanting(const Ledger *ledger);
Writers ledger_seats_of(const Ledger *ledger, uint64_t writer);
/* These, and all who must be saved with them. */
Writers ledger_company(const Ledger *ledger, Writers writers);

/* After a save of the writers' changes up to that number. Lines whose subjects have gone may be freed. */
void ledger_settle(Ledger *ledger, Writers writers, uint64_t change, const Error *outcome);
/* Once all subjects have gone. */
void ledger_close(Ledger *ledger);

#endif
