/* An envelope stays in `ready`, and keeps its session's others back, until it is finished or must wait. */
#include "daemon/ranks/queue.h"

#include <math.h>

static const double POLL_SECONDS = 0.002;
static const double LATE_SECONDS = 0.1;     /* in which a late solve may still begin, and so give a report */
static const double STREAK_SECONDS = 0.002; /* for the commands of one request, before other sessions go first */

static void append(Envelope **list, Envelope *envelope)
{
    while (*list)
        list = &(*list)->next;
    envelope->next = NULL;
    *list = envelope;
}

static bool is_among(const Envelope *envelope, const Envelope *first)
{
    while (first != envelope && first->queued != envelope->queued)
        first = first->next;
    return first != envelope;
}

/* Tenants take turns, however many clients each has: it goes behind its tenant's last, and one more of every other.
 * `queued` is the same for all requests of a tenant. */
static void line_up(Queue *queue, Envelope *envelope)
{
    Envelope **round = &queue->ready;

    for (Envelope **link = round; *link; link = &(*link)->next)
        if ((*link)->queued == envelope->queued || !envelope->queued)
            round = &(*link)->next;

    Envelope **link = round;
    for (uint64_t session = 0; *link && ((*link)->caller.session == session || !is_among(*link, *round));
         link = &(*link)->next)
        session = (*link)->caller.session;
    envelope->next = *link;
    *link = envelope;
}

static Envelope *detach(Envelope **link)
{
    Envelope *envelope = *link;

    *link = envelope->next;
    return envelope;
}

static void hold(Queue *queue, Envelope *envelope)
{
    envelope->until = seconds_now() + POLL_SECONDS;
    append(&queue->waiting, envelope);
}

/* Even a request that has failed may have changed something first. */
static void finish(Queue *queue, Replica *replica, Envelope *envelope)
{
    bool succeeded = envelope->err.status == STATUS_OK;

    if (envelope->changed && !envelope->request->scratch) {
        uint64_t session = envelope->caller.session;

        envelope->changed = false;
        envelope->wait = (Wait){.kind = WAIT_SAVE, .id = ledger_want(&replica->ledger, session), .writer = session};
        hold(queue, envelope);
    } else if (succeeded && envelope->stopping && !queue->stopping) {
        queue->stopping = true;
        replica->channel->farewell = envelope;
    } else {
        channel_finish(replica->channel, envelope);
    }
}

/* What the last command of a request makes has no name, and would end with the session. */
static void cancel_for_session(Board *board, uint64_t session)
{
    FOR_EACH_ERRAND (errand, board)
        if (errand->created && errand->envelopes[0]->caller.session == session
            && errand->index + 1 == errand->envelopes[0]->request->n_commands)
            errand->order.is_cancelled = true;
}

void queue_take_arrivals(Queue *queue, Board *board)
{
    for (Envelope *envelope; (envelope = channel_take(board->replica->channel));) {
        Envelope *last = NULL;

        if (envelope->kind == ENVELOPE_END_SESSION)
            cancel_for_session(board, envelope->caller.session);
        for (Envelope *other = queue->ready; other; other = other->next)
            last = other->caller.session == envelope->caller.session ? other : last;
        while (last && last->behind)
            last = last->behind;
        if (last)
            last->behind = envelope;
        else
            line_up(queue, envelope);
    }
}

static Envelope **link_to(Queue *queue, const Envelope *envelope)
{
    Envelope **link = &queue->ready;

    while (*link != envelope)
        link = &(*link)->next;
    return link;
}

/* Unless the next of its session has joined a batch, and relies on it to be kept back. */
static void send_to_back(Queue *queue, Envelope *envelope)
{
    if (!envelope->next || envelope->next->caller.session != envelope->caller.session)
        line_up(queue, detach(link_to(queue, envelope)));
}

static void leave(Queue *queue, Envelope *envelope)
{
    Envelope **link = link_to(queue, envelope);

    envelope->has_begun = false;
    detach(link);
    if (envelope->behind)
        line_up(queue, envelope->behind);
    envelope->behind = NULL;
}

