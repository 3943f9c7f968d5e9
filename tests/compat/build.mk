# The first release's C program, which uses today's shared library.

test-programs: $(BUILD)/tests/compat_v1

$(call objects,tests/compat/v1/program.c): ALL_CPPFLAGS += -Iclient

$(BUILD)/tests/compat_v1: $(call objects,tests/compat/v1/program.c) $(LIBSPARSED_LINKS)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $< -L$(BUILD)/lib -lsparsed -lm -Wl,-rpath,'$$ORIGIN/../lib' -o $@
