/* Keeps the columns of a batch side by side, and runs their iterations between looks from the host. */
#include "dist/solver/batch.h"

#include "dist/comm/comm.h"
#include "dist/krylov/pass.h"

#include <math.h>

enum {
    COLUMNS_PER_SOLVE = 16 /* more would cost memory, and gain no speed */
};

static void copy_slots(const Krylov *to, int32_t target, const Krylov *from, int32_t source, int32_t count)
{
    Krylov new = krylov_columns(to, target, count), old = krylov_columns(from, source, count);
    Device *device = to->group->device;

    for (int32_t i = 0; i < to->shape.range_vectors + to->shape.domain_vectors; i++) {
        int32_t domain = i - to->shape.range_vectors;
        Vector y = domain < 0 ? krylov_range(&new, i) : krylov_domain(&new, domain);
        Vector x = domain < 0 ? krylov_range(&old, i) : krylov_domain(&old, domain);

        vector_copy(&y, &x);
    }
    device_copy(device, new.state, old.state, (size_t)count * sizeof *new.state);
    device_copy(device, new.scalars, old.scalars, (size_t)count * (size_t)to->shape.scalars * sizeof(Number));
}

static void allocate(Work *work, Batch *batch, int32_t capacity)
{
    Krylov *k = &batch->krylov;
    Holdings *holdings = &batch->holdings;

    *holdings = (Holdings){0};
    krylov_allocate(work, holdings, k, capacity);
    batch->slots = work_keep(work, holdings, work_host(work, capacity, sizeof(Column *)));
    batch->mirror = work_keep(work, holdings, work_pinned(work, capacity, sizeof *batch->mirror));
}

static Status grow(Batch *batch, int32_t capacity, Error *err)
{
    const Krylov *k = &batch->krylov;
    Work work = work_begin(k->group, err);
    Batch larger = *batch;

    allocate(&work, &larger, capacity);
    if (work_agree(&work))
        work_adopt(&work, precond_reserve(batch->precond, capacity, err));
    if (work_finish(&work) != STATUS_OK) {
        holdings_release(work.device, &larger.holdings);
        return work.status;
    }
    if (k->columns > 0)
        copy_slots(&larger.krylov, 0, k, 0, k->columns);
    for (int32_t slot = 0; slot < k->columns; slot++) {
        larger.slots[slot] = batch->slots[slot];
        larger.mirror[slot] = batch->mirror[slot];
    }
    holdings_release(work.device, &batch->holdings);
    *batch = larger;
    return STATUS_OK;
}

static void seat_next(Batch *batch, int32_t slot, Goal *goal)
{
    Krylov view = krylov_columns(&batch->krylov, slot, 1);

    batch->slots[slot] = goal->waiting;
    goal->waiting = goal->waiting->next;
    column_begin_round(batch->slots[slot], &view, &batch->mirror[slot]);
}

Status batch_join(Batch *batch, Goal *goal, Error *err)
{
    Krylov *k = &batch->krylov;
    int32_t needed = k->columns;

    for (const Column *c = goal->waiting; c && needed < k->columns + COLUMNS_PER_SOLVE; c = c->next)
        needed++;
    if (needed > MAX_COLUMNS)
        return fail(err, STATUS_LIMIT, "over %d columns are being solved with this matrix at once", MAX_COLUMNS);
    if (needed > k->capacity) {
        int32_t doubled = (int32_t)fmin(2 * k->capacity, MAX_COLUMNS);

        if (!(doubled > needed && grow(batch, doubled, err) == STATUS_OK) && grow(batch, needed, err) != STATUS_OK)
            return err->status;
    }
    for (; k->columns < needed && goal->waiting; k->columns++, goal->running++)
        seat_next(batch, k->columns, goal);
    batch->iteration_seconds = 0;
    return STATUS_OK;
}

