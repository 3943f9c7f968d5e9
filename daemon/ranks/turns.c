/* Each rank has a job that should go next. Of those, the one whose last turn is oldest has the first call on its ranks.
 */
#include "daemon/ranks/turns.h"

#include <math.h>

static const double TURN_SECONDS = 0.01;
static const double FIRST_TURN_SECONDS = 0.025; /* enough for most small solves, set-up included */
static const double SLICE_SECONDS = 1e-4;
static const double SHARING_SECONDS = 1; /* other groups count as in use for this long after an order */

static bool may_run(const Replica *replica, const JobRecord *job)
{
    return job->view.state == JOB_STATE(RUNNING)
           || (job->view.state == JOB_STATE(QUEUED) && job->owner->running_jobs < replica->config->running_jobs);
}

/* Any job of the group may end in the turn of a batch mate, so the outputs of all must be there. */
static Route route_of_turn(const Replica *replica, const JobRecord *job)
{
    Route route = {.place = job->place, .is_everywhere = room_is_wanted(job->news.room)};

    FOR_EACH_JOB_RECORD (other, &replica->roster) {
        uint64_t outputs[] = {other->news.outputs.solution, other->news.outputs.best};

        if (job_record_is_done(other) || !place_equal(other->place, job->place)
            || other->news.solver != job->news.solver)
            continue;
        for (size_t i = 0; i < COUNT_OF(outputs) && route.need_count < ROUTE_NEEDS; i++)
            if (outputs[i] && route_missing(&replica->catalog, &route, &(Need){outputs[i], true}))
                route_bring(&route, object_get(&replica->catalog.registry, outputs[i]), true);
    }
    return route;
}

static void give(Board *board, const Order *order)
{
    Errand *errand = board_new_errand(board, &(Route){.place = order->place});

    errand->order = *order;
    orders_give(board->orders, &errand->order, NULL);
    board_send_off(board, errand);
}

/* If the job's route asks for anything before its turn, this does that instead, and is true. */
static bool clear_way(Board *board, JobRecord *job, const Route *route)
{
    Error err;

    if (room_is_wanted(job->news.room)) {
        errand_make_room(board->orders, job->place, job->owner, job->news.room);
        job->news.room = ROOM_MADE;
        return true;
    }
    if (errand_bring(board->orders, route, &err) == STATUS_OK)
        return route->need_count == ROUTE_NEEDS;
    give(board, &(Order){.kind = ORDER_FAIL_JOB, .place = job->place, .id = job->view.id});
    return true;
}

bool turns_stop_one(Board *board)
{
    double now = seconds_now();

    FOR_EACH_JOB_RECORD (job, &board->replica->roster) {
        bool late = job->deadline > 0 && now >= job->deadline;

        if (job_record_is_done(job) || !(job->view.cancelled || late))
            continue;

        Route route = route_of_turn(board->replica, job);
        if (!board_claim(board, &route))
            continue;
        if (!clear_way(board, job, &route))
            give(board, &(Order){.kind = ORDER_STOP_JOB,
                                 .place = job->place,
                                 .id = job->view.id,
                                 .reason = late ? STOP_DEADLINE : STOP_CANCELLED});
        return true;
    }
    return false;
}

static bool goes_before(const RankSlot *slot, const JobRecord *job, const JobRecord *other)
{
    return job->owner == other->owner ? job->last_turn < other->last_turn
                                      : slot->last_turns[job->owner->number] < slot->last_turns[other->owner->number];
}

static void choose_next_jobs(Board *board, double now)
{
    FOR_EACH_RANK (rank, replica_everywhere(board->replica)) {
        board->slots[rank].next_job = NULL;
        board->slots[rank].held_turn = false;
    }
    FOR_EACH_JOB_RECORD (job, &board->replica->roster) {
        if (!may_run(board->replica, job) || now < job->resting_until)
            continue;
        FOR_EACH_RANK (rank, job->place) {
            RankSlot *slot = &board->slots[rank];

            if (!slot->next_job || goes_before(slot, job, slot->next_job))
                slot->next_job = job;
        }
    }
    FOR_EACH_RANK (rank, replica_everywhere(board->replica))
        if (!board->slots[rank].next_job)
            board->slots[rank].serving_since = 0;
}

