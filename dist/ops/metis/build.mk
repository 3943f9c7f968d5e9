# The helper program that runs METIS for the daemon.

$(BUILD)/bin/sparsed-metis: $(call objects,dist/ops/metis/helper/main.c)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ -lmetis -o $@

HELPER_PROGRAMS += $(BUILD)/bin/sparsed-metis
all: $(BUILD)/bin/sparsed-metis
