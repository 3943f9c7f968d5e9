/* Groups made from some of the ranks of another. */
#include "dist/comm/subgroup.h"

#include <string.h>

#include "dist/comm/comm.h"
#include "dist/comm/lane.h"
#include "dist/comm/mpi.h"

typedef struct {
    Group group;
    Comm comm;
} Subgroup;

static Status check_ranks(const Group *parent, const int *ranks, int count, Error *err)
{
    if (count < 1)
        return fail(err, STATUS_INVALID, "a group needs at least one rank");
    for (int i = 0; i < count; i++) {
        if (ranks[i] < 0 || ranks[i] >= parent->size)
            return fail(err, STATUS_INVALID, "there is no rank %d among %d", ranks[i], parent->size);
        for (int earlier = 0; earlier < i; earlier++)
            if (ranks[earlier] == ranks[i])
                return fail(err, STATUS_INVALID, "a group names rank %d twice", ranks[i]);
    }
    return STATUS_OK;
}

/* MPI_COMM_NULL on the ranks that are left out. */
static MPI_Comm communicator_of(const Group *parent, const int *ranks, int count)
{
    MPI_Comm communicator = MPI_COMM_NULL;
    MPI_Group all, chosen;
    int rank;

    MPI_Comm_group(parent->comm->communicator, &all);
    MPI_Group_incl(all, count, ranks, &chosen);
    MPI_Group_rank(chosen, &rank);
    if (rank != MPI_UNDEFINED)
        MPI_Comm_create_group(parent->comm->communicator, chosen, TAG_NEW_GROUP, &communicator);
    MPI_Group_free(&chosen);
    MPI_Group_free(&all);
    return communicator;
}

/* Caches compare versions, so the group takes a range of them that none of its ranks has used. */
static void choose_versions(Group *group)
{
    int64_t *last_range = &group->alone->comm->last_range, negated = -(*last_range + 1);

    comm_minimum(group, &negated, 1);
    *last_range = -negated;
    group->versions = (uint64_t)*last_range << VERSION_RANGE_BITS;
}

Status group_create(const Group *parent, const int *ranks, int count, Group **out, Error *err)
{
    Subgroup draft = {*parent, *parent->comm};

    *out = NULL;
    if (check_ranks(parent, ranks, count, err) != STATUS_OK)
        return err->status;
    draft.comm.communicator = communicator_of(parent, ranks, count);
    if (draft.comm.communicator == MPI_COMM_NULL)
        return STATUS_OK;
    memset(draft.comm.lanes, 0, sizeof draft.comm.lanes);
    draft.group.comm = &draft.comm;
    draft.group.size = count;
    MPI_Comm_rank(draft.comm.communicator, &draft.group.rank);
    choose_versions(&draft.group);

    Subgroup *made = host_alloc(1, sizeof *made);
    Status status = made ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no host memory for a group of ranks");

    if (comm_agree(&draft.group, status, err) != STATUS_OK || !made) {
        MPI_Comm_free(&draft.comm.communicator);
        host_free(made);
        return err->status;
    }
    *made = draft;
    made->group.comm = &made->comm;
    *out = &made->group;
    return STATUS_OK;
}

void group_destroy(Group *group)
{
    if (!group)
        return;
    lanes_leave(group);
    MPI_Comm_free(&group->comm->communicator);
    host_free(group);
}
