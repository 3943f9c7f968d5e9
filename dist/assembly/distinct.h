/* Bringing the input entries of each position together, on the rank that owns its row. Results are temporaries. */
#ifndef DIST_ASSEMBLY_DISTINCT_H
#define DIST_ASSEMBLY_DISTINCT_H

#include "dist/linear/entries.h"

/* How a rank's inputs reach the owners of their rows. */
typedef struct {
    int64_t sent; /* over all ranks; if it is zero, the exchange is not to be run */
    Exchange exchange;
    int32_t *send_index; /* the inputs that leave, grouped by owner */
    Entries received;    /* the indices of those that arrive */
} Route;

/* Collective. An input's row may be any rank's, or -1 to skip it. */
Route route_to_owners(Work *work, const Entries *inputs, const Layout *layout);

/* Collective. Takes one element for each input, and gives those that arrive. */
void *route_send(Work *work, const Route *route, const void *elements, size_t size);

/* The distinct entries of this rank's rows, by row and then by global column. */
typedef struct {
    int32_t own, received, kept; /* inputs of each list; they are numbered in this order */
    int32_t count;
    int32_t *start, *input; /* entry i has the ascending inputs input[start[i]] up to input[start[i + 1]] */
    uint32_t *row;          /* local */
    Indices column;
} Distinct;

/* Local. Inputs outside this rank's rows are ignored. The columns come out in `column_size` bytes. */
Distinct distinct_entries(Work *work, const Entries *own, const Entries *received, const Entries *kept,
                          const Layout *layout, int64_t columns, int32_t column_size);

#endif
