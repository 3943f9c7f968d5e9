/* Eigenvalues of small symmetric matrices on the host. */
#ifndef DIST_PRECOND_AMG_EIGEN_H
#define DIST_PRECOND_AMG_EIGEN_H

#include <stdbool.h>

enum {
    SMALL_SIZE = 18
};

typedef struct {
    int size;
    double at[SMALL_SIZE][SMALL_SIZE];
} Small;

/* The values ascend, and row i of `vectors` belongs to value i. */
void small_eigenpairs(Small a, double *values, Small *vectors);

/* The same for a x = value b x, where b is semidefinite. Returns the number of pairs, which is b's numerical rank. */
int small_pencil(const Small *a, const Small *b, double *values, Small *vectors);

#endif
