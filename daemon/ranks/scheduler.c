/* Commands are served as they come, and long work takes short turns between them. Groups that share no rank do either
 * at the same time. */
#include "daemon/ranks/scheduler.h"

#include <math.h>
#include <sched.h>
#include <time.h>

static const double STEP_SECONDS = 0.01;
static const double POLL_SECONDS = 0.002;
/* A report wakes nobody. It is looked for without a pause at first, since most come soon. */
static const double REPORT_SPIN_SECONDS = 3e-4;
static const double REPORT_POLL_SECONDS = 5e-5;

Status scheduler_open(Scheduler *scheduler, Orders *orders, Error *err)
{
    Replica *replica = orders->replica;

    *scheduler = (Scheduler){0};
    if (!board_open(&scheduler->board, orders))
        return fail(err, STATUS_NO_MEMORY, "no memory for the daemon");
    replica->catalog.dismiss = orders_dismiss;
    replica->catalog.context = orders;
    return STATUS_OK;
}

static void order_all(Scheduler *scheduler, OrderKind kind)
{
    orders_give(scheduler->board.orders, &(Order){.kind = kind, .place = replica_everywhere(scheduler->board.replica)},
                NULL);
}

/* A failed save fails those who waited for it. Those who wait for a later change need another save. */
static void settle_save(Scheduler *scheduler)
{
    const StateDirectory *directory = scheduler->board.replica->directory;
    const Error *outcome = &directory->outcome;

    scheduler->next_save = 0;
    for (Envelope *envelope = scheduler->queue.waiting; envelope; envelope = envelope->next) {
        if (envelope->wait.kind == WAIT_SAVE && envelope->wait.id > directory->attempted_changes)
            scheduler->queue.save_wanted = true;
        else if (envelope->wait.kind == WAIT_SAVE && outcome->status != STATUS_OK)
            error_set(&envelope->err, outcome->status, "the changes are in memory, but could not be saved: %.440s",
                      outcome->message);
    }
}

static bool save_is_due(Scheduler *scheduler)
{
    const Replica *replica = scheduler->board.replica;
    double now = seconds_now(), interval = replica->config->save_interval;

    if (directory_is_saving(replica->directory))
        return now >= scheduler->next_save_poll;
    if (!directory_is_behind(replica->directory))
        return scheduler->queue.save_wanted = false;
    if (interval > 0 && !scheduler->next_save)
        scheduler->next_save = now + interval;
    return scheduler->queue.save_wanted || (scheduler->next_save && now >= scheduler->next_save);
}

/* A save copies the changed objects as they are, so no paused command may be in the middle of one. */
static bool save_may_begin(const Board *board)
{
    const Registry *catalog = &board->replica->catalog.registry;

    for (size_t i = 0; board->locks->kinds & LOCK_OF_COMMAND && i < catalog->count; i++) {
        const Object *object = catalog->objects[i];

        if (object->name[0] && object->saved_version != object->version
            && locks_on(board->locks, object->family, (Place){0}, LOCK_OF_COMMAND))
            return false;
    }
    return true;
}

static bool tend_saves(Scheduler *scheduler)
{
    const StateDirectory *directory = scheduler->board.replica->directory;

    if (!save_is_due(scheduler) || !(directory_is_saving(directory) || save_may_begin(&scheduler->board))
        || !board_claim_everywhere(&scheduler->board))
        return false;
    scheduler->queue.save_wanted &= directory_is_saving(directory);
    order_all(scheduler, ORDER_SAVE);
    scheduler->next_save_poll = directory_is_saving(directory) ? seconds_now() + POLL_SECONDS : 0;
    if (!directory_is_saving(directory))
        settle_save(scheduler);
    return true;
}

static bool take_census(Scheduler *scheduler)
{
    if (!scheduler->census_wanted || !board_claim_everywhere(&scheduler->board))
        return false;
    scheduler->census_wanted = false;
    order_all(scheduler, ORDER_CENSUS);
    return true;
}

/* One pass, in order of precedence. It ends with the first thing that can be done. */
static bool do_one_thing(Scheduler *scheduler)
{
    Board *board = &scheduler->board;

    board_begin_pass(board);
    queue_lock_for_requests(&scheduler->queue, board);
    turns_lock_for_jobs(board);
    return turns_stop_one(board) || take_census(scheduler) || tend_saves(scheduler) || turns_give_one(board, true)
           || queue_serve_one(&scheduler->queue, board) || turns_give_one(board, false);
}

static double if_after(double time, double since)
{
    return time > since ? time : INFINITY;
}

