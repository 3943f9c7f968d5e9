/* Free, busy and held ranks. */
#include "daemon/ranks/board.h"

#include "dist/comm/comm.h"

static bool is_open(const Board *board, Place place)
{
    FOR_EACH_RANK (rank, place)
        if (board->slots[rank].is_busy || board->slots[rank].held == board->pass
            || (board->slots[rank].is_locked && !board->has_key))
            return false;
    return true;
}

bool board_claim(Board *board, const Route *route)
{
    Place places[1 + ROUTE_NEEDS] = {route->is_everywhere ? replica_everywhere(board->replica) : route->place};
    size_t count = 1;
    bool all_open = true;

    for (size_t i = 0; i < route->need_count; i++) {
        const Record *missing = route_missing(&board->replica->catalog, route, &route->needs[i]);

        if (missing)
            places[count++] = missing->home;
    }
    for (size_t i = 0; i < count; i++)
        all_open &= is_open(board, places[i]);
    for (size_t i = 0; !all_open && i < count; i++)
        FOR_EACH_RANK (rank, places[i])
            board->slots[rank].held = board->pass;
    return all_open;
}

bool board_claim_everywhere(Board *board)
{
    return board_claim(board, &(Route){.is_everywhere = true});
}

void board_set_busy(Board *board, Place place, bool is_busy)
{
    FOR_EACH_RANK (rank, place)
        board->slots[rank].is_busy = is_busy;
}

void board_set_locked(Board *board, Place place, bool is_locked)
{
    FOR_EACH_RANK (rank, place)
        board->slots[rank].is_locked = is_locked;
}

Errand *board_new_errand(Board *board, const Route *route)
{
    Errand *errand = &board->slots[route->place.first].errand;

    *errand = (Errand){.route = *route};
    return errand;
}

bool board_send_off(Board *board, Errand *errand)
{
    Place place = errand->order.place;

    if (place.first == 0) {
        errand_conclude(board->orders, errand);
        return true;
    }
    board->last_sent = errand->given = seconds_now();
    board->slots[place.first].is_out = true;
    board->errands_out++;
    board_set_busy(board, place, true);
    return false;
}

Errand *board_find_report(Board *board)
{
    Group *world = board->replica->group;

    for (int rank = 1; board->errands_out && rank < world->size; rank++) {
        RankSlot *slot = &board->slots[rank];

        if (slot->is_out && comm_has_message(world, rank))
            return &slot->errand;
        if (slot->is_out && world->stuck_seconds > 0 && seconds_now() - slot->errand.given > world->stuck_seconds)
            group_abort(world, "an order is stuck: another rank has not answered in time");
    }
    return NULL;
}

void board_conclude(Board *board, Errand *errand)
{
    errand_conclude(board->orders, errand);
    board->slots[errand->order.place.first].is_out = false;
    board->errands_out--;
    board_set_busy(board, errand->order.place, false);
}
