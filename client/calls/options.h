/* Reads the caller's option structs, which may come from an older or a newer sparsed.h. */
#ifndef CLIENT_CALLS_OPTIONS_H
#define CLIENT_CALLS_OPTIONS_H

#include "client/transport/client.h"

/* What an option struct's size of zero stands for: up to the last field of the first release. */
#define END_OF(type, field) (offsetof(type, field) + sizeof(((type *)NULL)->field))
// clang-format off
#define FIRST_SIZE(options) _Generic((options), \
    sparsed_connect_options: END_OF(sparsed_connect_options, durable), \
    sparsed_start_options: offsetof(sparsed_start_options, connection) + sizeof(void *), \
    sparsed_storage: END_OF(sparsed_storage, partition), \
    sparsed_pattern: END_OF(sparsed_pattern, fingerprint), \
    sparsed_update_options: END_OF(sparsed_update_options, fingerprint), \
    sparsed_values: END_OF(sparsed_values, csr), \
    sparsed_result_options: END_OF(sparsed_result_options, reuse), \
    sparsed_solve_options: END_OF(sparsed_solve_options, key))
// clang-format on

/* This library's copy of an option struct, made with OWN_OPTIONS(). */
typedef struct {
    void *fields;
    size_t size, first_size;
} OwnOptions;

#define OWN_OPTIONS(options) ((OwnOptions){&(options), sizeof(options), FIRST_SIZE(options)})

/* Copies options of the caller's version over the zeroed `ours`. Fields that this version lacks must be zero. */
Status options_read(sparsed_client *client, const void *theirs, OwnOptions ours);

#endif
