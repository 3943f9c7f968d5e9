/* A private daemon serves the one client that spawned it, on a socket in a new folder that only its user can enter.
 *
 * `sparsed --private` prepares the environment and replaces itself with `[mpiexec -n N] sparsed --listen private`.
 * Rank 0 of that makes the folder, and prints the endpoint for the client to read. */
#ifndef DAEMON_FRONT_PRIVATE_H
#define DAEMON_FRONT_PRIVATE_H

#include "daemon/base/config.h"

typedef struct {
    char path[96]; /* short, as a socket's path holds 107 bytes; empty if the daemon is not a private one */
    char endpoint[128], connection_file[128];
} PrivateFolder;

/* `arguments` follow --private, and end with NULL. Returns only after a failure. */
Status private_launch(char **arguments, Error *err);
void private_print_help(FILE *out);

/* If an endpoint is the word "private", makes the folder and points `config` into it. */
Status private_open(PrivateFolder *folder, Config *config, Error *err);

/* Both do nothing without a folder. Announce once the socket is bound, and close after it is gone. */
void private_announce(const PrivateFolder *folder);
void private_close(const PrivateFolder *folder);

#endif
