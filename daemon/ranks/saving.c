/* A snapshot must find each of its subjects whole, and hold whole requests. */
#include "daemon/ranks/saving.h"

#include <math.h>
#include <time.h>

#include "daemon/state/job_store.h"
#include "daemon/state/save.h"
#include "daemon/state/snapshot.h"

/* The pause after a turn is in proportion to it, so that others have a third of the time if they want it. */
static const double LEAST_PAUSE_SECONDS = 3e-4;
static const uint64_t THE_DAEMON = 1; /* the writer of what no request or job has changed, as by an expiry */

void saving_catch_up(Saving *saving, Replica *replica)
{
    Ledger *ledger = &replica->ledger;
    double interval = replica->config->save_interval;

    if (!replica->directory)
        return;
    saves_collect(replica);
    if (ledger_sign(ledger, &THE_DAEMON, 1))
        ledger_want(ledger, THE_DAEMON);
    if (!ledger->changed || interval <= 0) {
        saving->next_round = 0;
    } else if (!saving->next_round || seconds_now() >= saving->next_round) {
        if (saving->next_round)
            ledger_want(ledger, EVERY_WRITER);
        saving->next_round = seconds_now() + interval;
    }
}

static bool job_is_locked(const Board *board, const JobRecord *job)
{
    return locks_on(board->locks, job->family, job->place, LOCKS_OF_ORDERS);
}

/* A turn changes no matrix or solver, but may write its job's outputs. */
static bool is_locked(const Board *board, const LedgerLine *line)
{
    const Record *record = line->is_job ? NULL : as_record(line->subject);

    if (!line->subject || (line->entry && line->version == line_version(line)))
        return false;
    if (line->is_job)
        return job_is_locked(board, line->subject);
    return record
           && locks_on(board->locks, record->base.family, record->home,
                       record->base.type->kind == OBJECT_VECTOR ? LOCKS_OF_ORDERS : LOCK_OF_COMMAND);
}

static Writers writers_to_exclude(const Board *board, const Queue *queue)
{
    const Ledger *ledger = &board->replica->ledger;
    Writers writers = 0;

    for (const Envelope *envelope = queue->ready; envelope; envelope = envelope->next)
        if (envelope->changed && envelope->kind == ENVELOPE_REQUEST && !envelope->retry_at)
            writers |= ledger_seats_of(ledger, envelope->caller.session);
    for (const LedgerLine *line = ledger->changed; board->under_way && line; line = line->next)
        writers |= is_locked(board, line) ? line->writers : 0;
    return writers;
}

static bool may_shelve(const Board *board, const JobRecord *job)
{
    return job->shelving == SHELVING_DUE && !job_is_locked(board, job);
}

static void give_order(Board *board, Writers writers)
{
    orders_give(board->orders, &(Order){.kind = ORDER_SAVE, .place = replica_everywhere(board->replica), .id = writers},
                NULL);
}

bool saving_tend(Saving *saving, Board *board, const Queue *queue)
{
    Replica *replica = board->replica;

    if (!replica->directory)
        return false;

    double began = seconds_now();
    Writers writers = ledger_wanting(&replica->ledger) ? saves_choose(replica, writers_to_exclude(board, queue)) : 0;
    bool has_reason = writers || (saves_are_writing(replica->directory) && began >= saving->next_step);

    FOR_EACH_JOB_RECORD (job, &replica->roster)
        has_reason |= may_shelve(board, job);
    if (!has_reason || !board_claim_everywhere(board))
        return false;
    FOR_EACH_JOB_RECORD (job, &replica->roster)
        job->shelving = may_shelve(board, job) ? SHELVING_NOW : job->shelving;
    give_order(board, writers);

    double now = seconds_now();
    if (!writers)
        saving->next_step = now + fmax((now - began) / 2, LEAST_PAUSE_SECONDS);
    return true;
}

static Status save_everything(Board *board, Error *err)
{
    Replica *replica = board->replica;
    Ledger *ledger = &replica->ledger;

    ledger_sign(ledger, &THE_DAEMON, 1);

    uint64_t change = ledger_want(ledger, EVERY_WRITER);
    for (saves_collect(replica); !ledger_has_tried(ledger, EVERY_WRITER, change, err) || replica->directory->saves;
         saves_collect(replica)) {
        Writers writers = saves_choose(replica, 0);

        if (writers || saves_are_writing(replica->directory))
            give_order(board, writers);
        if (!writers)
            nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * LEAST_PAUSE_SECONDS)}, NULL);
    }
    return err->status;
}

/* The ages of results are saved apart, since a failure to do so loses nothing. */
Status saving_finish(Board *board, Error *err)
{
    if (!board->replica->directory)
        return STATUS_OK;
    if (save_everything(board, err) != STATUS_OK)
        return err->status;
    jobs_note_ages(&board->replica->roster);
    save_everything(board, &(Error){0});
    return STATUS_OK;
}
