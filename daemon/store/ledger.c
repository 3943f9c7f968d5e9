/* A writer keeps its seat for as long as it has changes that are not on disk. When all are taken, the rest share one.
 */
#include "daemon/store/ledger.h"

#include "kernels/host_memory.h"

enum {
    UNSIGNED_SEAT,
    SHARED_SEAT,
    FIRST_OWN_SEAT,
};

#define BIT(seat) ((Writers)1 << (seat))

Status ledger_add(Ledger *ledger, void *subject, bool is_job, LedgerLine **line, Error *err)
{
    if (*line || !ledger->is_kept)
        return STATUS_OK;
    if (!(*line = host_alloc(1, sizeof **line)))
        return fail(err, STATUS_NO_MEMORY, "no memory to keep track of what is saved");
    **line = (LedgerLine){.ledger = ledger, .id = ++ledger->last_id, .subject = subject, .is_job = is_job};
    return STATUS_OK;
}

void ledger_touch(LedgerLine *line)
{
    if (!line)
        return;

    Ledger *ledger = line->ledger;
    if (!line->writers) {
        line->next = ledger->changed;
        ledger->changed = line;
    }
    line->writers |= BIT(UNSIGNED_SEAT);
    line->change = ++ledger->changes;
    ledger->has_unsigned = true;
}

void ledger_strike(LedgerLine *line)
{
    if (line && !line->entry && !line->writers) {
        host_free(line);
    } else if (line) {
        line->subject = NULL;
        ledger_touch(line);
    }
}

void ledger_depend_on(LedgerLine *line)
{
    if (line && line->writers)
        ledger_touch(line);
}

static bool is_behind(const Seat *seat)
{
    return seat->saved < seat->changed;
}

static int take_seat(Ledger *ledger, uint64_t writer)
{
    int chosen = SHARED_SEAT;

    for (int seat = FIRST_OWN_SEAT; seat < LEDGER_SEATS; seat++) {
        if (ledger->seats[seat].writer == writer)
            return seat;
        if (!is_behind(&ledger->seats[seat])
            && (chosen == SHARED_SEAT || ledger->seats[seat].changed < ledger->seats[chosen].changed))
            chosen = seat;
    }
    if (chosen != SHARED_SEAT)
        ledger->seats[chosen] = (Seat){.writer = writer};
    return chosen;
}

bool ledger_sign(Ledger *ledger, const uint64_t *writers, size_t count)
{
    Writers signers = 0;

    if (!ledger->has_unsigned)
        return false;
    for (size_t i = 0; i < count; i++) {
        int seat = take_seat(ledger, writers[i]);

        if (!is_behind(&ledger->seats[seat]))
            ledger->seats[seat].since = ledger->changes;
        ledger->seats[seat].changed = ledger->changes;
        signers |= BIT(seat);
    }
    for (LedgerLine *line = ledger->changed; line; line = line->next)
        if (line->writers & BIT(UNSIGNED_SEAT))
            line->writers = (line->writers & ~BIT(UNSIGNED_SEAT)) | signers;
    ledger->has_unsigned = false;
    return true;
}

Writers ledger_seats_of(const Ledger *ledger, uint64_t writer)
{
    Writers seats = 0;

    for (int seat = SHARED_SEAT; seat < LEDGER_SEATS; seat++)
        if (is_behind(&ledger->seats[seat])
            && (writer == EVERY_WRITER || seat == SHARED_SEAT || ledger->seats[seat].writer == writer))
            seats |= BIT(seat);
    return seats;
}

/* A number of its own tells this wish from one that has failed. */
uint64_t ledger_want(Ledger *ledger, uint64_t writer)
{
    Writers seats = ledger_seats_of(ledger, writer);

    ledger->changes++;
    for (int seat = SHARED_SEAT; seat < LEDGER_SEATS; seat++)
        if (seats & BIT(seat))
            ledger->seats[seat].wanted = ledger->changes;
    return ledger->changes;
}

/* For a seat that is behind. Changes after the wish are no part of it. */
static bool holds_back(const Seat *seat, uint64_t change)
{
    return seat->saved < change && seat->since <= change;
}

bool ledger_has_tried(const Ledger *ledger, uint64_t writer, uint64_t change, Error *outcome)
{
    Writers seats = ledger_seats_of(ledger, writer);

    outcome->status = STATUS_OK;
    for (const Seat *seat = ledger->seats; seats; seat++, seats >>= 1) {
        if (!(seats & 1) || !holds_back(seat, change))
            continue;
        if (seat->attempted < change)
            return false;
        *outcome = seat->failure;
    }
    return true;
}

Writers ledger_wanting(const Ledger *ledger)
{
    Writers writers = 0;

    for (int seat = SHARED_SEAT; seat < LEDGER_SEATS; seat++)
        if (is_behind(&ledger->seats[seat]) && ledger->seats[seat].attempted < ledger->seats[seat].wanted)
            writers |= BIT(seat);
    return writers;
}

Writers ledger_company(const Ledger *ledger, Writers writers)
{
    for (Writers before = 0; before != writers;) {
        before = writers;
        for (const LedgerLine *line = ledger->changed; line; line = line->next)
            writers |= line->writers & writers ? line->writers : 0;
    }
    return writers;
}

static void free_line(LedgerLine *line)
{
    json_decref(line->entry);
    host_free(line);
}

void ledger_settle(Ledger *ledger, Writers writers, uint64_t change, const Error *outcome)
{
    Writers settled = 0;

    for (int index = SHARED_SEAT; index < LEDGER_SEATS; index++) {
        Seat *seat = &ledger->seats[index];

        if (!(writers & BIT(index)))
            continue;
        seat->attempted = change;
        if (outcome->status == STATUS_OK)
            seat->saved = change;
        else
            seat->failure = *outcome;
        settled |= is_behind(seat) ? 0 : BIT(index);
    }
    for (LedgerLine **link = &ledger->changed, *line; outcome->status == STATUS_OK && (line = *link);) {
        line->writers = line->writers & writers && line->change <= change ? 0 : line->writers & ~settled;
        if (line->writers) {
            link = &line->next;
            continue;
        }
        *link = line->next;
        if (!line->subject)
            free_line(line);
    }
}

void ledger_close(Ledger *ledger)
{
    for (LedgerLine *line; (line = ledger->changed); free_line(line))
        ledger->changed = line->next;
}
