/* Each format's test of a file's head, and its reader, which may leave *out half filled when it fails. */
#ifndef CLIENT_CLI_FILES_FORMATS_FORMATS_H
#define CLIENT_CLI_FILES_FORMATS_FORMATS_H

#include "client/cli/files/input/binary.h"
#include "client/cli/files/input/source.h"

typedef struct {
    const char *name;
    bool (*starts)(const Source *source);
    Status (*read)(Source *source, Contents *out);
    bool has_variables;
} FileFormat;

extern const FileFormat npy_format, npz_format, petsc_format, matlab_format;
extern const FileFormat matrix_market_format, boeing_format, hypre_format, petsc_text_format, table_format;

/* Refuses a file whose format is known but not read, and says how to convert it. */
Status refuse_foreign(const Source *source);

/* One of NumPy's arrays, in a .npy file or a member of a .npz file. */
typedef struct {
    Scalars values; /* in the source's window */
    bool fortran_order;
    int axes;
    int64_t shape[3], count; /* the length of an axis that it lacks is 1 */
} NpyArray;

Status npy_parse(Source *source, NpyArray *array); /* takes all the rest of the source */
Status npy_to_dense(const Source *source, const NpyArray *array, Array *out);

#endif
