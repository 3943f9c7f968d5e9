/* Hosts' numeric addresses, as text. */
#ifndef RPC_HOSTS_H
#define RPC_HOSTS_H

#include "rpc/keys.h"

enum {
    HOST_SIZE = 65 /* of an address or a host's name */
};

bool host_is_loopback(const char *address);
bool host_is_wildcard(const char *address);

/* The address from which this host would talk to `peer`; false if it has no route. It sends nothing. */
bool host_facing(const char *peer, char own[HOST_SIZE]);

/* Between tcp://HOST:PORT and its parts. The port 0 stands for any that is free. */
int endpoint_split(const char *endpoint, char host[HOST_SIZE]);
void endpoint_join(const char *host, int port, char endpoint[ENDPOINT_SIZE]);

#endif
