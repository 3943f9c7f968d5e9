# A library that makes this machine look like another site's.

$(BUILD)/tests/site.so: tests/deploy/site.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -std=c11 -shared -fPIC $(filter-out -Wmissing-prototypes,$(WARNINGS)) $(CFLAGS) $< -ldl -o $@

test-programs: $(BUILD)/tests/site.so
