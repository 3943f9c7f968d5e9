/* Reads addresses, and asks the system's routing table about them. */
#include "rpc/hosts.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool host_is_loopback(const char *address)
{
    return !strncmp(address, "127.", 4) || !strcmp(address, "::1") || !strncmp(address, "::ffff:127.", 11);
}

bool host_is_wildcard(const char *address)
{
    return !strcmp(address, "0.0.0.0") || !strcmp(address, "::");
}

/* Connecting a datagram socket only looks its route up. */
bool host_facing(const char *peer, char own[HOST_SIZE])
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_DGRAM};
    struct addrinfo *found;
    struct sockaddr_storage address;
    socklen_t size = sizeof address;

    if (getaddrinfo(peer, "9", &hints, &found))
        return false;

    int probe = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool has_route = probe >= 0 && !connect(probe, found->ai_addr, found->ai_addrlen)
                     && !getsockname(probe, (struct sockaddr *)&address, &size)
                     && !getnameinfo((struct sockaddr *)&address, size, own, HOST_SIZE, NULL, 0, NI_NUMERICHOST);
    if (probe >= 0)
        close(probe);
    freeaddrinfo(found);
    return has_route;
}

int endpoint_split(const char *endpoint, char host[HOST_SIZE])
{
    const char *start = endpoint + strlen("tcp://"), *colon = strrchr(endpoint, ':');
    int brackets = *start == '[';

    snprintf(host, HOST_SIZE, "%.*s", (int)(colon - start) - 2 * brackets, start + brackets);
    return (int)strtol(colon + 1, NULL, 10);
}

void endpoint_join(const char *host, int port, char endpoint[ENDPOINT_SIZE])
{
    bool brackets = strchr(host, ':') != NULL;

    snprintf(endpoint, ENDPOINT_SIZE, "tcp://%s%s%s:%d", brackets ? "[" : "", host, brackets ? "]" : "", port);
}
