/* Counts one answered request. */
#include "daemon/front/traffic.h"

const double LATENCY_BOUNDS[LATENCY_BUCKETS] = {1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100};

void traffic_record(Traffic *traffic, const Envelope *envelope, double seconds, size_t bytes_out)
{
    int bucket = 0;

    while (bucket < LATENCY_BUCKETS && seconds > LATENCY_BOUNDS[bucket])
        bucket++;
    traffic->requests[envelope->results ? envelope->request->commands[0]->kind_case : 0][envelope->err.status]++;
    traffic->latency[bucket]++;
    traffic->seconds += seconds;
    traffic->bytes_in += (int64_t)envelope->bytes_in;
    traffic->bytes_out += (int64_t)bytes_out;
}
