/* What the daemon and its partitioning helper, sparsed-metis, say to each other over a socket that is the helper's
 * standard input.
 *
 *   request: MetisRequest, then a symmetric graph as int32 offsets and int32 neighbours, which may include the vertex
 *   reply:   the int32 part of each vertex; after a failure, nothing */
#ifndef DIST_OPS_METIS_HELPER_PROTOCOL_H
#define DIST_OPS_METIS_HELPER_PROTOCOL_H

#include <stdint.h>

enum {
    METIS_PROTOCOL_VERSION = 1
};

typedef struct {
    int32_t version, vertices, neighbours, parts;
} MetisRequest;

#endif
