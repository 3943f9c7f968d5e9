/* Commands are served as they come, and long work takes short turns between them. Groups that share no rank do either
 * at the same time. */
#include "daemon/ranks/scheduler.h"

#include <math.h>
#include <sched.h>
#include <time.h>

#include "dist/host/threads.h"

static const double STEP_SECONDS = 0.01;
/* A report wakes nobody. It is looked for without a pause at first, since most come soon. */
static const double REPORT_SPIN_SECONDS = 3e-4;
static const double REPORT_POLL_SECONDS = 5e-5;
/* So is the next request of a client that has just been served, which saves waking this thread. That pays only with
 * cores to spare for the threads that bring it. */
static const double REQUEST_SPIN_SECONDS = 2e-4;

Status scheduler_open(Scheduler *scheduler, Orders *orders, Error *err)
{
    Replica *replica = orders->replica;

    *scheduler =
        (Scheduler){.spin_seconds = usable_cores() > replica->group->local_size + 1 ? REQUEST_SPIN_SECONDS : 0};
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
    return turns_stop_one(board) || take_census(scheduler) || saving_tend(&scheduler->saving, board, &scheduler->queue)
           || turns_give_one(board, true) || queue_serve_one(&scheduler->queue, board) || turns_give_one(board, false);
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
    return fmin(next,
                fmin(if_after(scheduler->saving.next_step, since), if_after(scheduler->saving.next_round, since)));
}

static void rest(Scheduler *scheduler, double until)
{
    Board *board = &scheduler->board;

    for (double now; (now = seconds_now()) < until && !board_find_report(board);) {
        bool spins = (board->errands_out && now - board->last_sent < REPORT_SPIN_SECONDS)
                     || now - scheduler->worked < scheduler->spin_seconds;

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
        saving_catch_up(&scheduler->saving, replica);
        queue_resume_waiting(&scheduler->queue, replica);
        if (scheduler->queue.stopping || !do_one_thing(scheduler)) {
            scheduler->looked = now;
            return;
        }
        scheduler->worked = seconds_now();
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
    if (news & NEWS_SAVE)
        ledger_want(&replica->ledger, EVERY_WRITER);
    scheduler->census_wanted |= (news & NEWS_CENSUS) != 0;
    roster_drop_expired(&replica->roster);
    hand_out_work(scheduler);
    if (scheduler->board.orders->running)
        work_on_own_slice(scheduler);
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

    Status status = saving_finish(&scheduler->board, err);
    queue_turn_away(&scheduler->queue, replica);
    if (status != STATUS_OK && replica->channel->farewell)
        replica->channel->farewell->err = *err;
    replica->catalog.dismiss = NULL;
    order_all(scheduler, ORDER_EXIT);
    board_close(&scheduler->board);
    return status;
}
