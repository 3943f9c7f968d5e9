/* Named figures that a set-up gives back for the report. */
#ifndef DIST_OPTIONS_NOTES_H
#define DIST_OPTIONS_NOTES_H

#include "proto/types.h"

enum {
    NOTE_LIMIT = 16
};

/* A named figure about a set-up, such as shift, levels, operator_complexity or fill. Keys are string literals. */
typedef struct {
    const char *key;
    double value;
} Note;

/* What a complete factorisation has learnt about the matrix. */
typedef struct {
    bool known;
    bool singular; /* a pivot was zero, with nothing else in its row or column */
    bool has_inertia;
    int64_t inertia[3];       /* the eigenvalues that are positive, negative and zero to working precision */
    double log_determinant;   /* of the absolute value */
    double determinant_angle; /* in radians */
} MatrixFacts;

typedef struct {
    MatrixFacts facts;
    int32_t count;
    Note items[NOTE_LIMIT];
} Notes;

static inline void notes_add(Notes *notes, const char *key, double value)
{
    if (notes->count < NOTE_LIMIT)
        notes->items[notes->count++] = (Note){key, value};
}

#endif
