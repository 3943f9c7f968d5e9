# Framing, sockets, keys and shared buffers. The client library needs all of it but the server.

RPC_LIBS := -lzmq -lprotobuf-c -ljansson -lutf8proc -lm
RPC_CLIENT_OBJECTS := $(call objects,$(filter-out rpc/server.c,$(wildcard rpc/*.c))) $(SCHEMA_OBJECT)
RPC_OBJECTS := $(RPC_CLIENT_OBJECTS) $(call objects,rpc/server.c)

$(call objects,$(wildcard rpc/*.c)): $(SCHEMA_HEADER)
