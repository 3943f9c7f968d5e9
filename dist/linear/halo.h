/* The entries of a distributed array that a rank reads but does not own, and how they get to it. */
#ifndef DIST_LINEAR_HALO_H
#define DIST_LINEAR_HALO_H

#include "dist/comm/exchange.h"
#include "dist/linear/layout.h"
#include "kernels/steps/rows.h"

/* Ascending global indices that other ranks own. Ghost g has the local index layout->count + g. */
typedef struct {
    int32_t count;
    int64_t *global; /* device */
} Ghosts;

/* Local. Finds the ghosts among `count` global indices in device memory, and writes each index's local one. */
Ghosts ghosts_find(Work *work, const Layout *layout, const int64_t *global, int64_t count, int32_t *local);

/* Local. The reverse, as a temporary. With NULL for `local`, it translates 0, 1, ..., count - 1. */
int64_t *ghosts_globalize(Work *work, const Layout *layout, const Ghosts *ghosts, const int32_t *local, int64_t count);

/* The same numbering, as an argument of steps. */
Numbering ghosts_numbering(const Layout *layout, const Ghosts *ghosts);

/* Collective. The exchange that sends each of `count` elements to the owner of its index. The indices ascend. */
Exchange exchange_to_owners(Work *work, const Layout *layout, const int64_t *sorted, int32_t count);

/* A view that owns no arrays, like Csr. */
typedef struct {
    Exchange exchange;   /* from owners to the ranks that have ghosts */
    int32_t *send_index; /* device: the owned entries to send, exchange.send.total of them */
    int32_t owned;
} Halo;

/* Collective. */
Halo halo_create(Work *work, const Layout *layout, const Ghosts *ghosts);
void halo_keep(Work *work, Holdings *holdings, const Halo *halo);

/* Collective, for set-up. `array` has the owned elements and then room for the ghosts, which this fills. */
void halo_fill(Work *work, const Halo *halo, void *array, size_t size);

/* Collective, for set-up. The reverse, for counts: adds each ghost's element to its owner's. */
void halo_add_back(Work *work, const Halo *halo, int32_t *array);

#endif