/* Whether it has another command to run now. If not, it leaves the queue. */
static bool goes_on(Queue *queue, Board *board, Envelope *envelope)
{
    bool is_well = envelope->err.status == STATUS_OK;

    envelope->away = false;
    if (is_well && envelope_command(envelope) && (envelope->wait.kind == WAIT_NONE || room_is_wanted(envelope->room)))
        return true;
    leave(queue, envelope);
    if (is_well && envelope->wait.kind != WAIT_NONE)
        hold(queue, envelope);
    else
        finish(queue, board->replica, envelope);
    return false;
}

static bool end_session(Queue *queue, Board *board, Envelope *notice)
{
    Replica *replica = board->replica;
    uint64_t session = notice->caller.session;
    Error err;

    for (const Envelope *other = queue->ready; other; other = other->next)
        if (other != notice && other->caller.session == session)
            return false;
    if (board_uses_buffer(board, 0, session))
        return false;
    error_set(&err, STATUS_CANCELLED, "the client's session ended before its request did");
    for (Envelope **link = &queue->waiting; *link;) {
        if ((*link)->caller.session != session || (*link)->stopping) {
            link = &(*link)->next;
            continue;
        }
        errand_refuse(board->orders, *link, &err);
        channel_finish(replica->channel, detach(link));
    }
    roster_end_session(&replica->roster, session);
    registry_end_session(&replica->catalog.registry, session);
    leave(queue, notice);
    envelope_destroy(notice);
    return true;
}

/* The ranks' own endpoints have no key list, so a session that loses its key loses its tickets. */
static bool take_notice(Queue *queue, Board *board, Envelope *notice)
{
    const Registry *catalog = &board->replica->catalog.registry;

    if (notice->kind == ENVELOPE_END_SESSION)
        return end_session(queue, board, notice);
    for (size_t i = catalog->count; i-- > 0;)
        if (object_as(catalog->objects[i], OBJECT_SHIPMENT) && catalog->objects[i]->session == notice->caller.session)
            object_destroy(catalog->objects[i]);
    leave(queue, notice);
    envelope_destroy(notice);
    return true;
}

/* A multiply joins if its operands are at the place already. */
static bool join(Board *board, Errand *errand, Envelope *envelope)
{
    const Catalog *catalog = &board->replica->catalog;
    Route route;
    Error err;

    if (errand->envelope_count == BATCH_LIMIT || envelope->away || envelope->unbatched
        || !multiply_can_join(errand->envelopes, errand->envelope_count, envelope)
        || errand_route(board->orders, envelope, errand->envelope_count, &route, &err) != STATUS_OK
        || locks_keep_out(board->locks, envelope))
        return false;
    if (board_locks_on(board, &route, LOCKS_OF_ORDERS))
        return false;
    for (size_t i = 0; i < route.need_count; i++)
        if (route_missing(catalog, &route, &route.needs[i]))
            return false;
    for (size_t i = 0; i < route.need_count; i++)
        route_bring(&errand->route, object_get(&catalog->registry, route.needs[i].handle), true);
    errand->envelopes[errand->envelope_count++] = envelope;
    return envelope->away = true;
}

static bool follows_own_session(const Envelope *previous, const Envelope *envelope)
{
    return previous && previous->caller.session == envelope->caller.session;
}

/* One that joins from behind comes into the queue right after its predecessor, which keeps it back if the batch fails.
 */
static void gather_multiplies(Board *board, Errand *errand)
{
    Envelope *first = errand->envelopes[0];

    if (first->unbatched || !multiply_can_join(NULL, 0, first))
        return;
    for (Envelope *envelope = first, *previous = NULL; envelope; previous = envelope, envelope = envelope->next) {
        Envelope *behind = envelope->behind;
        bool is_member = envelope == errand->envelopes[errand->envelope_count - 1]
                         || (!follows_own_session(previous, envelope) && join(board, errand, envelope));

        if (is_member && behind && join(board, errand, behind)) {
            behind->next = envelope->next;
            envelope->next = behind;
            envelope->behind = NULL;
        }
    }
}

static void take_back_mates(Queue *queue, Board *board, const Errand *errand)
{
    for (size_t i = 1; i < errand->envelope_count; i++)
        goes_on(queue, board, errand->envelopes[i]);
}

typedef enum {
    STEP_BLOCKED, /* its ranks or its objects are not free */
    STEP_AGAIN,   /* something has changed, but the command has yet to run */
    STEP_OVER,
    STEP_AWAY,
} Step;

