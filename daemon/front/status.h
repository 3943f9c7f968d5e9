/* The daemon's status, as JSON. */
#ifndef DAEMON_FRONT_STATUS_H
#define DAEMON_FRONT_STATUS_H

#include "daemon/front/desk.h"

/* Needs the channel's lock. The text is from malloc(), or NULL. */
char *status_text(const Desk *desk, const Caller *caller);

#endif
