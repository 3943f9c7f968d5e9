/* Summing all parts costs the same however few have changed. So an update of one part can just record its values, and
 * the sum is taken once for many updates. The first of them reserves the memory for it.
 *
 * While an assembly is behind, its result is out of date, and it takes no updates but these. */
#ifndef DIST_ASSEMBLY_BACKLOG_H
#define DIST_ASSEMBLY_BACKLOG_H

#include "dist/assembly/assembly.h"

/* Collective. Records what assembly_update() or its kin would do to `current`. *deferred is false, and nothing has
 * changed, where only a sum can tell whether the update is refused, or where waiting gains nothing. */
Status assembly_defer(Assembly *assembly, Assembled current, int32_t number, const PartValues *values,
                      AssemblyMode mode, bool by_position, bool *deferred, Error *err);

/* Collective, for an assembly that is behind. *out is the result with all updates, for the caller to release. The
 * backlog stays open, so later results have the same bits whether or not this was called. */
Status assembly_catch_up(Assembly *assembly, Assembled *out, Error *err);

/* Local. Whether every part has had an update since the backlog was opened. */
bool assembly_has_every_part_anew(const Assembly *assembly);

#endif
