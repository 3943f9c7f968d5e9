/* Deciding whether a decoded request is served at all. */
#ifndef DAEMON_FRONT_ADMISSION_H
#define DAEMON_FRONT_ADMISSION_H

#include "daemon/front/desk.h"

/* Checks the request against this run of the daemon and against its caller's rights, and counts it against its session.
 * The caller must be known. A refusal's cause is in the envelope. */
Status admission_check(Desk *desk, Envelope *envelope, Session **session);

#endif
