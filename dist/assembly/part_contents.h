/* What a part holds, for the rest of dist/assembly. */
#ifndef DIST_ASSEMBLY_PART_CONTENTS_H
#define DIST_ASSEMBLY_PART_CONTENTS_H

#include "dist/assembly/part.h"
#include "dist/assembly/placement.h"
#include "dist/linear/entries.h"

/* This rank's elements of an array that is being appended to. It has a reference to `data`. */
typedef struct {
    void *data;
    int32_t size, capacity;
    int64_t written;  /* on all ranks */
    bool is_screened; /* this rank's elements have passed a spread's screen */
} Stream;

/* Once it is finished, both arrays have index_size_for() its shape and start at 0; a skipped entry has row -1. */
struct Part {
    Group *group;
    int references;
    PartShape shape;
    Layout *layout; /* of the rows */
    Placement placement;
    Stream offsets, rows, columns;
    bool finished;
};

struct PartValues {
    Part *part;
    ScalarType type;
    Stream stream;
    bool borrowed; /* from a vector, which may change later */
};

static inline Indices stream_indices(const Stream *stream)
{
    return (Indices){stream->data, stream->size};
}

/* Local. Makes pooled memory the stream's array. */
void stream_adopt(Work *work, Stream *stream, void *data, int32_t capacity);

/* Local. They fail unless `count` more elements fit within `total`, and unless all have come. */
bool stream_check_room(Work *work, const Stream *stream, int64_t count, int64_t total, const char *what);
bool stream_check_complete(Work *work, const Stream *stream, int64_t total, const char *what);

/* Collective. Appends elements from rank 0's host memory. */
void stream_write(Work *work, Stream *stream, const Part *part, int64_t count, const void *data, const char *what);

/* Collective. The same for CSR offsets, which become a row for each entry once all have come. */
void part_write_offsets(Work *work, Part *part, int64_t count, const void *data);
/* Collective. Turns complete CSR offsets into a row for each entry, on the rank that owns it. */
void part_expand_offsets(Work *work, Part *part);

/* Collective. Whether this rank's entry `local`, or -1 for none, is the first in input order, and which that is. */
bool part_holds_first(Work *work, const Part *part, int32_t local, int64_t *entry);

/* This rank's entries of a finished part. */
Entries part_entries(const Part *part);
size_t part_size(const Part *part); /* device bytes on this rank */

/* Collective. A finished part whose entries stay on the ranks that give them. The caller releases it, failure or not.
 */
Part *part_from_entries(Work *work, int64_t rows, int64_t columns, const Entries *entries);

/* Collective. The same for entries in host memory, divided as `layout` says, and placed as a client's would be. */
Part *part_from_blocks(Work *work, const PartShape *shape, const Layout *layout, const void *rows, const void *columns);

/* Local. This rank's values in `type`, which may be the stream itself; with `lasting`, never a vector's memory. */
void *part_values_as(Work *work, const PartValues *values, ScalarType type, bool lasting);

/* Collective. Fails on the first NaN or Inf among this rank's `values` that is not skipped, and names it. */
void part_check_finite(Work *work, const Part *part, const void *values, ScalarType type);

/* Collective. Lasting values of that type, after the same check unless a screen has made it. */
void *part_values_checked(Work *work, const PartValues *values, ScalarType type);

#endif
