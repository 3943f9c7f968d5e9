# The service's test programs and its benchmark, and the schema in the form that the Python tests load.

SERVICE_BENCH := $(BUILD)/bin/service-bench

test-programs: $(BUILD)/tests/api_test $(BUILD)/tests/sender $(BUILD)/tests/rider $(BUILD)/tests/sparsed.desc $(SERVICE_BENCH)

$(BUILD)/tests/sparsed.desc: proto/sparsed.proto
	@mkdir -p $(@D)
	protoc --descriptor_set_out=$@ $<

$(BUILD)/tests/api_test: $(call objects,$(wildcard tests/service/api_*.c)) $(LIBSPARSED_STATIC)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) -o $@

$(BUILD)/tests/rider: $(call objects,tests/service/rider.c) $(LIBSPARSED_STATIC)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) -o $@

$(BUILD)/tests/sender: $(call objects,tests/service/sender.c) $(LIBSPARSED_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) -o $@

$(call objects,tests/service/sender.c): $(SCHEMA_HEADER)

$(SERVICE_BENCH): $(call objects,$(wildcard tests/bench/service*.c) tests/bench/figures.c client/cli/workloads.c) $(LIBSPARSED_STATIC)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) -o $@

.PHONY: bench-service
bench-service: all $(SERVICE_BENCH)
	$(SERVICE_BENCH)
