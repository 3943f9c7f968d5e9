/* Counts of the requests that have been answered. */
#ifndef DAEMON_FRONT_TRAFFIC_H
#define DAEMON_FRONT_TRAFFIC_H

#include "daemon/channel/envelope.h"

enum {
    LATENCY_BUCKETS = 7
};

extern const double LATENCY_BOUNDS[LATENCY_BUCKETS]; /* in seconds */

typedef struct {
    int64_t requests[COMMAND_KINDS][STATUS_INTERNAL + 1]; /* by the first command; row 0 is for malformed ones */
    int64_t latency[LATENCY_BUCKETS + 1], bytes_in, bytes_out, dropped_replies;
    double seconds;
} Traffic;

void traffic_record(Traffic *traffic, const Envelope *envelope, double seconds, size_t bytes_out);

#endif
