test-programs: $(BUILD)/tests/dump_file $(BUILD)/tests/write_mat73

$(BUILD)/tests/dump_file: $(call objects,tests/cli/dump_file.c) $(FILES_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(FILES_LIBS) -o $@

$(BUILD)/tests/write_mat73: $(call objects,tests/cli/write_mat73.c)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ -lmatio -o $@
