/* The awkward matrices and the storage choices that the property tests run through. */
#ifndef TESTS_DIST_SHAPES_H
#define TESTS_DIST_SHAPES_H

#include "tests/dist/fixtures.h"

/* One case of a property. Its entries are whole numbers of its type, and may repeat. */
typedef struct {
    Group *group;
    Oracle a;
    ScalarType type;
    FormatOptions options;
    uint64_t seed;
    char label[128];
} Sample;

typedef void Property(Sample *sample);

/* Every shape in every storage choice, with the types taking turns; and then every shape in every type with auto.
 * With ranks sharing cores or a GPU, each shape gets a sample of the storage choices. */
void for_all_formats(Group *group, Property *property);

/* Every shape, with storage choices taking turns; so do the types, except on one rank, where each shape gets all. */
void for_all_shapes(Group *group, Property *property);

/* `count` entries at random places. */
Oracle random_matrix(uint64_t *seed, int64_t rows, int64_t columns, int64_t count, ScalarType type);

/* New values at the same places. */
void reroll(uint64_t *seed, Oracle *a, ScalarType type);

/* Checks y = alpha op(A) x + beta y on k random columns, where `a` holds the sample's entries. */
void check_multiply(Sample *sample, const Matrix *a, Operation operation, int32_t k, Value alpha, Value beta);

static inline Matrix *sample_matrix(const Sample *sample)
{
    return matrix_from_oracle(sample->group, &sample->a, sample->type, &sample->options);
}

#endif
