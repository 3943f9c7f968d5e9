/* Counts one answered request. */
#include "daemon/front/traffic.h"

const double LATENCY_BOUNDS[LATENCY_BUCKETS] = {1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100};

void traffic_record(Traffic *traffic, const Envelope *envelope, RequestRecord *record)
{
    int bucket = 0;

    for (size_t i = 0; i < envelope->done; i++) {
        bool is_in = envelope->request->commands[i]->kind_case == SPARSED__COMMAND__KIND_SHIPMENT_COMMIT;

        *(is_in ? &record->bytes_in : &record->bytes_out) += envelope->results[i].shipped_bytes;
        traffic->shipped_bytes += (int64_t)envelope->results[i].shipped_bytes;
    }
    while (bucket < LATENCY_BUCKETS && record->seconds > LATENCY_BOUNDS[bucket])
        bucket++;
    traffic->requests[envelope->results ? envelope->request->commands[0]->kind_case : 0][envelope->err.status]++;
    traffic->latency[bucket]++;
    traffic->seconds += record->seconds;
    traffic->bytes_in += (int64_t)record->bytes_in;
    traffic->bytes_out += (int64_t)record->bytes_out;
}
