/* Sends a ping outside the client's numbered requests. */
#include "client/transport/ping.h"

#include "rpc/wire.h"

Status ping_send(Link *link, uint64_t instance, uint64_t session, Error *err)
{
    Sparsed__Empty empty = SPARSED__EMPTY__INIT;
    Sparsed__Command command, *commands = &command;
    Sparsed__Request request = SPARSED__REQUEST__INIT;
    Message *message = message_new(NULL);

    wire_command_set(&command, SPARSED__COMMAND__KIND_PING, &empty);
    request.version = WIRE_VERSION;
    request.instance = instance;
    request.session = session;
    request.n_commands = 1;
    request.commands = &commands;
    if (!message || !message_set_header(message, &request.base)) {
        message_free(message);
        return fail(err, STATUS_NO_MEMORY, "no memory for a request");
    }
    return link_send(link, message, err);
}
