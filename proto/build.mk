# The schema, compiled for C. Objects that use it depend on $(SCHEMA_HEADER).

PROTOC_C ?= protoc-c
SCHEMA_HEADER := $(BUILD)/gen/proto/sparsed.pb-c.h
SCHEMA_OBJECT := $(BUILD)/obj/proto/sparsed.pb-c.o

$(BUILD)/gen/proto/%.pb-c.c $(BUILD)/gen/proto/%.pb-c.h: proto/%.proto
	@mkdir -p $(@D)
	$(PROTOC_C) --c_out=$(BUILD)/gen $<

$(SCHEMA_OBJECT): $(BUILD)/gen/proto/sparsed.pb-c.c
	@mkdir -p $(@D)
	$(COMPILE)
