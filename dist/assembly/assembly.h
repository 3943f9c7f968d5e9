/* Two-phase assembly of a matrix or a right-hand side from numbered parts.
 *
 * Committing builds a plan, and from then on the Assembly goes with its result and turns new values into new versions
 * of it. Destroying the Assembly drops the plan, and leaves every result alive.
 *
 * Functions that return a Status are collective, and change nothing when they fail. PartValues stay the caller's, must
 * be complete, and may have any type, though complex into real is refused. So are NaN and Inf, by the entry's name. */
#ifndef DIST_ASSEMBLY_ASSEMBLY_H
#define DIST_ASSEMBLY_ASSEMBLY_H

#include "dist/assembly/part.h"
#include "dist/linear/matrix.h"

typedef struct Assembly Assembly;

typedef enum {
    ASSEMBLY_INSERT, /* the values replace the part's, and the result is the sum of all parts again */
    ASSEMBLY_ADD,    /* the values are added to the part's, and to the current result */
} AssemblyMode;

Status assembly_create(Group *group, ScalarType type, int64_t rows, int64_t columns, Assembly **out, Error *err);
void assembly_destroy(Assembly *assembly); /* takes NULL */

/* Before the commit: adds a finished part with its first values, under an unused number that is not negative. */
Status assembly_add(Assembly *assembly, int32_t number, const PartValues *values, Error *err);

/* Builds the plan, and sums the parts in the order of their numbers. `options` may be NULL. */
Status assembly_commit(Assembly *assembly, const FormatOptions *options, Matrix **out, Error *err);
Status assembly_commit_vector(Assembly *assembly, Vector **out, Error *err);

/* Local. The part to make new values for, without a reference of its own. */
Status assembly_find(const Assembly *assembly, int32_t number, Part **part, Error *err);

/* New values for one part. `current` is the latest version of the result, whatever has been done to it since the
 * commit, and *out gets its Pattern; if that has changed, the plan is built again first. */
Status assembly_update(Assembly *assembly, const Matrix *current, int32_t number, const PartValues *values,
                       AssemblyMode mode, Matrix **out, Error *err);
Status assembly_update_vector(Assembly *assembly, const Vector *current, int32_t number, const PartValues *values,
                              AssemblyMode mode, Vector **out, Error *err);

/* The same for values that come with indices of their own, and are matched by row and column: absent entries are
 * zero, and one outside the pattern is refused by name. That pattern is the part's if there are several, and otherwise
 * the matrix's. `assembly` may be NULL, for a matrix without a plan, which counts as part 0. */
Status assembly_update_by_position(Assembly *assembly, const Matrix *current, int32_t number, const PartValues *entries,
                                   AssemblyMode mode, Matrix **out, Error *err);

/* *out is what either update with ASSEMBLY_INSERT would give, but the parts keep the values that they have. */
Status assembly_preview(Assembly *assembly, const Matrix *current, int32_t number, const PartValues *values,
                        bool by_position, Matrix **out, Error *err);

/* *out is `current` plus the entries of a new part, on a grown Pattern if they need one. *assembly is replaced. It may
 * be NULL, for a matrix without a plan, whose present entries then stay as they are in later updates. */
Status assembly_extend(Assembly **assembly, const Matrix *current, int32_t number, const PartValues *values,
                       Matrix **out, Error *err);

/* A version of an assembly's result. One of the two is NULL. */
typedef struct {
    Matrix *matrix;
    Vector *vector;
} Assembled;

/* Local, and both take NULL. They are for updates that dist/assembly/backlog.h has put off. The first gives the room
 * for their sum, or nothing if none is owed. After the second, updates start from the result as it is: call it before
 * that is changed or replaced. */
Assembled assembly_owed(const Assembly *assembly);
void assembly_close_backlog(Assembly *assembly);

static inline bool assembly_is_behind(const Assembly *assembly)
{
    return assembly_owed(assembly).matrix || assembly_owed(assembly).vector;
}

/* The totals are over all ranks. */
typedef struct {
    ScalarType type;
    int64_t rows, columns;
    int32_t parts;
    int64_t entries;      /* of all parts, as sent */
    int64_t sent_entries; /* those that pass through send buffers; 0 until there is a plan */
    int64_t bytes;        /* device memory that destroying the Assembly frees */
} AssemblyInfo;

/* Local. */
AssemblyInfo assembly_info(const Assembly *assembly);

#endif