static JobRecord *oldest_unconsidered(const Board *board)
{
    JobRecord *oldest = NULL;

    FOR_EACH_RANK (rank, replica_everywhere(board->replica)) {
        JobRecord *job = board->slots[rank].next_job;

        if (job && !board->slots[rank].held_turn && (!oldest || job->last_turn < oldest->last_turn))
            oldest = job;
    }
    return oldest;
}

static void add_mates(Replica *replica, const JobRecord *next, Order *order)
{
    double now = seconds_now();

    FOR_EACH_JOB_RECORD (job, &replica->roster) {
        if (job != next && place_equal(job->place, next->place) && job->news.solver == next->news.solver
            && job->news.matrix == next->news.matrix && !job->view.iterations && may_run(replica, job)
            && now >= job->resting_until && order->mate_count + 1 < MOST_MATES) {
            order->mates[order->mate_count++] = job->view.id;
            roster_set_running(&replica->roster, job);
        }
    }
    if (order->mate_count)
        order->mates[order->mate_count++] = next->view.id;
}

static void begin_turn(Board *board, OwnTurn *own, JobRecord *job)
{
    Roster *roster = &board->replica->roster;
    Order order = {.kind = ORDER_TURN,
                   .place = job->place,
                   .id = job->view.id,
                   .seconds = job->view.state == JOB_STATE(QUEUED) ? FIRST_TURN_SECONDS : TURN_SECONDS};

    job->last_turn = roster->last_turn += 2;
    roster_set_running(roster, job);
    FOR_EACH_RANK (rank, job->place) {
        board->slots[rank].last_turns[job->owner->number] = roster->last_turn;
        board->slots[rank].serving_since = 0;
    }
    if (job->place.first == 0) {
        *own = (OwnTurn){.job = job->view.id, .place = job->place, .seconds_left = order.seconds};
        board_set_busy(board, job->place, true);
        return;
    }
    add_mates(board->replica, job, &order);
    give(board, &order);
}

bool turns_give_one(Board *board, OwnTurn *own, bool overdue_only)
{
    double now = seconds_now();

    choose_next_jobs(board, now);
    for (JobRecord *job; (job = oldest_unconsidered(board));) {
        bool is_overdue = false, is_behind = false;

        FOR_EACH_RANK (rank, job->place) {
            RankSlot *slot = &board->slots[rank];

            is_overdue |= slot->serving_since && now - slot->serving_since >= TURN_SECONDS;
            is_behind |= slot->held_turn;
            slot->held_turn = true;
        }
        if (is_behind || (overdue_only && !is_overdue) || !board_claim(board, &(Route){.place = job->place}))
            continue;

        Route route = route_of_turn(board->replica, job);
        if (!board_claim(board, &route))
            continue;
        if (!clear_way(board, job, &route))
            begin_turn(board, own, job);
        return true;
    }
    return false;
}

void turns_take_slice(Board *board, OwnTurn *own)
{
    Replica *replica = board->replica;
    const JobRecord *job = roster_get(&replica->roster, own->job);
    double began = seconds_now();
    bool is_shared = own->place.count < replica->group->size && began - board->last_sent < SHARING_SECONDS;
    Order order = {.kind = ORDER_TURN,
                   .place = own->place,
                   .id = own->job,
                   .seconds = is_shared ? SLICE_SECONDS : own->seconds_left};

    if (job && !own->has_begun)
        add_mates(replica, job, &order);
    if (job)
        give(board, &order);
    own->has_begun = true;
    own->seconds_left -= seconds_now() - began;
    if (job && is_shared && own->seconds_left > 0 && !job_record_is_done(job) && !job->news.is_waiting
        && !room_is_wanted(job->news.room))
        return;
    board_set_busy(board, own->place, false);
    *own = (OwnTurn){0};
}

void turns_note_command(Board *board, Place place)
{
    FOR_EACH_RANK (rank, place)
        if (!board->slots[rank].serving_since)
            board->slots[rank].serving_since = seconds_now();
}

double turns_next_event(const Replica *replica, double since)
{
    double next = INFINITY;

    FOR_EACH_JOB_RECORD (job, &replica->roster) {
        if (job_record_is_done(job))
            next = fmin(next, job->view.expires);
        else
            next = fmin(next, fmin(job->resting_until > since ? job->resting_until : INFINITY,
                                   job->deadline > since ? job->deadline : INFINITY));
    }
    return next;
}
