/* Uploads: data of any size, sent in chunks, that takes effect in one step. */
#ifndef CLIENT_CALLS_UPLOAD_H
#define CLIENT_CALLS_UPLOAD_H

#include "client/calls/shipments.h"

#define PURPOSE(name) SPARSED__UPLOAD_BEGIN__PURPOSE__PURPOSE_##name

Sparsed__Shape shape_of(Call *call, sparsed_type type, int64_t rows, int64_t cols, const sparsed_storage *storage);

/* Checks that the index arrays are as long as `entries` values need. */
void check_pattern(Call *call, const sparsed_pattern *pattern, bool csr, bool needs_cols, int64_t entries);

/* Begins an upload and sends its chunks. `pattern` is NULL for values alone. Returns the upload's handle, or zero. */
uint64_t send_upload(Call *call, Sparsed__UploadBegin *begin, const sparsed_pattern *pattern, sparsed_array values);

/* The same, but also finishes the upload and ends the call. An upload that fails is discarded. */
sparsed_status upload(Call *call, Sparsed__UploadBegin *begin, const sparsed_pattern *pattern, sparsed_array values,
                      Sink sink);

/* Ends the call by sending all elements of *v, or of a new vector. The values have been checked. */
sparsed_status upload_vector(Call *call, sparsed_array values, int32_t columns, sparsed_vector *v, bool is_new);

#endif
