/* Free, busy and held ranks, and the errands on them. */
#include "daemon/ranks/board.h"

#include <math.h>

#include "dist/comm/comm.h"

/* A slice is shorter on ranks that others have wanted lately. */
static const double SLICE_SECONDS = 0.012, CONTESTED_SLICE_SECONDS = 0.004;
static const double MOMENT_SECONDS = 1e-4;
static const double LATELY_SECONDS = 1;

bool board_open(Board *board, Orders *orders)
{
    Replica *replica = orders->replica;
    size_t ranks = (size_t)replica->group->size;

    *board = (Board){.replica = replica,
                     .orders = orders,
                     .slots = host_calloc(ranks, sizeof(RankSlot)),
                     .locks = host_calloc(1, sizeof(Locks)),
                     .errands = host_calloc(ranks * LANE_COUNT, sizeof(Errand)),
                     .pass = 1,
                     .last_sent = -INFINITY};
    if (!board->slots || !board->locks || !board->errands) {
        board_close(board);
        return false;
    }
    board->locks->catalog = &replica->catalog;
    board->locks->roster = &replica->roster;
    return true;
}

void board_close(Board *board)
{
    host_free(board->slots);
    host_free(board->locks);
    host_free(board->errands);
}

/* A transfer changes where the catalog thinks its object is, so it locks every copy. */
void board_begin_pass(Board *board)
{
    board->pass++;
    locks_clear(board->locks);
    FOR_EACH_ERRAND (errand, board) {
        OrderKind kind = errand->order.kind;
        Lock lock = {.place = kind == ORDER_TRANSFER ? (Place){0} : errand->route.place,
                     .kind = errand_is_turn(errand) ? LOCK_OF_TURN : LOCK_OF_COMMAND};

        for (size_t i = 0; errand->has_paused && i < errand->family_count; i++) {
            lock.family = errand->families[i];
            locks_add(board->locks, lock);
            if (errand_is_turn(errand))
                locks_add_outputs(board->locks, lock);
        }
    }
}

unsigned board_locks_on(const Board *board, const Route *route, unsigned kinds)
{
    const Catalog *catalog = &board->replica->catalog;
    unsigned found = 0;

    if (!(board->locks->kinds & kinds) || !route->place.count)
        return 0;
    for (const Need *need = route->needs; need < route->needs + route->need_count; need++) {
        const Record *record = record_get(catalog, need->handle);

        if (record)
            found |= locks_on(board->locks, record->base.family, route->place, kinds);
        if (record && route_missing(catalog, route, need))
            found |= locks_on(board->locks, record->base.family, record->home, kinds);
    }

    const JobRecord *job = route->job ? roster_get(&board->replica->roster, route->job) : NULL;
    return found | (job ? locks_on(board->locks, job->family, job->place, kinds) : 0);
}

static bool claim_ranks(Board *board, const Place *places, size_t count)
{
    bool all_open = true;

    for (size_t i = 0; i < count; i++)
        FOR_EACH_RANK (rank, places[i])
            all_open &= !board->slots[rank].is_busy && board->slots[rank].held != board->pass;
    for (size_t i = 0; !all_open && i < count; i++)
        FOR_EACH_RANK (rank, places[i])
            board->slots[rank].held = board->pass;
    return all_open;
}

bool board_claim(Board *board, const Route *route)
{
    Place places[1 + ROUTE_NEEDS] = {route->is_everywhere ? replica_everywhere(board->replica) : route->place};
    size_t count = 1;

    for (size_t i = 0; i < route->need_count; i++) {
        const Record *missing = route_missing(&board->replica->catalog, route, &route->needs[i]);

        if (missing)
            places[count++] = missing->home;
    }
    return !board_locks_on(board, route, LOCKS_OF_ORDERS) && claim_ranks(board, places, count);
}

bool board_claim_everywhere(Board *board)
{
    return claim_ranks(board, (Place[]){replica_everywhere(board->replica)}, 1);
}

bool board_claim_again(Board *board, const Errand *errand)
{
    return claim_ranks(board, (Place[]){errand->order.place, errand->order.transfer.from}, 2);
}

bool board_uses_buffer(const Board *board, uint64_t handle, uint64_t session)
{
    FOR_EACH_ERRAND (errand, board) {
        const Cargo *cargo = board->orders->tracks[errand->order.lane].cargo;

        for (size_t i = 0; errand->order.place.first == 0 && i < order_command_count(&errand->order); i++) {
            for (const CargoArray *item = cargo[i].arrays; item < cargo[i].arrays + cargo[i].array_count; item++) {
                const Object *buffer = object_get(&board->replica->catalog.registry, item->array->buffer);

                if (buffer && (buffer->handle == handle || buffer->session == session))
                    return true;
            }
        }
    }
    return false;
}

static bool share_a_rank(const Order *a, const Order *b)
{
    Place places[] = {a->place, a->transfer.from, {0, a->kind == ORDER_TRANSFER}};

    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i].count
            && (places_overlap(places[i], b->place)
                || (b->kind == ORDER_TRANSFER
                    && (places[i].first == 0 || places_overlap(places[i], b->transfer.from)))))
            return true;
    return false;
}

/* Zero for none. A tenant gets a lane while it has fewer than are free, so some are always left for the next. */
static int free_lane(const Board *board, const Order *order, const Tenant *owner)
{
    uint32_t taken = 1, own = 0;

    _Static_assert(LANE_COUNT == 32, "each lane is a bit");
    FOR_EACH_ERRAND (errand, board) {
        if (share_a_rank(&errand->order, order)) {
            taken |= 1U << errand->order.lane;
            own |= errand->owner == owner ? 1U << errand->order.lane : 0;
        }
    }
    return __builtin_popcount(own) < __builtin_popcount(~taken) ? __builtin_ctz(~taken) : 0;
}

