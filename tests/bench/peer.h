/* The vendor's sparse library as a peer, in f64, behind a module so that the benchmark also starts without a GPU. */
#ifndef TESTS_BENCH_PEER_H
#define TESTS_BENCH_PEER_H

#include "kernels/csr.h"

/* Each gives the median milliseconds of the best algorithm, without its set-up, or -1 if the library refuses. */
typedef struct {
    double (*multiply)(const Csr *a, const double *x, double *y, int columns);
    double (*product)(const Csr *a, int64_t *entries); /* A A, pattern and values */
    double (*sum)(const Csr *a, const Csr *b);         /* 2 A + 3 B, pattern and values */
} VendorPeer;

typedef const VendorPeer *PeerEntry(void);

#endif
