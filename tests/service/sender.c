/* Connects with no key and sends until the link fails, never receiving. Prints why it failed. */
#include <stdio.h>
#include <time.h>

#include "rpc/link.h"

static Status send_slowly(Link *link, Error *err)
{
    Message *request = message_new(NULL);

    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    return request ? link_send(link, request, err) : fail(err, STATUS_NO_MEMORY, "no memory for a request");
}

int main(int argc, char **argv)
{
    Address address = {0};
    Transport *transport = NULL;
    Link *link = NULL;
    Error err;

    if (argc != 2)
        return 2;
    snprintf(address.endpoint, sizeof address.endpoint, "%s", argv[1]);

    Status status = transport_open(&transport, &err);

    if (status == STATUS_OK)
        status = link_open(transport, &address, &link, &err);
    while (status == STATUS_OK)
        status = send_slowly(link, &err);
    fprintf(stderr, "%s\n", err.message);
    link_close(link);
    transport_close(transport);
    return 1;
}