bool board_has_lane(const Board *board, Place place, const Tenant *owner)
{
    return !board->under_way || free_lane(board, &(Order){.place = place}, owner);
}

static void choose_slice(const Board *board, Order *order)
{
    double since = seconds_now() - LATELY_SECONDS, fixed = board->replica->config->slice_seconds;

    order->is_contested = false;
    FOR_EACH_RANK (rank, order->place)
        order->is_contested |= board->slots[rank].last_contest > since;
    order->slice = fixed > 0 ? fixed : order->is_contested ? CONTESTED_SLICE_SECONDS : SLICE_SECONDS;
}

static int leader_of(const Order *order)
{
    return order->kind == ORDER_TRANSFER ? 0 : order->place.first;
}

Errand *board_new_errand(Board *board, const Route *route, const Tenant *owner)
{
    Order order = {.place = route->place};

    choose_slice(board, &order);
    for (size_t i = route->need_count; i-- > 0;) {
        const Need *need = &route->needs[i];
        const Record *missing = route_missing(&board->replica->catalog, route, need);

        if (missing) {
            order.kind = ORDER_TRANSFER;
            order.transfer = (Transfer){need->handle, missing->summary.kind, missing->home, route->place, need->moves};
        }
    }
    order.lane = free_lane(board, &order, owner);
    if (!order.lane)
        return NULL;

    Errand *errand = &board->errands[leader_of(&order) * LANE_COUNT + order.lane];
    *errand = (Errand){.order = order, .route = *route, .owner = owner};
    return errand;
}

static void join_families(Board *board, uint64_t family, uint64_t other)
{
    registry_join_families(&board->replica->catalog.registry, family, other);
    FOR_EACH_JOB_RECORD (job, &board->replica->roster)
        job->family = job->family == other ? family : job->family;
    FOR_EACH_ERRAND (errand, board)
        for (size_t i = 0; i < errand->family_count; i++)
            errand->families[i] = errand->families[i] == other ? family : errand->families[i];
}

/* As the order's ranks do at their site. */
static void list_families(Board *board, Errand *errand)
{
    const Order *order = &errand->order;
    JobRecord *job = order->job ? roster_get(&board->replica->roster, order->job) : NULL;
    const Object *first = NULL;

    for (size_t i = 0; i < order->operand_count; i++) {
        const Object *object = object_get(&board->replica->catalog.registry, order->operands[i].handle);

        if (!object)
            continue;
        first = first || !order->operands[i].joins ? first : object;
        if (first && order->operands[i].joins && object->family != first->family)
            join_families(board, first->family, object->family);
        errand->families[errand->family_count++] = object->family;
    }
    if (job && first && errand->route.starts_job)
        job->family = first->family;
    if (job)
        errand->families[errand->family_count++] = job->family;
}

static void set_out(Board *board, Errand *errand, bool is_out)
{
    FOR_EACH_RANK (rank, errand->order.place)
        board->slots[rank].is_busy = is_out;
    FOR_EACH_RANK (rank, errand->order.transfer.from)
        board->slots[rank].is_busy = is_out;
    errand->is_out = is_out;
    if (leader_of(&errand->order) == 0)
        return;
    board->errands_out += is_out ? 1 : -1;
    if (is_out)
        board->last_sent = errand->given = seconds_now();
}

void board_work(Board *board)
{
    const Track *track = board->orders->running;
    bool is_shared =
        track->order.place.count < board->replica->group->size && seconds_now() - board->last_sent < LATELY_SECONDS;

    orders_work(board->orders, is_shared ? MOMENT_SECONDS : INFINITY);
}

static bool has_report(const Board *board, const Errand *errand)
{
    if (leader_of(&errand->order) == 0)
        return board->orders->running != &board->orders->tracks[errand->order.lane];
    return comm_has_message(board->replica->group, errand->order.place.first);
}

bool board_send_off(Board *board, Errand *errand)
{
    Errand **link = &board->under_way;

    while (*link)
        link = &(*link)->next;
    *link = errand;
    list_families(board, errand);
    set_out(board, errand, true);
    if (leader_of(&errand->order) != 0)
        return false;
    if (!has_report(board, errand))
        board_work(board);
    return has_report(board, errand) && board_conclude(board, errand);
}

void board_resume(Board *board, Errand *errand)
{
    errand->order.resumes = true;
    choose_slice(board, &errand->order);
    orders_give(board->orders, &errand->order, NULL);
    set_out(board, errand, true);
}

Errand *board_find_report(Board *board)
{
    Group *world = board->replica->group;

    FOR_EACH_ERRAND (errand, board) {
        if (errand->is_out && has_report(board, errand))
            return errand;
        if (errand->is_out && errand->given && world->stuck_seconds > 0
            && seconds_now() - errand->given > world->stuck_seconds)
            group_abort(world, "an order is stuck: another rank has not answered in time");
    }
    return NULL;
}

bool board_conclude(Board *board, Errand *errand)
{
    Errand **link = &board->under_way;

    set_out(board, errand, false);
    if (!errand_conclude(board->orders, errand)) {
        errand->has_paused = true;
        board->replica->pauses++;
        return false;
    }
    while (*link != errand)
        link = &(*link)->next;
    *link = errand->next;
    return true;
}
