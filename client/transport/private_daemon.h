/* The process of a daemon that serves one client. `sparsed --private` does the setting up: see docs/protocol.md. */
#ifndef CLIENT_TRANSPORT_PRIVATE_DAEMON_H
#define CLIENT_TRANSPORT_PRIVATE_DAEMON_H

#include "client/transport/client.h"

/* Returns once the daemon listens. */
Status private_daemon_start(const sparsed_start_options *options, PrivateDaemon **out, Error *err);
const char *private_daemon_endpoint(const PrivateDaemon *daemon);

/* After a lost connection: if the daemon has failed, its cause replaces the message in `err`. */
void private_daemon_explain(PrivateDaemon *daemon, Error *err);

/* Waits for the daemon's end. It is sent SIGTERM unless it has been `asked_to_stop`. */
void private_daemon_stop(PrivateDaemon *daemon, bool asked_to_stop);

#endif
