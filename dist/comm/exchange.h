/* A fixed pattern of messages between the ranks' device memories. Send and receive buffers are ordered by rank. */
#ifndef DIST_COMM_EXCHANGE_H
#define DIST_COMM_EXCHANGE_H

#include "dist/comm/comm.h"

typedef struct {
    int32_t peers, total; /* ranks with something to move, and elements */
    int32_t *rank;        /* host: peers */
    int32_t *start;       /* host: peers + 1 */
} ExchangeSide;

/* A view that owns no arrays, like Csr: its arrays are temporaries until exchange_keep(). */
typedef struct {
    Group *group;
    ExchangeSide send, receive;
} Exchange;

/* Collective. `send_start` is context->size + 1 offsets in host memory. A rank may send to itself. */
Exchange exchange_create(Work *work, const int32_t *send_start);
void exchange_keep(Work *work, Holdings *holdings, const Exchange *exchange);
Exchange exchange_reversed(const Exchange *exchange);

/* Collective. Moves elements of `size` bytes, and returns what arrived as a temporary. */
void *exchange_run(Work *work, const Exchange *exchange, const void *send, size_t size);

/* Buffers for running an exchange while the device works, without allocating. */
typedef struct {
    void *send, *receive; /* device memory */
    void *staged_send, *staged_receive;
    int pending;
} ExchangeBuffers;

/* Local. For elements of up to `size` bytes. */
ExchangeBuffers exchange_buffers(Work *work, Holdings *holdings, const Exchange *exchange, size_t size);

/* Collective, without agreeing. Queue the kernel that fills buffers->send, call exchange_start(), queue other
 * work, then call exchange_finish(), with no other exchange in between. Later work sees buffers->receive. */
void exchange_start(const Exchange *exchange, ExchangeBuffers *buffers, size_t size);
void exchange_finish(const Exchange *exchange, ExchangeBuffers *buffers, size_t size);

#endif
