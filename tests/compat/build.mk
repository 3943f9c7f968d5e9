# Each release's C program, which uses today's shared library.

RELEASES := $(patsubst tests/compat/%/program.c,%,$(wildcard tests/compat/*/program.c))

test-programs: $(RELEASES:%=$(BUILD)/tests/compat_%)

$(call objects,$(RELEASES:%=tests/compat/%/program.c)): ALL_CPPFLAGS += -Iclient

$(BUILD)/tests/compat_%: $(BUILD)/obj/tests/compat/%/program.o $(LIBSPARSED_LINKS)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $< -L$(BUILD)/lib -lsparsed -lm -Wl,-rpath,'$$ORIGIN/../lib' -o $@
