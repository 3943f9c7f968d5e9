# Each *_test.c is a program, and links every other C file here.

DIST_TESTS := $(patsubst tests/dist/%.c,$(BUILD)/tests/%,$(wildcard tests/dist/*_test.c))
DIST_TEST_SUPPORT := $(call objects,$(filter-out %_test.c,$(wildcard tests/dist/*.c)) client/cli/workloads.c)

$(DIST_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/dist/%.o $(DIST_TEST_SUPPORT) $(CORE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(CORE_LIBS) -o $@

$(call objects,tests/dist/groups_test.c): ALL_CPPFLAGS += $(MPI_CPPFLAGS)

test-programs: $(DIST_TESTS)