static Step start_errand(Queue *queue, Board *board, Envelope *envelope, const Route *route)
{
    Errand *errand =
        board_new_errand(board, route, tenant_named(&board->replica->tenants, envelope->caller.tenant, &(Error){0}));

    if (!errand)
        return STEP_BLOCKED;
    errand->envelopes[errand->envelope_count++] = envelope;
    envelope->away = true;
    turns_note_command(board, errand);

    bool brings = errand->order.kind == ORDER_TRANSFER;
    if (brings)
        errand_bring(board->orders, errand);
    else
        gather_multiplies(board, errand);
    if ((brings || errand_start(board->orders, errand)) && !board_send_off(board, errand))
        return STEP_AWAY;
    take_back_mates(queue, board, errand);
    envelope->away = false;
    return brings && envelope->err.status == STATUS_OK ? STEP_AGAIN : STEP_OVER;
}

static void lock_for_waiter(Board *board, const Route *route)
{
    for (size_t i = 0; i < route->need_count; i++) {
        const Record *record = record_get(&board->replica->catalog, route->needs[i].handle);

        if (record)
            locks_add(board->locks, (Lock){record->base.family, record->home, LOCK_OF_WAITING_COMMAND});
    }
}

/* A request that has begun passes the locks of other requests, so that no two wait for each other. */
static bool claim(Board *board, const Envelope *envelope, const Route *route)
{
    const Sparsed__Command *command = envelope_command(envelope);

    if (!envelope->has_begun
        && (locks_keep_out(board->locks, envelope) || board_locks_on(board, route, LOCK_OF_WAITING_JOB)))
        return false;
    if (command->kind_case == SPARSED__COMMAND__KIND_DESTROY && board_uses_buffer(board, command->destroy->handle, 0))
        return false;
    if (board_locks_on(board, route, LOCKS_OF_ORDERS) == LOCK_OF_TURN)
        lock_for_waiter(board, route);
    return board_claim(board, route);
}

/* A solve whose matrix another command keeps for long must not outstay its deadline for that. */
static Step wait_or_refuse(Board *board, Envelope *envelope, const Route *route)
{
    const Sparsed__Command *command = envelope_command(envelope);
    Error err;

    if (!route->starts_job || command->solve->submit || command->solve->deadline <= 0
        || seconds_now() < envelope->arrived + command->solve->deadline + LATE_SECONDS)
        return STEP_BLOCKED;
    error_set(&err, STATUS_DEADLINE, "the deadline passed before the solve began: other work was using its matrix");
    errand_refuse(board->orders, envelope, &err);
    return STEP_OVER;
}

/* One that was refused memory is not tried beside a paused command, or each might make the other fail. */
static bool awaits_memory(const Board *board, Envelope *envelope)
{
    double now = seconds_now();

    if (envelope_awaits_readers(envelope, now))
        envelope->retry_at = fmax(envelope->retry_at, now + POLL_SECONDS);
    return now < envelope->retry_at
           || (envelope->has_lacked_memory && board->locks->kinds & LOCK_OF_COMMAND && !envelope->has_begun
               && now < envelope->arrived + MEMORY_WAIT_SECONDS);
}

static Step step(Queue *queue, Board *board, Envelope *envelope)
{
    Route route;
    Error err;

    if (awaits_memory(board, envelope))
        return STEP_BLOCKED;
    if (errand_route(board->orders, envelope, 0, &route, &err) != STATUS_OK) {
        errand_refuse(board->orders, envelope, &err);
        return STEP_OVER;
    }
    route.is_everywhere |= room_is_wanted(envelope->room);
    if (!claim(board, envelope, &route))
        return board_locks_on(board, &route, LOCKS_OF_ORDERS) ? wait_or_refuse(board, envelope, &route) : STEP_BLOCKED;
    envelope->has_begun |= envelope->done + 1 < envelope->request->n_commands;
    if (room_is_wanted(envelope->room)) {
        errand_make_room(board->orders, board->locks, route.place,
                         tenant_named(&board->replica->tenants, envelope->caller.tenant, &err), envelope->room);
        envelope->room = ROOM_MADE;
        return STEP_AGAIN;
    }
    if (route.place.count)
        return start_errand(queue, board, envelope, &route);
    errand_run_in_catalog(board->orders, envelope);
    return STEP_OVER;
}

