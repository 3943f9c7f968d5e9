# The helper program that runs METIS for the daemon.

$(BUILD)/bin/sparsed-metis: $(call objects,dist/metis/helper/main.c)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ -lmetis -o $@

all: $(BUILD)/bin/sparsed-metis
