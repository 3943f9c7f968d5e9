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

typedef struct {
    int32_t count;
    Note items[NOTE_LIMIT];
} Notes;

static inline void notes_add(Notes *notes, const char *key, double value)
{
    if (notes->count < NOTE_LIMIT)
        notes->items[notes->count++] = (Note){key, value};
}

#endif