/* The last column moves into the slot. */
static void vacate(Batch *batch, int32_t slot)
{
    Krylov *k = &batch->krylov;
    int32_t last = --k->columns;

    batch->slots[slot]->goal->running--;
    if (slot != last) {
        copy_slots(k, slot, k, last, 1);
        batch->slots[slot] = batch->slots[last];
        batch->mirror[slot] = batch->mirror[last];
    }
    if (last == 0) {
        holdings_release(k->group->device, &batch->holdings);
        k->capacity = 0;
    }
}

static void end_pass(Batch *batch, int32_t slot)
{
    Krylov view = krylov_columns(&batch->krylov, slot, 1);
    Goal *goal = batch->slots[slot]->goal;

    if (column_end_pass(batch->slots[slot], &view, &batch->mirror[slot]))
        return;
    if (goal->waiting)
        seat_next(batch, slot, goal);
    else
        vacate(batch, slot);
}

/* The iterations that a pass needs at the rate of its last `span`. */
static double predict(const Coefficients *state, int32_t span)
{
    span = span < state->iterations ? span : state->iterations;
    double fall = state->history[(state->iterations - span) % HISTORY_LENGTH] / state->residual;

    return fall > 1 ? span * log(state->residual / state->tolerance) / log(fall) : INFINITY;
}

/* How many iterations a pass will almost surely still need. Convergence often speeds up. */
static double iterations_ahead(const Coefficients *state)
{
    double predicted = fmin(predict(state, 2), predict(state, 16));

    return fmin(fmin(0.7 * predicted, 2 * state->iterations + 1), state->max_iterations - state->iterations);
}

/* How many iterations to queue before the host next looks at the columns. A look leaves a GPU idle for some 20
 * microseconds, but an iteration after a column's last wastes its multiplies. */
static int32_t choose_length(const Batch *batch, double seconds)
{
    Group *group = batch->krylov.group;
    double horizon = fmin(seconds, device_is_gpu(group->device) ? 4e-3 : 2e-4);
    double length = batch->iteration_seconds > 0 ? fmin(horizon / batch->iteration_seconds, HISTORY_LENGTH - 1) : 1;

    for (int32_t slot = 0; slot < batch->krylov.columns; slot++)
        length = fmin(length, iterations_ahead(&batch->mirror[slot]));
    int32_t whole = length >= 1 ? (int32_t)length : 1;

    comm_broadcast(group, &whole, sizeof whole);
    return whole;
}

void batch_iterate(Batch *batch, double seconds)
{
    Krylov *k = &batch->krylov;
    int32_t length = choose_length(batch, seconds);
    double start = seconds_now();

    k->deepest = 0;
    for (int32_t slot = 0; slot < k->columns; slot++) {
        Column *column = batch->slots[slot];

        k->deepest = column->seen > k->deepest ? column->seen : k->deepest;
        if (column->goal->widest_batch < k->columns)
            column->goal->widest_batch = k->columns;
    }
    for (int32_t i = 0; i < length; i++, k->deepest++)
        batch->method->iterate(k);
    krylov_look(k, batch->mirror);
    batch->iteration_seconds = (seconds_now() - start) / length;
    for (int32_t slot = k->columns - 1; slot >= 0; slot--) {
        column_observe(batch->slots[slot], &batch->mirror[slot]);
        if (batch->mirror[slot].stop != STOP_RUNNING)
            end_pass(batch, slot);
    }
}

void batch_interrupt(Batch *batch, Goal *goal, StopReason reason)
{
    goal->waiting = NULL;
    for (int32_t slot = batch->krylov.columns - 1; slot >= 0; slot--) {
        if (batch->slots[slot]->goal == goal) {
            batch->mirror[slot].stop = reason;
            end_pass(batch, slot);
        }
    }
}

void batch_abandon(Batch *batch, Goal *goal)
{
    for (int32_t slot = batch->krylov.columns - 1; slot >= 0; slot--)
        if (batch->slots[slot]->goal == goal)
            vacate(batch, slot);
}
