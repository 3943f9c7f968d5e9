/* What the network thread knows, and answers from. */
#ifndef DAEMON_FRONT_DESK_H
#define DAEMON_FRONT_DESK_H

#include "daemon/front/identity.h"
#include "daemon/front/sessions.h"
#include "daemon/front/traffic.h"

typedef struct {
    const Config *config;
    const Log *log;
    Channel *channel;
    uint64_t instance;
    double started;

    Identities *identities;
    Sessions sessions;
    Traffic traffic;
    Address address;                      /* as the connection file gives it */
    char counter_name[COUNTER_NAME_SIZE]; /* of the socket that trades tickets for shared buffers */
} Desk;

static inline void desk_init(Desk *desk, const Config *config, const Log *log, Channel *channel, uint64_t instance)
{
    *desk = (Desk){.config = config,
                   .log = log,
                   .channel = channel,
                   .instance = instance,
                   .started = seconds_now(),
                   .sessions = {.config = config, .log = log, .channel = channel}};
}

#endif
