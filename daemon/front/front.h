/* Rank 0's network thread. It owns the socket, admits requests, answers the quick ones and sends every reply. */
#ifndef DAEMON_FRONT_FRONT_H
#define DAEMON_FRONT_FRONT_H

#include "daemon/front/endpoints.h"

typedef struct Front Front;

/* Binds the endpoints, starts the thread and writes the connection file. After a failure, close *out all the same. */
Status front_open(const Config *config, const Log *log, Channel *channel, uint64_t instance, Front **out, Error *err);
const Listening *front_listening(const Front *front);
/* Sends the replies that are left, and refuses whatever still waits. Accepts NULL. */
void front_close(Front *front);
/* Hands a signal to the thread. A signal handler may call it. */
void front_signal(Front *front, int number);

#endif
