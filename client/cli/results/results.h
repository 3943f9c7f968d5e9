/* Hands over a command's result: to the file of --out, to the daemon under --name, and to the summary. */
#ifndef CLIENT_CLI_RESULTS_RESULTS_H
#define CLIENT_CLI_RESULTS_RESULTS_H

#include "client/cli/invocation.h"

Status deliver_vectors(Invocation *invocation, sparsed_output values, int64_t rows, int64_t cols);
Status deliver_matrix(Invocation *invocation, sparsed_matrix a);

/* After a failed solve: only the file of --best is written. */
Status deliver_best(Invocation *invocation, sparsed_output values, int64_t rows, int64_t cols);

const char *kind_name(sparsed_kind kind);

/* Sets the fields that describe an object. */
void set_object_fields(json_t *object, const sparsed_info *info);

/* Describes an object in the result, and in one line of prose that starts with `label`. */
Status summarise(Invocation *invocation, sparsed_handle handle, const char *label, sparsed_info *info);

#endif
