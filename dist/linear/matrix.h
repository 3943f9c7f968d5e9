/* The distributed matrix. A Matrix is one immutable version of the values on a shared Pattern: an update makes a new
 * Matrix, so a refused update changes nothing and a running job keeps the values that it started with. */
#ifndef DIST_LINEAR_MATRIX_H
#define DIST_LINEAR_MATRIX_H

#include "dist/linear/rows.h"
#include "dist/linear/vector.h"
#include "kernels/storage.h"

typedef struct Matrix Matrix;

/* Something derived from a Pattern or a Matrix, and released with it. */
typedef struct {
    void *data;
    void (*release)(void *data);
} Attachment;

void attachment_release(Attachment *attachment);

typedef struct Pattern {
    Group *group;
    int references;
    uint64_t version;
    Layout *row_layout, *column_layout;
    FormatOptions options; /* as asked for */
    Storage a, b;          /* the owned columns; the others, numbered by `ghosts` from 0 */
    Ghosts ghosts;
    int32_t stored, b_offset;              /* a Matrix has `stored` values: A's, then B's from `b_offset` on */
    int64_t entries, b_entries, halo_size; /* over all ranks */
    double width;                          /* kept by dist/ops/width.h; 0 until it is measured */

    Halo halo;
    ExchangeBuffers buffers;
    Dense ghost_values;
    Attachment transpose;
    Attachment partition;            /* set by dist/linear/partition.h */
    struct SharedLu *factorisations; /* those that are alive, kept by dist/precond/lu; it holds no reference */
    Holdings holdings;
} Pattern;

struct Matrix {
    Pattern *pattern;
    int references;
    uint64_t version;
    ScalarType type;
    void *values;
    Matrix *transposed, *adjoint; /* cached on first use */
    Attachment renumbered;        /* set by dist/linear/partition.h */
};

/* Collective. Splits the rows into A and B, and lays each out as `options` asks (NULL for auto). It shares what arrays
 * it can, and ignores the values. NULL after a failure. */
Pattern *pattern_create(Work *work, const Rows *rows, const FormatOptions *options);
Pattern *pattern_share(Pattern *pattern);
void pattern_release(Pattern *pattern);
size_t pattern_size(const Pattern *pattern); /* device bytes on this rank */

/* Local. storage_announce_rows() for both blocks. The calls that give rows make it themselves. */
void pattern_announce_rows(const Pattern *pattern);

/* Local. The merged rows as a bare pattern. Their entries are in the order of the Rows that made the Pattern. */
Rows pattern_rows(Work *work, const Pattern *pattern);

/* Local. For each merged entry, its place among a Matrix's values. The other places are padding, and must hold 0. */
int32_t *pattern_positions(Work *work, const Pattern *pattern);

/* Local. Interleaves one element for each entry of A and of B into merged order. Consumes the two temporaries. */
void *pattern_merge(Work *work, const Pattern *pattern, void *a_elements, void *b_elements, size_t size);

/* Every rank calls these, though they do not communicate. They give NULL after a failure; a caller whose Work fails
 * later releases the result. The first leaves the values for the caller to fill; the second takes them in merged order.
 */
Matrix *matrix_allocate(Work *work, Pattern *pattern, ScalarType type);
Matrix *matrix_with_values(Work *work, Pattern *pattern, ScalarType type, const void *values, ScalarType values_type);

/* Collective. pattern_create() and matrix_with_values() in one. */
Matrix *matrix_from_rows(Work *work, const Rows *rows, ScalarType type, const FormatOptions *options);

/* Collective. Ends a Work that has made `matrix`: hands it over in *out, or releases it if any rank failed. */
Status matrix_finish(Work *work, Matrix *matrix, Matrix **out);

Matrix *matrix_share(const Matrix *matrix);
void matrix_release(Matrix *matrix); /* takes NULL */

/* Local. These give temporaries, or the matrix's own arrays, which must not be changed. */
Rows matrix_rows(Work *work, const Matrix *matrix);
void *matrix_merged_values(Work *work, const Matrix *matrix);
Csr matrix_block_a(Work *work, const Matrix *matrix);
void *matrix_diagonal_values(Work *work, const Matrix *matrix); /* one for each local row of a square matrix */

void *matrix_b_values(const Matrix *matrix); /* in the layout of pattern->b */

#endif
