/* Distributed vectors of one or more columns, in device memory. */
#ifndef DIST_LINEAR_VECTOR_H
#define DIST_LINEAR_VECTOR_H

#include "dist/linear/layout.h"

enum {
    MAX_COLUMNS = 1024
};

/* A view. Those from vector_create() are also owners, counted by vector_share() and vector_release(). */
typedef struct Vector {
    Layout *layout;
    ScalarType type;
    int32_t columns;
    Dense dense;
} Vector;

/* Collective. All zeros, in the default layout. */
Status vector_create(Group *group, int64_t rows, int32_t columns, ScalarType type, Vector **out, Error *err);

/* Collective. The same with undefined values, for a caller that writes them all. */
Status vector_allocate(Group *group, int64_t rows, int32_t columns, ScalarType type, Vector **out, Error *err);

/* Collective. A new owner with the same values, converted to `type`; complex to real is refused. */
Status vector_duplicate(const Vector *vector, ScalarType type, Vector **out, Error *err);

Vector *vector_share(Vector *vector);
void vector_release(Vector *vector); /* takes NULL */
/* Collective, since paused work may have let go of it on some ranks only. */
bool vector_is_shared(const Vector *vector);

/* Local. A temporary with undefined values; vector_keep() lets it outlive the Work. */
Vector vector_temporary(Work *work, Layout *layout, ScalarType type, int32_t columns);
Vector vector_keep(Work *work, Holdings *holdings, Vector vector);

static inline Vector vector_columns(const Vector *vector, int32_t first, int32_t count)
{
    return (Vector){vector->layout, vector->type, count, dense_from_column(vector->dense, vector->type, first)};
}

/* Collective. `data` is rank 0's, need not be aligned, and has the scalars `first` to `first + count` of the
 * vector, counted column after column. A write promotes from `type`, and refuses complex into real, NaN and Inf by
 * the entry's name; a refused write changes nothing. A read gives the vector's own type. In a group of one
 * rank, `data` of that type may lie in exported memory. */
Status vector_write(Vector *vector, int64_t first, int64_t count, const void *data, ScalarType type, Error *err);
Status vector_read(const Vector *vector, int64_t first, int64_t count, void *data, Error *err);

/* Local. Fails if vector_write() would refuse these values, which lie in host memory. */
void vector_check_values(Work *work, const Vector *vector, int64_t first, int64_t count, const void *data,
                         ScalarType type);

/* Collective. Refuses NaN and Inf, naming the first such entry of `what`, such as "the right-hand side". */
Status vector_check_finite(const Vector *vector, const char *what, Error *err);

/* Local. Do the sizes and columns of two vectors agree, and can x's values be held in y's type? */
Status vector_check_match(const Vector *y, const Vector *x, Error *err);

/* Local, unchecked, and they only queue work. x may have another type than y. */
void vector_fill(const Vector *y, Number value);
void vector_copy(const Vector *y, const Vector *x);
void vector_axpby(const Vector *y, Number alpha, const Vector *x, Number beta);

/* Collective, unchecked. One result for each column, on every rank. The dot product conjugates x, which has y's type.
 * The norm neither overflows nor vanishes. */
void vector_dot(const Vector *x, const Vector *y, Number *results);
void vector_norm(const Vector *x, double *results);

/* Collective, unchecked, on one column. The weights are real numbers in x's type, and may be NULL. */
double vector_weighted_norm(const Vector *x, const void *weights);

/* Collective, unchecked. Takes its part along the orthonormal columns of `basis` out of one column. */
void vector_project(const Vector *x, const Vector *basis);

#endif
