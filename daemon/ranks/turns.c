/* Each rank has a contender that should go next. Of those, the one whose last turn is oldest has the first call on its
 * ranks. */
#include "daemon/ranks/turns.h"

#include <math.h>

#include "daemon/state/save.h"

static const double SAVE_REST_SECONDS = 0.005; /* of a job that waits for results to leave memory */
static const double TURN_SECONDS = 0.01;
static const double FIRST_TURN_SECONDS = 0.025; /* enough for most small solves, set-up included */

enum {
    PAUSED_TURNS = 3 /* of one client on one rank, which so leaves lanes for its tenant's others */
};

static bool may_run(const Replica *replica, const JobRecord *job)
{
    return job->view.state == JOB_STATE(RUNNING)
           || (job->view.state == JOB_STATE(QUEUED) && job->owner->running_jobs < replica->config->running_jobs);
}

/* Any job of the group may end in the turn of a batch mate, so the outputs of all must be there. */
static Route route_of_turn(const Replica *replica, const JobRecord *job)
{
    Route route = {.place = job->place, .is_everywhere = room_is_wanted(job->news.room), .job = job->view.id};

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

static unsigned locks_on_job(const Board *board, const JobRecord *job, unsigned kinds)
{
    return locks_on(board->locks, job->family, job->place, kinds & ~(unsigned)LOCK_OF_REQUEST)
           | locks_on_outputs(board->locks, job->family, job->place, kinds);
}

void turns_lock_for_jobs(Board *board)
{
    double now = seconds_now();

    FOR_EACH_JOB_RECORD (job, &board->replica->roster) {
        Lock lock = {job->family, job->place, LOCK_OF_WAITING_JOB};

        if (!may_run(board->replica, job) || now < job->resting_until)
            continue;
        if (locks_on_job(board, job, LOCK_OF_COMMAND)) {
            job->was_kept_out = true;
        } else if (job->was_kept_out && !locks_on_job(board, job, LOCK_OF_REQUEST)) {
            locks_add(board->locks, lock);
            locks_add_outputs(board->locks, lock);
        }
    }
}

static void give(Board *board, Errand *errand, const JobRecord *job, OrderKind kind)
{
    errand->order.kind = kind;
    errand->order.id = errand->order.job = job->view.id;
    errand->last_turn = job->last_turn;
    errand->session = job->session;
    errand->solver = job->news.solver;
    orders_give(board->orders, &errand->order, NULL);
    board_send_off(board, errand);
}

static bool must_stop(const JobRecord *job, double now)
{
    return job->view.cancelled || (job->deadline > 0 && now >= job->deadline);
}

/* For a claimed route: an errand for the job itself, or NULL. Then *has_acted says whether it has done something else
 * that must come first. */
static Errand *clear_way(Board *board, JobRecord *job, const Route *route, bool *has_acted)
{
    *has_acted = room_is_wanted(job->news.room);
    if (*has_acted && !must_stop(job, seconds_now())
        && saves_make_way(board->replica, job->view.accepted, &job->save_mark)) {
        job->resting_until = seconds_now() + SAVE_REST_SECONDS;
        return NULL;
    }
    if (*has_acted) {
        errand_make_room(board->orders, board->locks, job->place, job->owner, job->news.room);
        job->news.room = ROOM_MADE;
        return NULL;
    }

    Errand *errand = board_new_errand(board, job->is_stranded ? &(Route){.place = job->place} : route, job->owner);
    *has_acted = errand != NULL;
    if (errand && job->is_stranded) {
        give(board, errand, job, ORDER_FAIL_JOB);
    } else if (errand && errand->order.kind == ORDER_TRANSFER) {
        job->was_kept_out = true;
        errand->last_turn = job->last_turn;
        errand_bring(board->orders, errand);
        board_send_off(board, errand);
    } else {
        return errand;
    }
    return NULL;
}

bool turns_stop_one(Board *board)
{
    double now = seconds_now();
    bool has_acted = false;

    FOR_EACH_JOB_RECORD (job, &board->replica->roster) {
        if (job_record_is_done(job) || !must_stop(job, now)
            || locks_on_job(board, job, LOCKS_OF_ORDERS | LOCK_OF_REQUEST))
            continue;

        Route route = route_of_turn(board->replica, job);
        Errand *errand = board_claim(board, &route) ? clear_way(board, job, &route, &has_acted) : NULL;
        if (errand) {
            errand->order.reason = job->deadline > 0 && now >= job->deadline ? STOP_DEADLINE : STOP_CANCELLED;
            give(board, errand, job, ORDER_STOP_JOB);
        }
        if (has_acted)
            return true;
    }
    return false;
}

static void contend(Board *board, Contender contender)
{
    FOR_EACH_RANK (rank, contender.place) {
        RankSlot *slot = &board->slots[rank];
        const Contender *next = &slot->next;

        if (!next->owner
            || (contender.owner == next->owner
                    ? contender.last_turn < next->last_turn
                    : slot->last_turns[contender.owner->number] < slot->last_turns[next->owner->number]))
            slot->next = contender;
    }
}

static bool may_begin_turn(const Board *board, const JobRecord *job)
{
    int paused = 0;

    FOR_EACH_ERRAND (errand, board)
        paused += errand_is_turn(errand) && errand->owner == job->owner && errand->session == job->session
                  && places_overlap(errand->order.place, job->place);
    return paused < PAUSED_TURNS
           && !locks_on_job(board, job,
                            LOCKS_OF_ORDERS | LOCK_OF_REQUEST | (job->was_kept_out ? 0 : LOCK_OF_WAITING_COMMAND))
           && board_has_lane(board, job->place, job->owner);
}

/* A job that may not begin is no contender, or it would keep the paused errand that it waits for from its ranks. */
static void choose_contenders(Board *board, double now)
{
    FOR_EACH_RANK (rank, replica_everywhere(board->replica)) {
        board->slots[rank].next = (Contender){0};
        board->slots[rank].held_turn = false;
    }
    FOR_EACH_JOB_RECORD (job, &board->replica->roster)
        if (may_run(board->replica, job) && now >= job->resting_until && may_begin_turn(board, job))
            contend(board, (Contender){job, NULL, job->owner, job->place, job->last_turn});
    FOR_EACH_ERRAND (errand, board)
        if (errand->has_paused)
            contend(board, (Contender){NULL, errand, errand->owner, errand->order.place, errand->last_turn});
    FOR_EACH_RANK (rank, replica_everywhere(board->replica))
        if (!board->slots[rank].next.owner)
            board->slots[rank].serving_since = 0;
}

static const Contender *oldest_unconsidered(const Board *board)
{
    const Contender *oldest = NULL;

    FOR_EACH_RANK (rank, replica_everywhere(board->replica)) {
        const Contender *next = &board->slots[rank].next;

        if (next->owner && !board->slots[rank].held_turn && (!oldest || next->last_turn < oldest->last_turn))
            oldest = next;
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

static uint64_t count_turn(Board *board, const Contender *contender)
{
    Roster *roster = &board->replica->roster;

    roster->last_turn += 2;
    FOR_EACH_RANK (rank, contender->place) {
        board->slots[rank].last_turns[contender->owner->number] = roster->last_turn;
        board->slots[rank].serving_since = 0;
    }
    return roster->last_turn;
}

static bool begin_turn(Board *board, const Contender *contender)
{
    JobRecord *job = contender->job;
    bool has_acted = false;

    if (!board_claim(board, &(Route){.place = job->place}))
        return false;

    Route route = route_of_turn(board->replica, job);
    Errand *errand = board_claim(board, &route) ? clear_way(board, job, &route, &has_acted) : NULL;
    if (!errand)
        return has_acted;
    errand->order.seconds = job->view.state == JOB_STATE(QUEUED) ? FIRST_TURN_SECONDS : TURN_SECONDS;
    job->last_turn = count_turn(board, contender);
    job->was_kept_out = false;
    roster_set_running(&board->replica->roster, job);
    add_mates(board->replica, job, &errand->order);
    give(board, errand, job, ORDER_TURN);
    return true;
}

/* A turn works for every running job of its solver, so it is cut short only when all of them must stop. */
static bool turn_is_wanted(const Board *board, const Errand *errand)
{
    double now = seconds_now();

    FOR_EACH_JOB_RECORD (job, &board->replica->roster)
        if (job->view.state == JOB_STATE(RUNNING) && place_equal(job->place, errand->order.place)
            && job->news.solver == errand->solver && !must_stop(job, now))
            return true;
    return false;
}

static bool resume(Board *board, const Contender *contender)
{
    Errand *errand = contender->errand;

    if (!board_claim_again(board, errand))
        return false;
    errand->order.is_cancelled |= errand->order.kind == ORDER_TURN && !turn_is_wanted(board, errand);
    errand->last_turn = count_turn(board, contender);
    board_resume(board, errand);
    return true;
}

/* For when nothing runs and no contender can go: a job that has no lane for its outputs waits for a paused errand
 * behind it. */
static bool resume_any(Board *board)
{
    FOR_EACH_ERRAND (errand, board)
        if (!errand->is_out
            && resume(board, &(Contender){NULL, errand, errand->owner, errand->order.place, errand->last_turn}))
            return true;
    return false;
}

bool turns_give_one(Board *board, bool overdue_only)
{
    double now = seconds_now();

    choose_contenders(board, now);
    for (const Contender *next; (next = oldest_unconsidered(board));) {
        bool is_overdue = false, is_behind = false;

        FOR_EACH_RANK (rank, next->place) {
            RankSlot *slot = &board->slots[rank];

            is_overdue |= slot->serving_since && now - slot->serving_since >= TURN_SECONDS;
            is_behind |= slot->held_turn;
            slot->held_turn = true;
        }
        if (overdue_only && !is_overdue)
            continue;
        if (!is_behind && (next->errand ? resume(board, next) : begin_turn(board, next)))
            return true;
    }
    return !overdue_only && !board->errands_out && !board->orders->running && resume_any(board);
}

void turns_note_command(Board *board, Errand *errand)
{
    double now = seconds_now();

    errand->last_turn = board->replica->roster.last_turn + 1;
    FOR_EACH_RANK (rank, errand->route.place) {
        RankSlot *slot = &board->slots[rank];

        slot->serving_since = slot->serving_since ? slot->serving_since : now;
        slot->last_contest = slot->next.owner ? now : slot->last_contest;
    }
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