/* Runs the envelope's commands for as long as their ranks are free, and says whether anything happened. */
static bool proceed(Queue *queue, Board *board, Envelope *envelope)
{
    double end = seconds_now() + STREAK_SECONDS;

    for (bool has_moved = false;; has_moved = true) {
        Step outcome = step(queue, board, envelope);

        if (outcome == STEP_BLOCKED)
            return has_moved;
        if (outcome == STEP_AWAY || (outcome == STEP_OVER && !goes_on(queue, board, envelope)))
            return true;
        if (outcome == STEP_OVER && seconds_now() >= end) {
            send_to_back(queue, envelope);
            return true;
        }
    }
}

void queue_lock_for_requests(const Queue *queue, Board *board)
{
    for (const Envelope *envelope = queue->ready; envelope; envelope = envelope->next)
        if (envelope->has_begun)
            locks_add_request(board->locks, envelope);
}

bool queue_serve_one(Queue *queue, Board *board)
{
    for (Envelope *envelope = queue->ready, *previous = NULL; envelope; previous = envelope, envelope = envelope->next)
        if (!envelope->away && !follows_own_session(previous, envelope)
            && (envelope->kind == ENVELOPE_REQUEST ? proceed : take_notice)(queue, board, envelope))
            return true;
    return false;
}

void queue_take_back(Queue *queue, Board *board, const Errand *errand)
{
    Envelope *envelope = errand->envelopes[0];

    take_back_mates(queue, board, errand);
    if (envelope && queue->stopping && errand->order.is_cancelled && envelope->err.status == STATUS_CANCELLED)
        error_set(&envelope->err, STATUS_UNREACHABLE, "the daemon is stopping");
    if (envelope && errand->order.kind == ORDER_TRANSFER && envelope->err.status == STATUS_OK) {
        /* It goes first, before another takes the operand away again. */
        detach(link_to(queue, envelope));
        envelope->away = false;
        envelope->next = queue->ready;
        queue->ready = envelope;
    } else if (envelope && goes_on(queue, board, envelope)) {
        send_to_back(queue, envelope);
    }
}

/* A failed save fails the envelope. */
static bool save_is_over(const Replica *replica, Envelope *envelope)
{
    Error outcome;

    if (!ledger_has_tried(&replica->ledger, envelope->wait.writer, envelope->wait.id, &outcome))
        return false;
    if (outcome.status != STATUS_OK)
        error_set(&envelope->err, outcome.status, "the changes are in memory, but could not be saved: %.440s",
                  outcome.message);
    return true;
}

static bool wait_is_over(const Replica *replica, Envelope *envelope, double now)
{
    if (envelope->wait.kind == WAIT_MOMENT)
        return now >= envelope->until;
    if (envelope->wait.kind == WAIT_SAVE)
        return save_is_over(replica, envelope);

    const JobRecord *job = roster_get(&replica->roster, envelope->wait.id);
    return !job || job_record_is_done(job);
}

/* They go to the front, oldest first. */
void queue_resume_waiting(Queue *queue, Replica *replica)
{
    Envelope **front = &queue->ready, *saved = NULL;
    double now = seconds_now();

    for (Envelope **link = &queue->waiting; *link;) {
        Envelope *envelope = *link;

        if (!wait_is_over(replica, envelope, now)) {
            link = &envelope->next;
            continue;
        }
        detach(link);
        if (envelope->wait.kind == WAIT_SAVE)
            envelope->wait = (Wait){0};
        if (envelope->err.status != STATUS_OK || !envelope_command(envelope)) {
            append(&saved, envelope);
            continue;
        }
        envelope->next = *front;
        *front = envelope;
        front = &envelope->next;
    }
    while (saved)
        finish(queue, replica, detach(&saved));
}

static void turn_away(Replica *replica, Envelope *envelope)
{
    if (envelope->kind != ENVELOPE_REQUEST) {
        envelope_destroy(envelope);
        return;
    }
    if (envelope->wait.kind != WAIT_SAVE || !save_is_over(replica, envelope)
        || (envelope->err.status == STATUS_OK && envelope_command(envelope)))
        error_set(&envelope->err, STATUS_UNREACHABLE, "the daemon is stopping");
    channel_finish(replica->channel, envelope);
}

void queue_turn_away(Queue *queue, Replica *replica)
{
    while (queue->waiting)
        turn_away(replica, detach(&queue->waiting));
    for (Envelope *envelope; (envelope = queue->ready);) {
        leave(queue, envelope);
        turn_away(replica, envelope);
    }
}
