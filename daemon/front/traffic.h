/* Counts of the requests that have been answered. */
#ifndef DAEMON_FRONT_TRAFFIC_H
#define DAEMON_FRONT_TRAFFIC_H

#include "daemon/base/log.h"
#include "daemon/channel/envelope.h"

enum {
    LATENCY_BUCKETS = 7
};

extern const double LATENCY_BOUNDS[LATENCY_BUCKETS]; /* in seconds */

typedef struct {
    int64_t requests[COMMAND_KINDS][STATUS_INTERNAL + 1]; /* by the first command; row 0 is for malformed ones */
    int64_t latency[LATENCY_BUCKETS + 1], bytes_in, bytes_out, dropped_replies;
    int64_t shipped_bytes; /* those of both ways that did not pass through rank 0's socket */
    double seconds;
} Traffic;

/* It first adds the bytes of the envelope's shipments to the record. */
void traffic_record(Traffic *traffic, const Envelope *envelope, RequestRecord *record);

#endif
