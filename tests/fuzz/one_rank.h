/* A fresh replica for each input, on one rank that lasts as long as the process. */
#ifndef TESTS_FUZZ_ONE_RANK_H
#define TESTS_FUZZ_ONE_RANK_H

#include "daemon/state/replica.h"

/* Its instance is 0, and its handles and jobs count from 1. */
Replica *one_rank_begin(const Config *config);
/* Destroys it, and requires that all its device memory is given back. */
void one_rank_end(Replica *replica);

#endif
