/* Logs what each tenant has used. */
#ifndef DAEMON_FRONT_USAGE_H
#define DAEMON_FRONT_USAGE_H

#include "daemon/base/log.h"
#include "daemon/channel/channel.h"

/* All zeros at the start. */
typedef struct {
    double logged[TENANT_LIMIT]; /* each tenant's compute seconds */
    double next;                 /* when they are logged again */
    bool is_busy;                /* the ranks have been given work since then */
    uint64_t awaited;            /* the number of a census, or zero */
} Usage;

/* Now and then: asks for a census if there has been work, and logs it once it is there. */
void usage_tend(Usage *usage, Channel *channel, const Log *log, double now);
/* A line for each tenant that has computed since its last, by the last census. */
void usage_log(Usage *usage, Channel *channel, const Log *log);

#endif
