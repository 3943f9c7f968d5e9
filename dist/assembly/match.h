/* Matching new entries to known ones by row and column. */
#ifndef DIST_ASSEMBLY_MATCH_H
#define DIST_ASSEMBLY_MATCH_H

#include "dist/assembly/part_contents.h"

/* Collective. A temporary with one value for each of this rank's `wanted` entries: the sum of the `given` values at
 * its position. Of several wanted entries at one position, one takes that sum and the others zero. A sum that is not
 * zero, at a position that no rank wants, is refused as lying outside the pattern of `whose`.
 *
 * Wanted entries that all lie in their rank's own rows may have values, and the sums are then added to those. */
void *match_values(Work *work, const PartValues *given, const Entries *wanted, const Layout *row_layout,
                   ScalarType type, const char *whose);

#endif
