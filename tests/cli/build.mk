test-programs: $(BUILD)/tests/dump_file

$(BUILD)/tests/dump_file: $(call objects,tests/cli/dump_file.c $(FILES_SOURCES))
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(FILES_LIBS) -o $@
