/* The rules of placement. None of them can change a result, since the size of a place follows from the object alone. */
#include "daemon/state/placement.h"

#include <math.h>

enum {
    JOB_WEIGHT = 4,         /* an unfinished job loads a rank like this many matrices */
    SOLVES_BEFORE_COPY = 4, /* a copy costs a transfer and a set-up, which a matrix must seem likely to repay */
    COPY_ROOM = 4,          /* times the matrix's bytes, for its import and its set-up */
};

int placement_size(const Replica *replica, int64_t size)
{
    int wanted = layout_ranks_for(replica->group, size), count = 1;

    while (count < wanted)
        count *= 2;
    return count < replica->group->size ? count : replica->group->size;
}

int placement_size_of(const Replica *replica, const Summary *summary)
{
    bool by_rows = summary->kind == OBJECT_VECTOR || summary->rows > summary->columns;

    return placement_size(replica, by_rows ? summary->rows : summary->columns);
}

/* The share of a rank's budget that would stay free. Set-ups do not count, since they make way. */
static double free_share(const Replica *replica, int rank, int64_t more)
{
    return 1 - (double)(replica->catalog.loads[rank].bytes + more) / (double)replica->channel->census.ranks[rank].limit;
}

bool placement_fits(const Replica *replica, Place place, int64_t bytes)
{
    FOR_EACH_RANK (rank, place)
        if (free_share(replica, rank, bytes / place.count) <= 0)
            return false;
    return true;
}

/* That of its worst rank. It rises steeply as memory runs out, and past that only memory counts. */
static double cost(const Replica *replica, Place place, int64_t bytes)
{
    double worst = 0;

    FOR_EACH_RANK (rank, place) {
        const RankLoad *load = &replica->catalog.loads[rank];
        double share = free_share(replica, rank, bytes / place.count);

        worst = fmax(worst, share > 1e-3 ? (double)(1 + load->matrices + JOB_WEIGHT * load->jobs) / (share * share)
                                         : 1e18 * (1 - share));
    }
    return worst;
}

/* A later place must be clearly better: the budgets of like GPUs differ a little from start to start. */
Place placement_choose(const Replica *replica, int count, int64_t bytes)
{
    Place best = {0, count};

    for (Place place = {count, count}; place.first + count <= replica->group->size; place.first += count)
        if (cost(replica, place, bytes) < 0.99 * cost(replica, best, bytes))
            best = place;
    return best;
}

Place placement_for_solve(const Replica *replica, const Record *matrix)
{
    const RankLoad *loads = replica->catalog.loads;
    Place best = matrix->home;

    if (best.count > 1)
        return best;
    for (const Place *copy = matrix->copies; copy < matrix->copies + matrix->copy_count; copy++)
        if (copy->count == 1 && loads[copy->first].jobs < loads[best.first].jobs)
            best = *copy;
    if (!loads[best.first].jobs || matrix->solves < SOLVES_BEFORE_COPY || matrix->copy_count == MOST_COPIES)
        return best;
    for (Place idle = {0, 1}; idle.first < replica->group->size; idle.first++)
        if (!loads[idle.first].jobs && placement_fits(replica, idle, COPY_ROOM * matrix->summary.bytes))
            return idle;
    return best;
}
