# Framing, sockets, keys and shared buffers. The client library needs all of it but the server.

RPC_LIBS := -lzmq -lprotobuf-c -ljansson -lutf8proc -lm
RPC_SERVER_SOURCES := rpc/server.c rpc/intake.c
RPC_CLIENT_OBJECTS := $(call objects,$(filter-out $(RPC_SERVER_SOURCES),$(wildcard rpc/*.c))) $(SCHEMA_OBJECT)
RPC_OBJECTS := $(RPC_CLIENT_OBJECTS) $(call objects,$(RPC_SERVER_SOURCES))

$(call objects,$(wildcard rpc/*.c)): $(SCHEMA_HEADER)
