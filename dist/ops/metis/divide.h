/* Lets METIS divide the rows of a square matrix among the ranks. dist/linear/partition.h describes the result. */
#ifndef DIST_OPS_METIS_DIVIDE_H
#define DIST_OPS_METIS_DIVIDE_H

#include "dist/linear/partition.h"

typedef struct Partitioning Partitioning;

/* Collective. Gathers the graph on rank 0, and starts METIS there in a helper process. */
Status partition_begin(const Matrix *a, Partitioning **out, Error *err);

/* Collective. Whether METIS has ended, waiting for it no longer than `seconds`. */
bool partition_poll(Partitioning *partitioning, double seconds);

/* Collective. Waits for METIS. *out has the values of `a`, which has the size of the matrix that was begun with, on a
 * new Pattern that has the twin. A matrix that uses one rank needs none, and *out is then `a` again. */
Status partition_finish(Partitioning *partitioning, const Matrix *a, Matrix **out, Error *err);

/* Local. Stops a METIS that still runs. Takes NULL. */
void partition_destroy(Partitioning *partitioning);

/* Collective. The steps above in one call. */
Status matrix_partition(const Matrix *a, Matrix **out, Error *err);

#endif