/* The earliest time at which something is due without a request or a report. */
static double next_event(const Scheduler *scheduler)
{
    double since = scheduler->looked, next = turns_next_event(scheduler->board.replica, since);

    if (!since)
        return 0;
    for (const Envelope *envelope = scheduler->queue.waiting; envelope; envelope = envelope->next)
        if (envelope->wait.kind == WAIT_MOMENT)
            next = fmin(next, envelope->until);
    for (const Envelope *envelope = scheduler->queue.ready; envelope; envelope = envelope->next)
        next = fmin(next, if_after(envelope->retry_at, since));
    return fmin(next, fmin(if_after(scheduler->next_save_poll, since), if_after(scheduler->next_save, since)));
}

static void rest(Scheduler *scheduler, double until)
{
    Board *board = &scheduler->board;

    for (double now; (now = seconds_now()) < until && !board_find_report(board);) {
        bool spins = board->errands_out && now - board->last_sent < REPORT_SPIN_SECONDS;

        if (!channel_is_quiet(board->replica->channel, spins                ? 0
                                                       : board->errands_out ? REPORT_POLL_SECONDS
                                                                            : until - now))
            return;
        if (spins)
            sched_yield();
    }
}

static void take_reports(Scheduler *scheduler)
{
    for (Errand *errand; (errand = board_find_report(&scheduler->board));)
        if (board_conclude(&scheduler->board, errand))
            queue_take_back(&scheduler->queue, &scheduler->board, errand);
}

static void hand_out_work(Scheduler *scheduler)
{
    Replica *replica = scheduler->board.replica;

    scheduler->looked = 0;
    for (double now, end = seconds_now() + STEP_SECONDS; (now = seconds_now()) < end;) {
        take_reports(scheduler);
        queue_take_arrivals(&scheduler->queue, &scheduler->board);
        queue_resume_waiting(&scheduler->queue, replica);
        if (scheduler->queue.stopping || !do_one_thing(scheduler)) {
            scheduler->looked = now;
            return;
        }
    }
}

/* Until the slice ends, or something else wants rank 0. */
static void work_on_own_slice(Scheduler *scheduler)
{
    Board *board = &scheduler->board;

    do
        board_work(board);
    while (board->orders->running && !board_find_report(board) && channel_is_quiet(board->replica->channel, 0));
    scheduler->looked = 0;
}

void scheduler_step(Scheduler *scheduler, double seconds)
{
    Replica *replica = scheduler->board.replica;

    rest(scheduler, fmin(seconds_now() + seconds, next_event(scheduler)));

    unsigned news = channel_take_news(replica->channel);
    scheduler->queue.stopping |= (news & NEWS_STOP) != 0;
    scheduler->queue.save_wanted |= (news & NEWS_SAVE) != 0;
    scheduler->census_wanted |= (news & NEWS_CENSUS) != 0;
    roster_drop_expired(&replica->roster);
    hand_out_work(scheduler);
    if (scheduler->board.orders->running)
        work_on_own_slice(scheduler);
}

static void complete_save(Scheduler *scheduler)
{
    do {
        order_all(scheduler, ORDER_SAVE);
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * POLL_SECONDS)}, NULL);
    } while (directory_is_saving(scheduler->board.replica->directory));
}

static Status save_at_last(Scheduler *scheduler, Error *err)
{
    Replica *replica = scheduler->board.replica;

    if (!replica->directory)
        return STATUS_OK;
    if (directory_is_saving(replica->directory))
        complete_save(scheduler);
    if (!directory_is_behind(replica->directory))
        return STATUS_OK;
    complete_save(scheduler);
    *err = replica->directory->outcome;
    return err->status;
}

static void cancel_errands(Scheduler *scheduler)
{
    Board *board = &scheduler->board;

    for (take_reports(scheduler); board->under_way; take_reports(scheduler)) {
        board_begin_pass(board);
        FOR_EACH_ERRAND (errand, board) {
            errand->order.is_cancelled = true;
            if (!errand->is_out && board_claim_again(board, errand))
                board_resume(board, errand);
        }
        if (board->orders->running)
            orders_work(board->orders, INFINITY);
        else if (board->errands_out)
            nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * REPORT_POLL_SECONDS)}, NULL);
    }
}

Status scheduler_finish(Scheduler *scheduler, Error *err)
{
    Replica *replica = scheduler->board.replica;

    scheduler->queue.stopping = true;
    cancel_errands(scheduler);

    Status status = save_at_last(scheduler, err);
    queue_turn_away(&scheduler->queue, replica);
    if (status != STATUS_OK && replica->channel->farewell)
        replica->channel->farewell->err = *err;
    replica->catalog.dismiss = NULL;
    order_all(scheduler, ORDER_EXIT);
    board_close(&scheduler->board);
    return status;
}
