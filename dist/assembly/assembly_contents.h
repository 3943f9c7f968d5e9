/* What an Assembly holds, for the rest of dist/assembly. */
#ifndef DIST_ASSEMBLY_ASSEMBLY_CONTENTS_H
#define DIST_ASSEMBLY_ASSEMBLY_CONTENTS_H

#include "dist/assembly/assembly.h"
#include "dist/assembly/part_contents.h"
#include "dist/assembly/plan.h"

/* A part with its latest values, which never change in place. Without values it counts as zeros.
 *
 * A lone part keeps none after the commit, as its result has them. When a second part joins, the result's entries
 * become a part that stands in for the first until that gets new values. It has the number -2 - the first's, or -1 if
 * it stands for a matrix that had no plan. */
typedef struct {
    int32_t number;
    Part *part;
    void *values;
    bool is_moderate; /* they are known to be finite, and far from overflow */
} Member;

typedef struct {
    int32_t first; /* among those of all members */
    bool is_updated;
    bool is_staged; /* those inputs are what the sum needs */
} MemberInputs;

/* Updates that have been put off. */
typedef struct {
    Assembled start; /* the result that values are added to; none once any have been inserted */
    Assembled next;  /* room for the sum, while the assembly is behind */
    void *inputs;    /* what is added to `start`; without it, the values of all members */
    int32_t updated; /* parts */
    MemberInputs members[];
} Backlog;

struct Assembly {
    Group *group;
    AssemblyInfo info;
    Member *members; /* by ascending number */
    int32_t count;
    CooPlan *plan;
    Backlog *backlog; /* or NULL */
};

static inline int32_t stand_in_number(int32_t number)
{
    return -2 - number;
}

void assembled_release(Assembled *version); /* and empties it */

/* A change is made on a draft, which has room for two more members. NULL after a failure. */
Assembly *assembly_draft(Work *work, const Assembly *assembly);
Assembly *assembly_draft_unplanned(Work *work, const Assembly *assembly); /* refuses one that has a plan */

/* Local. NULL if there is none of that number. */
Member *assembly_member(const Assembly *assembly, int32_t number);
void assembly_check_size(Work *work, const AssemblyInfo *info, int64_t rows, int64_t columns, const char *what);

/* Collective. Checks a client's part and inserts it. Returns the values as the draft holds them. */
void *assembly_add_part(Work *work, Assembly *draft, int32_t number, const PartValues *values);

/* Local. Both take references of their own. */
void member_set_values(Work *work, Member *member, void *values);
void assembly_insert(Work *work, Assembly *draft, int32_t number, Part *part, void *values);

/* Local. This rank's inputs are those of all parts, end to end. The second puts a member's `values`, or zeros for NULL,
 * after the `done` before them. */
int32_t assembly_input_count(Work *work, const Assembly *assembly);
void member_append_inputs(Work *work, const Member *member, const void *values, ScalarType type, void *inputs,
                          int32_t *done);

/* Collective. A temporary with the values of `entries` in the order of the member's part, by row and column. */
void *member_match_values(Work *work, const Member *member, const PartValues *entries, const Matrix *current);

/* Collective. Brings the AssemblyInfo up to date. */
void assembly_count_up(Work *work, Assembly *assembly);

/* Collective. Ends the Work, and destroys the draft after moving its contents to `assembly` if all went well. */
Status assembly_finish(Work *work, Assembly *assembly, Assembly *draft);

#endif
