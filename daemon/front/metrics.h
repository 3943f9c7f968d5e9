/* The daemon's metrics, in Prometheus's format. */
#ifndef DAEMON_FRONT_METRICS_H
#define DAEMON_FRONT_METRICS_H

#include "daemon/front/desk.h"

/* Needs the channel's lock. The text is from malloc(), or NULL. */
char *metrics_text(const Desk *desk, const Caller *caller);

#endif
