# The programs of the fault tests. The injector takes the place of the calls in INJECTED, by the linker's --wrap.

INJECTED := malloc calloc realloc allocation_fault_due replica_create request_run server_wait \
	open fopen fdopen mkostemp stat fseeko fread fwrite write fflush fsync fchmod fclose rename
INJECTED_PROGRAMS := $(BUILD)/tests/faulty_sparsed $(BUILD)/tests/restore_sweep

$(call objects,$(wildcard tests/faults/*.c)): $(SCHEMA_HEADER)

$(BUILD)/tests/faulty_sparsed: $(call objects,daemon/main.c)
$(BUILD)/tests/restore_sweep: $(call objects,tests/faults/restore_sweep.c)
$(INJECTED_PROGRAMS): $(call objects,tests/faults/injector.c) $(DAEMON_OBJECTS) $(CORE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $(INJECTED:%=-Wl,--wrap=%) $(filter %.o,$^) $(DAEMON_LIBS) -o $@

test-programs: $(INJECTED_PROGRAMS)

.PHONY: thread-sanitized
thread-sanitized: test-ready
	+$(REMAKE) $(addprefix $(BUILD)/tsan/bin/,sparsed sparsed-lu sparsed-metis) BUILD=$(BUILD)/tsan GPU=none \
		SANITIZE=thread CFLAGS='-O1 -g1'

test-slow: thread-sanitized

test-programs: $(BUILD)/tests/visitor

$(BUILD)/tests/visitor: $(call objects,tests/faults/visitor.c) $(LIBSPARSED_STATIC)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) -o $@
